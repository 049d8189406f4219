"""Speaking repair-bridge/v1 on behalf of an agent that only takes a prompt."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mendloop.events.model.reply import Reply
from mendloop.workers.agents import check_script
from mendloop.workers.agents.description import Account, Agent, CannotStart
from mendloop.workers.agents.environment import withheld
from mendloop.workers.agents.job import NOT_FOUND, Job, last_line, unavailable
from mendloop.workers.agents.outage import outage, provider_refused
from mendloop.workers.system import process

MAX_SUMMARY_CHARS = 1000
MAX_LAST_WORDS_CHARS = 500

# It opens with words of ours because several agents take a leading / or ! for a command.
_PROMPT = """\
Repair this project.

{task}

## How to work

Edit the files in the current folder. Do not commit, stage, stash or reset, and leave no scratch files.
If you can run commands, these check your work. Type one as it stands, up to the #, since others may be refused:
{checks}

Nobody can answer questions now. Finish with a sentence or two of plain text, not JSON, on what you changed.
If a person has to decide, change nothing, and start a line of your last message with the word BLOCKED,
then a colon, then your question.
"""
_UNPRICED = "The agent stated no cost. Set repair.usd_per_million_tokens to count its rounds against the daily budget."
_BLOCKED = re.compile(r"^[\s*_#>`-]*BLOCKED[*_`]*:[\s*_`]*(.+)", re.MULTILINE)


def adapt(job: Job, agent: Agent) -> Reply:
    search_path = job.variables.get("PATH", os.defpath)
    if agent.program and not shutil.which(agent.program, path=search_path):
        return unavailable(f"{agent.program} is not installed, or not on PATH. Install it with `{agent.install}`")
    if diversion := agent.diversion(job.settings, job.root):
        return unavailable(diversion)
    checks = (f"    {call}    # runs: {check}" for call, check in zip(job.allowed_commands, job.checks, strict=True))
    prompt = _PROMPT.format(task=job.repair.repair_prompt_context.prompt_text, checks="\n".join(checks))
    job.prompt_file.write_bytes(prompt.encode())
    check_script.write(job.root, job.checks, search_path)
    try:
        launch = agent.launch(job)
    except CannotStart as error:
        return unavailable(str(error))
    env = {**job.variables, **launch.defaults, **job.settings.env, **launch.env}
    with _tidying(job.root, agent.litter):
        ended = process.run(
            launch.command,
            cwd=job.root,
            stdin=prompt.encode(),
            stdout=job.log,
            env=env,
            timeout_seconds=job.settings.timeout_seconds,
            cancelled=lambda: job.cancelled() or _needs_setup(job, agent),
        )
    if _needs_setup(job, agent):
        return unavailable(f"{agent.setup_notice}{_key_hint(job, agent, '')}")
    if ended.code == NOT_FOUND:
        return unavailable(f"the agent is not installed: {last_line(job.last_words())}")
    return _reply(job, agent, agent.read(job), ended, prompt)


def _reply(job: Job, agent: Agent, account: Account, ended: process.Exit, prompt: str) -> Reply:
    named = [] if ended.stopped else list(dict.fromkeys(account.files))  # output that was cut short may miss an edit
    files = named or job.real_diff()
    fault = job.why_stopped(ended) or account.error
    if not fault and ended.code:
        fault = f"the agent exited with code {ended.code}"
    questions = [found[1] for found in _BLOCKED.finditer(account.answer) if found[0].strip() not in prompt]
    cause = _outage(job, account, ended, prompt, bool(files))
    if cause:
        status, summary = "failed", cause[:MAX_SUMMARY_CHARS] + _key_hint(job, agent, cause)
    elif fault and not (account.error or account.tokens or account.cost_usd):
        raise job.breach(fault)
    elif fault:
        status, summary = "failed", fault[:MAX_SUMMARY_CHARS]
    elif questions:
        status, summary = "blocked", questions[-1][:MAX_SUMMARY_CHARS]
    else:
        status = "applied" if files else "noop"
        summary = account.answer.strip()[:MAX_SUMMARY_CHARS] or "The agent gave no summary."
    price = job.settings.usd_per_million_tokens
    cost_usd = account.cost_usd or account.tokens * (price or 0) / 1e6
    return Reply(
        status=status,
        summary=summary,
        changed_files=tuple(files),
        unattributed=bool(files) and not named,
        unavailable=bool(cause),
        tokens_used=account.tokens or None,
        cost_usd=cost_usd or None,
        notes=(_UNPRICED,) if account.tokens and not cost_usd and price is None else None,
    )


def _outage(job: Job, account: Account, ended: process.Exit, prompt: str, edited: bool) -> str | None:
    """Why no model would serve the agent, if that is what ended the round."""
    if ended.stopped == "cancelled":
        return None
    if not (account.served or edited):
        return _why_no_answer(job, account, ended)
    if ended.stopped:
        return None
    if account.error:
        return account.error if provider_refused(account.error) else None
    if ended.code:
        return outage(_plain_words(job), prompt=prompt)
    # Some agents pass a limit off as a successful answer.
    return None if edited else outage(account.answer, prompt=prompt)


def _why_no_answer(job: Job, account: Account, ended: process.Exit) -> str:
    """With no tokens and no edits, nothing was tried, whatever the words of the error."""
    if not ended.stopped and (error := account.error or account.answer):
        return error
    ending = job.why_stopped(ended) or f"the agent exited with code {ended.code}"
    words = account.error or _plain_words(job)[-MAX_LAST_WORDS_CHARS:]
    return f"no model answered: {ending}. Its last words: {words}" if words else f"no model answered: {ending}"


def _plain_words(job: Job) -> str:
    """What the agent printed last, without its stream of events and the frames of a stack trace."""
    return "\n".join(line for line in job.last_words().splitlines() if not line.startswith(('{"type"', "    at ")))


def _key_hint(job: Job, agent: Agent, cause: str) -> str:
    keys = sorted(key for key in withheld(job.settings) if key in agent.keys or key in re.findall(r"\w+", cause))
    if not keys:
        return ""
    return f" (Withheld from the agent: {', '.join(keys)}. List a key in repair.pass_env to let it through.)"


def _needs_setup(job: Job, agent: Agent) -> bool:
    return agent.setup_notice is not None and agent.setup_notice.encode() in process.tail(job.log, 4000)


@contextmanager
def _tidying(root: Path, litter: str | None) -> Iterator[None]:
    """Remove the folders that the agent makes for itself, but not those of a person's own use of it."""
    if not litter:
        yield
        return
    before = set(root.glob(litter))
    try:
        yield
    finally:
        for folder in set(root.glob(litter)) - before:
            shutil.rmtree(folder, ignore_errors=True)
