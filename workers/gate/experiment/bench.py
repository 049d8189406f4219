"""Running a failing test in a workspace, with edits to its inputs, on the base's source and on the candidate's."""

import posixpath
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import SequenceMatcher

from mendloop.events.model.snapshot import Patch
from mendloop.workers.checks.command import OUTPUT_TAIL_BYTES
from mendloop.workers.checks.suite import RAN_NOTHING, Suite, SuiteRun
from mendloop.workers.gate.experiment.example import Edit
from mendloop.workers.gate.experiment.outcome import Outcome
from mendloop.workers.gate.experiment.variation import applied
from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.system import process
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.names import native
from mendloop.workers.workspace.workspace import Workspace

MAX_RUNS = 60
MAX_SECONDS = 180
# Another input can make a test run for ever. So a run gets these seconds, plus this multiple of the suite's own time.
RUN_SECONDS = 10
RUN_FACTOR = 3

Files = Mapping[str, Version | None]


class Bench:
    """The workspace holds the candidate, and `verified` is the suite's run there."""

    def __init__(self, workspace: Workspace, patch: Patch, suite: Suite, verified: SuiteRun) -> None:
        self._workspace, self._patch, self._tree = workspace, patch, workspace.tree
        seconds = min(suite.timeout_seconds, RUN_SECONDS + RUN_FACTOR * verified.seconds)
        self._suite = replace(suite, folder=suite.folder / "experiment", timeout_seconds=seconds, ready=None)
        self._unrelated = {failure.id for run in verified.runs.values() for failure in run.failures}
        self._deadline, self._runs = time.monotonic() + MAX_SECONDS, 0

    @property
    def is_spent(self) -> bool:
        return self._runs >= MAX_RUNS or time.monotonic() > self._deadline or self._suite.cancelled()

    def run(
        self,
        command: str,
        only: Sequence[Failure],
        edits: Collection[Edit],
        tests: Collection[str],
        *,
        patched: bool,
        mutant: Mapping[str, bytes],
    ) -> Outcome:
        """`tests` are the files in which a failure's line matters. The edits' offsets are those of the base.

        A `mutant` holds files that take the place of the candidate's.
        """
        paths = {*self._patch.files, *tests}
        base = self._tree.versions(self._patch.base, paths)
        files = self._tree.versions(self._patch.candidate, paths) if patched else dict(base)
        files |= {path: Version(files[path].mode, data) for path, data in mutant.items() if path in files}
        lines = {path: _same_lines(base[path].data, files[path].data) for path in tests if path in files}
        for path, numbers in lines.items():
            own = [_moved(edit, base[path].data, files[path].data, numbers) for edit in edits if edit.path == path]
            if None in own:
                return Outcome((), frozenset(), ran=False)
            files[path] = Version(files[path].mode, applied(files[path].data, list(filter(None, own))))
        self._runs += 1
        run, printed = self._execute(command, only, {path: files.get(path) for path in paths})
        if not run:
            return Outcome((), frozenset(), ran=False)
        at_base = {
            posixpath.basename(path): {new: old for old, new in numbers.items()} for path, numbers in lines.items()
        }
        failures = [failure for failure in run.failures if failure.id not in self._unrelated]
        if run.passed:  # a subtest that is named after its inputs has passed under another name
            failures = [failure for failure in failures if RAN_NOTHING not in failure.message]
        return Outcome.of(failures, printed, lambda name, line: at_base.get(name, {}).get(line))

    def _execute(self, command: str, only: Sequence[Failure], files: Files) -> tuple[Run | None, str]:
        """The result with these files in place, unless the job was cancelled, and the end of what was printed."""
        self._suite.folder.mkdir(exist_ok=True)
        with self._holding(files):
            runs = replace(self._suite, commands=[command], only=only).run(self._workspace).runs
        if not runs:
            return None, ""
        printed = clean(decode(process.tail(self._suite.folder / "output.log", OUTPUT_TAIL_BYTES)))
        return runs[command], self._workspace.to_project(printed)

    @contextmanager
    def _holding(self, files: Files) -> Iterator[None]:
        candidate = self._tree.versions(self._patch.candidate, files)
        differing = [path for path in files if files[path] != candidate.get(path)]
        try:
            for path in differing:
                self._write(path, files[path])
            self._tree.drop_bytecode()
            yield
        finally:
            for path in differing:
                self._write(path, candidate.get(path))

    def _write(self, path: str, version: Version | None) -> None:
        """Links are left alone, so that nothing is written outside the copy."""
        file = self._workspace.root / native(path)
        if file.is_dir() or file.resolve() != self._workspace.root.resolve() / native(path):
            return
        mode = file.stat().st_mode if file.exists() else 0o644
        file.unlink(missing_ok=True)
        if version and not any(folder.is_file() for folder in file.parents):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(version.data)
            file.chmod(mode)


def _same_lines(old: bytes, new: bytes) -> dict[int, int]:
    """The new number of each line that is in both. They differ where tests share a file with the source."""
    before, after = old.split(b"\n"), new.split(b"\n")
    blocks = [(0, 0, len(before))] if old == new else SequenceMatcher(None, before, after).get_matching_blocks()
    return {first + at + 1: second + at + 1 for first, second, size in blocks for at in range(size)}


def _moved(edit: Edit, old: bytes, new: bytes, numbers: Mapping[int, int]) -> Edit | None:
    """The same edit at its offsets in the new text, or None if the patch has changed its line."""
    if not (line := numbers.get(old.count(b"\n", 0, edit.start) + 1)):
        return None
    column = edit.start - old.rfind(b"\n", 0, edit.start) - 1
    start = sum(len(text) + 1 for text in new.split(b"\n")[: line - 1]) + column
    end = start + edit.end - edit.start
    return replace(edit, start=start, end=end) if new[start:end] == old[edit.start : edit.end] else None
