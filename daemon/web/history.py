"""The audit's data: each event in words, and the changes from which the state at any seq can be added up."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mendloop.daemon.present.wording import describe
from mendloop.events.log.lines import Event, read
from mendloop.events.log.replay import Replay
from mendloop.events.model.envelope import Decision
from mendloop.events.model.policy import Phase
from mendloop.events.v1.facts import Outcome
from mendloop.events.v1.state import State
from mendloop.events.v1.status import bug_summary
from mendloop.workers.system.masking import mask, mask_value

MAX_TEXT_CHARACTERS = 2_000  # one triage may bring thousands of verdicts


def entry(event: Event) -> dict[str, Any]:
    """An event as a timeline shows it. The cause of a job's outcome is the decision that asked for the job."""
    tone, subject, text = describe(event)
    because = event.because if isinstance(event, Decision) else [event.job] if isinstance(event, Outcome) else []
    return {
        "seq": event.seq,
        "at": event.at,
        "tone": tone,
        "subject": subject,
        "text": mask(text[: 2 * MAX_TEXT_CHARACTERS])[:MAX_TEXT_CHARACTERS] + "…" * (len(text) > MAX_TEXT_CHARACTERS),
        "rule": event.rule if isinstance(event, Decision) else None,
        "because": because,
    }


def recorded(event: Event) -> Any:
    """An event as the log has it. Commands from the config are there as typed, so secrets are masked again."""
    return mask_value(event.model_dump(mode="json"))


class History:
    """Rows that begin with their seq: `[seq, bug, state, reason, category]`, `[seq, bug, summary]`, and so on."""

    def __init__(self) -> None:
        self._replay = Replay()
        self._rows: dict[str, list[tuple[Any, ...]]] = {"openings": [], "bugs": [], "phases": [], "work": []}
        self._latest: dict[str, tuple[Any, ...]] = {}
        self._progress: object = None

    def follow(self, log: Path) -> Iterator[Event]:
        state = self._replay.state
        for event in read(log, self._replay.position):
            concerned = _concerned(event, state)
            self._replay.apply(event)
            for name in concerned:
                bug = bug_summary(state.bugs[name])
                if name not in self._latest:
                    self._rows["openings"].append((event.seq, name, bug["summary"]))
                self._note("bugs", name, name, bug["state"], bug["reason"], bug["category"])
            if (progress := (state.policy, state.phase, {**state.completed})) != self._progress:
                self._progress = progress
                self._note("phases", "phases", [_phase(state, phase) for phase in state.policy.plan])
            self._note("work", "work", len(state.jobs), bool(state.paused))
            yield event

    def _note(self, table: str, subject: str, *values: Any) -> None:
        if self._latest.get(subject) != values:
            self._latest[subject] = values
            self._rows[table].append((self._replay.state.seq, *values))

    def after(self, seq: int) -> dict[str, Any]:
        tables = {name: rows[bisect_right(rows, seq, key=lambda row: row[0]) :] for name, rows in self._rows.items()}
        return {"seq": self._replay.state.seq, **tables}


def _concerned(event: Event, state: State) -> list[str]:
    """The bugs whose row this event can change: those that it, or the job that it is about, names."""
    fields = vars(state.jobs.get(vars(event).get("job", 0), event))  # many times quicker than asking a pydantic model
    names = [fields.get("bug"), *(case.bug for case in fields.get("cases", ()))]
    return [name for name in names if name and not fields.get("refused")]


def _phase(state: State, phase: Phase) -> dict[str, str]:
    """Without `blocked`, which takes a look at every live bug, and would make the scan quadratic."""
    where = "completed" if state.is_completed(phase.id) else "active" if phase.id == state.phase else "pending"
    return {"id": phase.id, "title": phase.title, "state": where}
