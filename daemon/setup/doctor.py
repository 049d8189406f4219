"""Trying each thing that the loop relies on. Agents are looked up, never started: a call may cost money."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from redis import RedisError

from mendloop.daemon.config import Config
from mendloop.daemon.queue import broker
from mendloop.daemon.setup.findings import Finding, fail, ok, warn
from mendloop.daemon.setup.workspaces import examine_workspace
from mendloop.events.base import InputError
from mendloop.workers.agents.description import describe
from mendloop.workers.agents.environment import withheld
from mendloop.workers.agents.job import NOT_FOUND
from mendloop.workers.agents.settings import AGENT_NAMES, AgentSettings
from mendloop.workers.checks.command import run_command
from mendloop.workers.reports import watched
from mendloop.workers.runners.prepare import prepare
from mendloop.workers.system import process
from mendloop.workers.system.layout import CONFIG_NAME
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode

_OUTPUT_LINES = 4
_SHELL_WORDS = {"cd", ".", "exec", "export", "set", "if", "for", "while", "case", "{", "!", ":"}
_SCRIPT = re.compile(r"[\w./-]+\.(py|[cm]?js|ts|sh|rb)")


def examine(root: Path, config: Config) -> Iterator[Finding]:
    if (root / CONFIG_NAME).exists():
        yield ok("config", f"{CONFIG_NAME} is valid")
    else:
        yield warn("config", f"there is no {CONFIG_NAME}, so the defaults apply", "Write one with `mendloop init`.")
    if not shutil.which("git"):
        yield fail("git", "git is not on PATH", "Install it: snapshots need the program, even outside a repository.")
    commands = dict.fromkeys([*config.check, *(command for phase in config.phase for command in phase.check)])
    if not commands:
        yield fail("check", "no check is set, so no repair can be proved", f"Set `check` in {CONFIG_NAME}.")
    for command in commands:
        yield _check(root, config, command)
    with tempfile.TemporaryDirectory(prefix="mendloop-doctor-") as scratch:
        yield from examine_workspace(root, config, Path(scratch))
    yield _redis(root, config.queue.url)
    yield from _agent(root, config.repair)
    helpers = {"triage": config.triage.command, "architect": config.architect.command, "notify": config.notify.command}
    yield from (_command(root, table, command) for table, command in helpers.items() if command)
    yield from _watch(root, config)


def _check(root: Path, config: Config, command: str) -> Finding:
    with tempfile.TemporaryDirectory(prefix="mendloop-doctor-") as name:
        folder, seconds = Path(name), config.check_timeout_seconds
        line = prepare(command, root, os.environ).line
        tried = run_command(
            command,
            root=root,
            folder=folder,
            watch=config.watch,
            timeout_seconds=seconds,
            line=line,
            design=config.design,
        )
        printed = clean(decode(process.tail(folder / "output.log", 2000))).strip().splitlines()[-_OUTPUT_LINES:]
    shown, run = clean(command), tried.run
    output = "".join(f"\n  {line}" for line in printed)
    if tried.exit_code == NOT_FOUND:
        return fail("check", f"{shown}\nits program was not found{output}", "Install it, or correct the command.")
    if tried.problem:
        mend = "Run it by hand in the project's root. Are the project's dependencies and test runner installed?"
        return fail("check", f"{shown}\nit exited {tried.exit_code}, and {tried.problem}{output}", mend)
    if not run:
        mend = "Have it write JUnit XML to {report}, so that mendloop can tell one test from another."
        return warn("check", f"{shown}\nit exited {tried.exit_code} and left no report{output}", mend)
    counts = f"{shown}\n{run.format} report: {run.total} tests, {run.failed} failed, in {tried.seconds:.1f} s"
    if unloaded := next((failure for failure in run.failures if failure.kind != "test"), None):
        cause = unloaded.message.partition("\n")[0]
        return warn("check", f"{counts}\n{unloaded.id} did not load: {cause}", "Is a dependency missing?")
    if tried.exit_code and not run.red:
        mend = "A phase is never green after a non-zero exit. Look for a coverage or lint threshold."
        return warn("check", f"{counts}, yet it exited {tried.exit_code}{output}", mend)
    return ok("check", counts)


def _redis(root: Path, url: str | None) -> Finding:
    if not url and not broker.server_program():
        return warn("redis", broker.NO_SERVER)
    try:
        with nullcontext(url) if url else broker.private_server(root) as address:
            broker.require_usable(address)
            return ok("redis", f"{broker.describe(address)} answers")
    except (RedisError, InputError) as error:
        mend = "Start or upgrade it, or unset queue.url and MENDLOOP_REDIS_URL to get a private one." if url else ""
        return fail("redis", clean(str(error)), mend)


def _agent(root: Path, settings: AgentSettings) -> Iterator[Finding]:
    if command := settings.command or settings.prompt_command:
        yield _command(root, "agent", command)
    elif not settings.agent:
        mend = f"Under [repair], set `command`, or `agent` to one of {', '.join(AGENT_NAMES)}."
        yield warn("agent", "none is set, so bugs are triaged but not repaired", mend)
    else:
        yield from _known_agent(settings.agent, settings)


def _known_agent(name: str, settings: AgentSettings) -> Iterator[Finding]:
    agent = describe(name)
    if not (path := shutil.which(agent.program, path=settings.env.get("PATH"))):
        yield fail("agent", f"{agent.program} is not on PATH", f"Install it with `{agent.install}`.")
        return
    yield ok("agent", f"{name} is at {path}")
    if unset := [variable for variable in settings.pass_env if "*" not in variable and variable not in os.environ]:
        yield warn("agent", f"repair.pass_env lists {', '.join(unset)}, not set here", "Export it before a run.")
    elif not (agent.has_login or settings.pass_env or settings.env):
        hidden = withheld(settings)
        key = next((key for key in agent.keys if key in hidden), agent.keys[0])
        mend = f'Unless it keeps a key in its own config, add pass_env = ["{key}"] under [repair].'
        yield warn("agent", f"no provider key reaches {name}", mend)


def _command(root: Path, subject: str, command: str) -> Finding:
    """Look for a command's program, and for the script that it is given."""
    try:
        words = [word for word in shlex.split(command) if not re.match(r"\w+=", word)]
    except ValueError as error:
        return fail(subject, f"{clean(command)}: {error}", "Correct its quotes.")
    program = words[0] if words else ""
    if program in _SHELL_WORDS or re.search(r"[$~(`;]", program):
        return warn(subject, f"{clean(command)} was not looked up, as it starts with shell syntax")
    if not shutil.which(root / program if "/" in program else program):
        return fail(subject, f"{program} is not found, or not executable", "Install it, or correct the command.")
    script = words[1] if len(words) > 1 else ""
    if _SCRIPT.fullmatch(script) and not (root / script).exists():
        return fail(subject, f"{script} does not exist", "Commands run in the project's root.")
    return ok(subject, f"{clean(command)} is found")


def _watch(root: Path, config: Config) -> Iterator[Finding]:
    present = [name for name in config.watch if os.path.lexists(root / name)]
    for name in present:
        if (root / name).is_dir() and os.access(root / name, os.R_OK | os.X_OK):
            yield ok("watch", f"{name} has {len(watched.entries(root, [name]))} files that may be reports")
        else:
            yield fail("watch", f"{name} is not a folder that you can read", "Move it away, or change `watch`.")
    if not present:
        mend = "`mendloop run` needs none. `mendloop up` notices your own test runs once they leave a report there."
        yield warn("watch", f"no watched folder exists yet ({', '.join(config.watch)})", mend)
