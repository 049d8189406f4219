"""Calling the configured agent and reading its reply."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mendloop.events.model.reply import ASKS_FOR_RERUN, Reply
from mendloop.workers.agents.adapter import adapt
from mendloop.workers.agents.description import describe
from mendloop.workers.agents.environment import inherited
from mendloop.workers.agents.job import NOT_FOUND, Job, last_line, unavailable
from mendloop.workers.agents.outage import outage
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.repair.protocol import MAX_REPLY_BYTES, ProtocolError, parse_reply
from mendloop.workers.system import process
from mendloop.workers.system.layout import make_folder
from mendloop.workers.system.text import decode


def call_agent(
    settings: AgentSettings,
    request: bytes,
    *,
    root: Path,
    folder: Path,
    commands: Sequence[str],
    env: Callable[[Mapping[str, str]], Mapping[str, str]] = dict,
    cancelled: Callable[[], bool],
    real_diff: Callable[[], list[str]],
) -> Reply:
    """Run the agent in `root`, with its output in `folder`. A breach of the protocol raises ProtocolError."""
    make_folder(folder)
    job = Job(settings, request, root, folder.resolve(), commands, env, cancelled, real_diff)
    if settings.command:
        return _call_command(job, settings.command)
    if settings.agent:
        return adapt(job, describe(settings.agent))
    return unavailable("no agent is set. Set `agent` or `command` under [repair]")


def _call_command(job: Job, command: str) -> Reply:
    stdout = job.folder / "reply.json"
    stdout.write_bytes(b"")
    ended = process.run(
        command,
        cwd=job.root,
        stdin=job.request,
        stdout=stdout,
        stderr=job.log,
        env=job.env({**inherited(job.settings), **job.settings.env}),
        timeout_seconds=job.settings.timeout_seconds,
        cancelled=lambda: job.cancelled() or stdout.stat().st_size > MAX_REPLY_BYTES,
    )
    with stdout.open("rb") as file:
        printed = file.read(MAX_REPLY_BYTES + 1)
    if len(printed) <= MAX_REPLY_BYTES:
        if why := job.why_stopped(ended):
            raise ProtocolError(why)
        if ended.code:
            return _explain_exit(job, ended.code, printed)
    reply = parse_reply(printed)
    gave_up = reply.status not in ASKS_FOR_RERUN and not reply.changed_files
    if gave_up and outage(reply.summary, prompt=decode(job.request)):
        return reply.model_copy(update={"unavailable": True})
    return reply


def _explain_exit(job: Job, code: int, printed: bytes) -> Reply:
    if code == NOT_FOUND:
        return unavailable(f"the agent is not installed: {last_line(job.last_words()) or 'exit code 127'}")
    try:
        summary = parse_reply(printed).summary
    except ProtocolError:
        summary = decode(printed)
    for words in (summary, job.last_words()):
        if cause := outage(words, prompt=decode(job.request)):
            return unavailable(cause)
    raise job.breach(f"the agent exited with code {code}; exit 0, and report a failed repair as the status `failed`")
