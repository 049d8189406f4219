"""The audit's data: each event in words, and the changes from which the state at any seq can be added up."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mendloop.daemon.present.wording import describe
from mendloop.events.log.lines import AnyEvent, read
from mendloop.events.log.replay import Replay
from mendloop.events.log.story import causes
from mendloop.events.model.envelope import Decision
from mendloop.events.model.policy import Phase
from mendloop.events.model.state import State
from mendloop.events.rules import explanations
from mendloop.events.v1 import rules as released_rules
from mendloop.events.v1.state import State as ReleasedState
from mendloop.workers.system.masking import mask, mask_value

MAX_TEXT_CHARACTERS = 2_000  # one triage may bring thousands of verdicts


def entry(event: AnyEvent) -> dict[str, Any]:
    """An event as a timeline shows it. The cause of a job's outcome is the decision that asked for the job."""
    tone, subject, text = describe(event)
    return {
        "seq": event.seq,
        "at": event.at,
        "tone": tone,
        "subject": subject,
        "text": mask(text[: 2 * MAX_TEXT_CHARACTERS])[:MAX_TEXT_CHARACTERS] + "…" * (len(text) > MAX_TEXT_CHARACTERS),
        "rule": event.rule if isinstance(event, Decision) else None,
        "because": causes(event),
    }


def recorded(event: AnyEvent) -> Any:
    """An event as the log has it. Commands from the config are there as typed, so secrets are masked again."""
    return mask_value(event.model_dump(mode="json"))


def every_explanation() -> dict[str, str]:
    """The rules in order, and then those that only a log's stretch in format 1 can name."""
    current = explanations()
    return current | {name: text for name, text in released_rules.explanations().items() if name not in current}


class History:
    """Rows that begin with their seq: `[seq, bug, state, reason, category]`, `[seq, bug, summary]`, and so on."""

    def __init__(self) -> None:
        self._replay = Replay()
        self._rows: dict[str, list[tuple[Any, ...]]] = {"openings": [], "bugs": [], "phases": [], "work": []}
        self._latest: dict[str, tuple[Any, ...]] = {}
        self._progress: object = None

    def follow(self, log: Path) -> Iterator[AnyEvent]:
        replay = self._replay
        for event in read(log, replay.position):
            concerned = _concerned(event, replay.current)
            replay.apply(event)
            state = replay.current
            for name in concerned:
                bug = replay.bug_summary(name)
                if name not in self._latest:
                    self._rows["openings"].append((event.seq, name, bug["summary"]))
                self._note("bugs", name, name, bug["state"], bug["reason"], bug["category"])
            if (
                progress := (state.policy, state.phase, [state.is_completed(p.id) for p in state.policy.plan])
            ) != self._progress:
                self._progress = progress
                self._note("phases", "phases", [_phase(state, phase) for phase in state.policy.plan])
            self._note("work", "work", len(state.jobs), bool(state.paused))
            yield event

    def _note(self, table: str, subject: str, *values: Any) -> None:
        if self._latest.get(subject) != values:
            self._latest[subject] = values
            self._rows[table].append((self._replay.current.seq, *values))

    def after(self, seq: int) -> dict[str, Any]:
        tables = {name: rows[bisect_right(rows, seq, key=lambda row: row[0]) :] for name, rows in self._rows.items()}
        return {"seq": self._replay.current.seq, **tables}


def _concerned(event: AnyEvent, state: State | ReleasedState) -> list[str]:
    """The bugs whose row this event can change: those that it, or the job that it is about, names."""
    fields = vars(state.jobs.get(vars(event).get("job", 0), event))  # many times quicker than asking a pydantic model
    names = [fields.get("bug"), *(case.bug for case in fields.get("cases", ()))]
    return [name for name in names if name and not fields.get("refused")]


def _phase(state: State | ReleasedState, phase: Phase) -> dict[str, str]:
    """Without `blocked`, which takes a look at every live bug, and would make the scan quadratic."""
    where = "completed" if state.is_completed(phase.id) else "active" if phase.id == state.phase else "pending"
    return {"id": phase.id, "title": phase.title, "state": where}
