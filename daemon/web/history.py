"""The audit's data: each event in words, and the changes from which the state at any seq can be added up."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mendloop.daemon.wording import describe
from mendloop.events.decisions import TriageRequested
from mendloop.events.envelope import Decision
from mendloop.events.facts import Outcome
from mendloop.events.log import Event, read
from mendloop.events.replay import Replay
from mendloop.events.state import State
from mendloop.events.status import bug_summary
from mendloop.workers.masking import mask, mask_value


def entry(event: Event) -> dict[str, Any]:
    """An event as a timeline shows it. The cause of a job's outcome is the decision that asked for the job."""
    tone, subject, text = describe(event)
    because = event.because if isinstance(event, Decision) else [event.job] if isinstance(event, Outcome) else []
    return {
        "seq": event.seq,
        "at": event.at,
        "tone": tone,
        "subject": subject,
        "text": mask(text),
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
            phases = [{"id": p.id, "title": p.title, "state": _phase_state(state, p.id)} for p in state.policy.plan]
            self._note("phases", "phases", phases)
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
    """The bugs whose row this event can change: the one it names, or those of the job that it ends."""
    about = state.jobs.get(event.job) if isinstance(event, Outcome) else event
    if isinstance(about, TriageRequested):
        return [case.bug for case in about.cases if case.bug]
    return [name] if (name := getattr(about, "bug", None)) and not getattr(about, "refused", "") else []


def _phase_state(state: State, phase: str) -> str:
    """Without `blocked`, which takes a look at every live bug, and would make the scan quadratic."""
    return "completed" if state.is_completed(phase) else "active" if phase == state.phase else "pending"
