"""What each tool does. Answers are short, as they go into a model's context, and say what they leave out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from mendloop.daemon.api import child_process, queries
from mendloop.daemon.mcp.presence import Presence
from mendloop.daemon.present.next_steps import next_commands
from mendloop.events import status as statuses
from mendloop.events.base import InputError
from mendloop.workers.system.layout import Layout

MAX_ITEMS = 20  # of any list in an answer
MAX_CHARACTERS = 4_000  # of any text; its middle is left out
MAX_FAILURES = 10  # that run_tests describes


def status(layout: Layout, presence: Presence) -> dict[str, Any]:
    state = queries.current(layout).state
    bugs = [statuses.bug_status(state, bug) for bug in state.live_here()]
    return statuses.summary(state) | {"bugs": bugs, "daemon_running": queries.is_running(layout)}


def explain(layout: Layout, presence: Presence, bug: str) -> dict[str, Any]:
    from mendloop.daemon.api import commands
    from mendloop.daemon.present.narrator import Narrator

    state, found = commands.explain(layout, bug, Narrator(None), "agent")
    full = queries.bug_in_full(layout, state, found)
    return {
        "bug": found.id,
        **statuses.cause_summary(queries.cause_of(state, found)),
        **{key: full[key] for key in ("cause_diff", "state", "reason", "summary", "tests", "question", "answers")},
        "verdict": found.verdict.model_dump(mode="json", exclude_defaults=True) if found.verdict else None,
        "failures": queries.evidence_reader(layout, found)()["failures"],
        "the_user_may_type": next_commands(found),
    }


def run_tests(layout: Layout, presence: Presence, files: Sequence[str]) -> dict[str, Any]:
    from mendloop.daemon.api.affected import run_affected_tests

    affected = run_affected_tests(layout.root, files, presence.base)
    runs = affected.done.runs.values()
    failures = [failure for run in runs for failure in run.failures]
    if any(run.red for run in runs):
        outcome = "failed"
    elif any(run.passed or run.total for run in runs):
        outcome = "passed"
    else:
        outcome = "no_test_ran"
    return {
        "outcome": outcome,
        "files": list(affected.files),
        "passed": sum(len(run.passed) for run in runs),
        "failed": len(failures),
        "failures": [
            failure.model_dump(include={"id", "message", "file", "line", "stack"}, exclude_defaults=True)
            for failure in failures[:MAX_FAILURES]
        ],
    }


def gate(layout: Layout, presence: Presence, base: str) -> dict[str, Any]:
    from mendloop.daemon.guard import report
    from mendloop.daemon.guard.gate import Gate
    from mendloop.daemon.guard.headline import headline

    gate = Gate(layout.root, actor="agent")
    began = None if base else presence.base
    judgement = gate.judge(gate.snapshot(began, "the agent began") if began else gate.commit(base or None))
    if judgement.ok:
        presence.leave()
    words = report.for_agent(judgement) if judgement.is_refused else headline(judgement)
    return {"message": words, **report.as_json(judgement)}


def shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        rest = [f"and {len(value) - MAX_ITEMS:,} more"] if len(value) > MAX_ITEMS else []
        return [*map(shortened, value[:MAX_ITEMS]), *rest]
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        half = MAX_CHARACTERS // 2
        return f"{value[:half]}\n[{len(value) - MAX_CHARACTERS:,} characters left out]\n{value[-half:]}"
    return value


def _call(name: str, root: Path, data: bytes) -> dict[str, Any]:
    if "MENDLOOP_JOB" in os.environ:
        raise InputError("this is one of mendloop's own repairs, which it judges by itself; use your prompt's commands")
    request, layout = orjson.loads(data), Layout(root)
    presence = Presence(layout, request["conversation"])
    presence.arrive()
    tools: dict[str, Any] = {tool.__name__: tool for tool in (status, explain, run_tests, gate)}
    return dict(shortened(tools[name](layout, presence, **request["arguments"])))


if __name__ == "__main__":
    child_process.answer(_call)
