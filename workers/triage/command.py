"""A triager that is a command: the request on stdin, a verdict on stdout."""

import tempfile
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from mendloop.events.base import explain
from mendloop.events.model.verdict import Verdict
from mendloop.workers.checks.command import job_environment
from mendloop.workers.system import process
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.locks import is_locked
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.citations import parse
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.evidence import cite_failure
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.record import verdict_file
from mendloop.workers.triage.request import Subject
from mendloop.workers.triage.selfcheck import RefusedError

MAX_REPLY_BYTES = 1_000_000


def request_for(inquiry: Inquiry, subject: Subject) -> dict[str, Any]:
    """What a command or a model is told. `report` is whichever file still shows the failure."""
    failures = inquiry.failures(subject)
    shown = parse(cite_failure(inquiry.root, inquiry.run, failures[0]))
    return {
        **dict.fromkeys(("pid", "call_id", "company_id"), ""),
        **inquiry.context.passthrough,
        "run_id": inquiry.run_id,
        "mode": "resume" if inquiry.run.folder and verdict_file(inquiry.root, inquiry.run).exists() else "triage",
        "report": shown.path if shown else inquiry.report,
        "failures": [failure.model_dump(mode="json") for failure in failures],
        "units": list(inquiry.project.units),
        **({"refusals": subject.refusals} if subject.refusals else {}),
    }


def ask_command(inquiry: Inquiry, subject: Subject) -> Draft:
    """Run the command, and refuse its verdict if a file changed meanwhile (rule 6 of the self-check).

    The command's edit cannot be told from a person's save, so a change costs the attempt and is never put back. While a
    check, landing or undo holds the tree, changes are expected: the verdict stands, with the signal `tree_was_busy`.
    """
    request = orjson.dumps(request_for(inquiry, subject), option=orjson.OPT_APPEND_NEWLINE)
    tree, lock = Tree(inquiry.root, inquiry.context.scope), Layout(inquiry.root).tree_lock
    was_busy, before = is_locked(lock), tree.look().counted
    reply = _run(inquiry, request)
    changed = sorted({path for path, _ in before.items() ^ tree.look().counted.items()})
    if changed and not (was_busy or is_locked(lock)):
        raise RefusedError(f"a triager must change no file, but these changed while it ran: {', '.join(changed[:5])}")
    try:
        return Draft(Verdict.model_validate_json(_last_object(reply)), ("tree_was_busy",) if changed else ())
    except ValidationError as error:
        raise RefusedError(f"the output is not a verdict: {explain(error)}") from None


def _run(inquiry: Inquiry, request: bytes) -> str:
    settings = inquiry.context.settings
    with tempfile.TemporaryDirectory(prefix="mendloop-triage-") as folder:
        out, err = Path(folder, "stdout"), Path(folder, "stderr")
        ended = process.run(
            settings.command or "",
            cwd=inquiry.root,
            env=job_environment(inquiry.root),
            stdin=request,
            stdout=out,
            stderr=err,
            timeout_seconds=settings.timeout_seconds,
        )
        if ended.stopped == "timeout":
            raise TimeoutError(f"it timed out after {settings.timeout_seconds:g} s")
        if ended.stopped or out.stat().st_size > MAX_REPLY_BYTES:
            raise ChildProcessError(f"it printed more than {MAX_REPLY_BYTES:,} bytes")
        if ended.code:
            last_words = decode(process.tail(err, 4000)).strip().rpartition("\n")[2]
            raise ChildProcessError(f"it exited with code {ended.code}. {last_words}".strip())
        return decode(out.read_bytes())


def _last_object(reply: str) -> str:
    """Commands print progress first, so the verdict starts at the last brace that opens a line."""
    return reply[reply.rfind("\n{") + 1 :]
