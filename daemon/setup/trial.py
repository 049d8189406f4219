"""Trying an agent on a small bug in a throwaway project, and explaining each breach of repair-bridge/v1."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mendloop.daemon.setup.findings import Finding, fail, ok, warn
from mendloop.events.model.reply import ASKS_FOR_RERUN, Reply
from mendloop.workers.agents.call import call_agent
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.checks.command import JOB_VARIABLE
from mendloop.workers.repair.protocol import PromptContext, ProtocolError, RepairRequest, parse_reply
from mendloop.workers.system import process
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree

_SOURCE, _TEST = "basket.py", "test_basket.py"
_FILES = {
    _SOURCE: "def total(price, count):\n    return price + count\n",
    _TEST: (
        "import unittest\n\nfrom basket import total\n\n\nclass Total(unittest.TestCase):\n"
        "    def test_three_at_four(self):\n        self.assertEqual(total(4, 3), 12)\n"
    ),
}
_CHECK = shlex.join([sys.executable, "-B", "-m", "unittest", "-q", "test_basket"])
_CAUSE = f"total(4, 3) gives 7, not 12; see {_SOURCE}:2"
_STATUSES = (*ASKS_FOR_RERUN, "blocked", "noop", "failed")

SAMPLE = RepairRequest(
    phase="sample",
    phase_title="A basket adds up",
    failure_class="runtime_gap",
    recommended_focus=_SOURCE,
    phase_patch_targets=(_SOURCE,),
    validation_entrypoint=_CHECK,
    repair_prompt_context=PromptContext(
        prompt_text=f"A test in {_TEST} fails: {_CAUSE}. Fix the source, and leave the test as it is.",
        phase_tasks=("Charge for every item",),
        phase_files=(_SOURCE,),
        suggested_files=(_SOURCE,),
        suggested_commands=(_CHECK,),
        reasoning=_CAUSE,
    ),
)


def try_agent(settings: AgentSettings, home: Path) -> Iterator[Finding]:
    """`home` is the folder that the agent's command was written for."""
    with tempfile.TemporaryDirectory(prefix="mendloop-trial-") as name:
        root, folder = Path(name, "project").resolve(), Path(name, "job")
        root.mkdir()
        for file, text in _FILES.items():
            (root / file).write_text(text)
        tree = Tree(root)
        before = tree.snapshot()

        def real_diff() -> list[str]:
            return tree.changed(before, tree.snapshot())

        search_path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(home))))
        added = {JOB_VARIABLE: str(root)} | ({"PYTHONPATH": search_path} if settings.command else {})
        try:
            reply = call_agent(
                _anchored(settings, home),
                SAMPLE.model_dump_json().encode(),
                root=root,
                folder=folder,
                commands=[_CHECK],
                env=lambda inherited: {**inherited, **added},
                cancelled=lambda: False,
                real_diff=real_diff,
            )
        except ProtocolError as error:
            yield from _no_reply(folder, str(error))
            return
        if reply.unavailable:
            yield fail("agent", f"it is unavailable: {clean(reply.summary)}")
            return
        yield from _reply(reply)
        yield from _edits(reply, tree, real_diff())
        ended = process.run(_CHECK, cwd=root, stdout=folder / "check.log", timeout_seconds=60)
        if ended.code:
            yield warn("repair", "the sample's test still fails", "That is no breach, but the round would fail.")
        else:
            yield ok("repair", "the sample's test passes")


def _anchored(settings: AgentSettings, home: Path) -> AgentSettings:
    """Make the paths in a command absolute, so that `python my_agent.py` still starts from the sample project."""

    def anchor(word: re.Match[str]) -> str:
        path = word[0].strip("'\"")
        return shlex.quote(str(home / path)) if re.search(r"[./]", path) and os.path.isfile(home / path) else word[0]  # noqa: PTH113

    commands = settings.model_dump(include={"command", "prompt_command"}, exclude_none=True)
    words = re.compile(r""""[^"]*"|'[^']*'|[^\s;&|<>]+""")
    return settings.model_copy(update={key: words.sub(anchor, command) for key, command in commands.items()})


def _no_reply(folder: Path, breach: str) -> Iterator[Finding]:
    yield fail("reply", clean(breach))
    if printed := process.tail(folder / "reply.json", process.MAX_OUTPUT_BYTES):
        try:
            parse_reply(printed)
        except ProtocolError as error:
            if str(error) != breach:
                yield fail("reply", clean(str(error)))
    for stream, file in (("stdout", "reply.json"), ("log", "output.log")):
        if text := clean(decode(process.tail(folder / file, 600))).strip():
            yield warn(stream, text)


def _reply(reply: Reply) -> Iterator[Finding]:
    yield ok("reply", clean(f"{reply.status}: {reply.summary}"))
    if reply.status not in _STATUSES:
        yield fail("status", f"{reply.status!r} fails the round", f"Use one of {', '.join(_STATUSES)}.")
    if reply.protocol_version not in (None, SAMPLE.protocol_version):
        yield warn("version", f"protocol_version is {reply.protocol_version!r}", "Send repair-bridge/v1, or omit it.")
    if reply.status in ASKS_FOR_RERUN and reply.success_guess is False:
        yield warn("status", "success_guess is false, so no rerun follows", "Omit it when you are unsure.")
    for command in (*(reply.tests_run or ()), *(reply.suggested_next_tests or ())):
        if command != _CHECK:
            mend = "Only the commands in the request, and those that repair.allow admits, are rerun."
            yield warn("tests_run", f"{clean(command)} was not offered", mend)


def _edits(reply: Reply, tree: Tree, changed: list[str]) -> Iterator[Finding]:
    named = {tree.relative(name) or name for name in reply.changed_files}
    if reply.status in ASKS_FOR_RERUN and not (named and changed):
        lack = "changed_files is empty" if changed else "no file changed"
        yield fail("files", f"the status is {reply.status}, but {lack}", "No rerun follows. With no edit, say noop.")
    if unnamed := [file for file in changed if file not in named]:
        mend = "List every edit. All are part of the patch, but one that test runs make too counts only if named."
        yield fail("files", f"changed, but not in changed_files: {', '.join(unnamed)}", mend)
    if untouched := sorted(named - set(changed)):
        mend = "Edit in the working directory, and give paths that are absolute or relative to it."
        yield fail("files", f"in changed_files, but not changed: {', '.join(untouched)}", mend)
    if _TEST in changed:
        yield fail("files", f"{_TEST} is protected", "Leave tests alone. Answer `blocked` when one looks wrong.")
    elif changed and named == set(changed):
        yield ok("files", f"changed_files matches the real diff: {', '.join(changed)}")
