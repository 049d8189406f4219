"""The audit's data: each event in words, and the changes from which the state at any seq can be added up."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mendloop.daemon.present.wording import describe
from mendloop.events.log.lines import AnyEvent, read
from mendloop.events.log.replay import Replay
from mendloop.events.log.story import because_of
from mendloop.events.model.envelope import Decision
from mendloop.events.model.state import State
from mendloop.events.rules import explanations
from mendloop.events.v1 import rules as v1_rules
from mendloop.events.v1.state import State as V1State
from mendloop.workers.system.masking import mask, mask_value

MAX_TEXT_CHARACTERS = 2_000  # one triage may bring thousands of verdicts
CATEGORY_WORDS = {
    "impl_bug": "Bug in the code",
    "contract_mismatch": "Contracts disagree",
    "spec_ambiguous": "Design is unclear",
    "infra_flake": "Environment failed",
}


def entry(event: AnyEvent, about: str | None = None) -> dict[str, Any]:
    """An event as a timeline shows it. In the timeline `about` one bug, other bugs' verdicts are left out."""
    if about and event.type == "triage_finished" and about in event.assessments:
        event = event.model_copy(update={"assessments": {about: event.assessments[about]}})
    tone, subject, text = describe(event)
    for name in _internal_names(event):
        text = text.replace(name, CATEGORY_WORDS.get(name) or name.replace("_", " "), 1)
    return {
        "seq": event.seq,
        "at": event.at,
        "tone": tone,
        "subject": subject,
        "text": _start_of(text),
        "rule": event.rule if isinstance(event, Decision) else None,
        "because": because_of(event),
    }


def _start_of(text: str) -> str:
    """More is masked than is shown, since a secret that is cut in half would not be recognised."""
    shown = mask(text[: 2 * MAX_TEXT_CHARACTERS])[:MAX_TEXT_CHARACTERS]
    return f"{shown}…" if len(text) > MAX_TEXT_CHARACTERS else shown


def _internal_names(event: AnyEvent) -> list[str]:
    """The identifiers in an event's words. The terminal keeps them, as commands take them; the page spells them out."""
    if event.type == "triage_finished":
        return [assessment.verdict.category for assessment in event.assessments.values()]
    if event.type == "verdict_corrected":
        return [event.assessment.verdict.category]
    if event.type == "human_acted" and event.correction:
        return [event.correction.category]
    return [event.reason] if event.type == "bug_escalated" else []


def recorded(event: AnyEvent) -> Any:
    """An event as the log has it. Commands from the config are there as typed, so secrets are masked again."""
    return mask_value(event.model_dump(mode="json"))


def every_explanation() -> dict[str, str]:
    """The rules in order, and then those that only a log's stretch in format 1 can name."""
    current = explanations()
    return current | {name: text for name, text in v1_rules.explanations().items() if name not in current}


class History:
    """A row for each change, in four tables.

    openings  [seq, bug, summary]
    bugs      [seq, bug, state, reason, category]
    phases    [seq, phases]
    work      [seq, pending jobs, paused]
    """

    def __init__(self) -> None:
        self._replay = Replay()
        self._rows: dict[str, list[tuple[Any, ...]]] = {"openings": [], "bugs": [], "phases": [], "work": []}
        self._latest: dict[str, tuple[Any, ...]] = {}
        self.seqs_by_bug: dict[str, list[int]] = {}

    def follow(self, log: Path) -> Iterator[AnyEvent]:
        replay = self._replay
        for event in read(log, replay.position):
            concerned = _concerned(event, replay.current)
            replay.apply(event)
            state = replay.current
            for name in concerned:
                self.seqs_by_bug.setdefault(name, []).append(event.seq)
                bug = replay.bug_summary(name)
                if name not in self._latest:
                    self._rows["openings"].append((event.seq, name, bug["summary"]))
                self._note("bugs", name, name, bug["state"], bug["reason"], bug["category"])
            self._note("phases", "phases", replay.phases())
            self._note("work", "work", len(state.jobs), bool(state.paused))
            yield event

    def _note(self, table: str, subject: str, *values: Any) -> None:
        if self._latest.get(subject) != values:
            self._latest[subject] = values
            self._rows[table].append((self._replay.current.seq, *values))

    def after(self, seq: int) -> dict[str, Any]:
        tables = {name: rows[bisect_right(rows, seq, key=lambda row: row[0]) :] for name, rows in self._rows.items()}
        return {"seq": self._replay.current.seq, **tables}


def _concerned(event: AnyEvent, state: State | V1State) -> list[str]:
    """The bugs that this event, or the job that it is about, names. Only their rows can change."""
    fields = vars(state.jobs.get(vars(event).get("job", 0), event))  # many times quicker than asking a pydantic model
    names = [fields.get("bug"), *fields.get("bugs", ()), *(case.bug for case in fields.get("cases", ()))]
    return [name for name in dict.fromkeys(names) if name and not fields.get("refused")]
