"""What the gate objects to in the difference between two snapshots."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import PurePosixPath

from mendloop.events.model.reply import Findings
from mendloop.workers.gate.protected import is_source, is_test
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.tricks.scan import find_tricks
from mendloop.workers.system.text import decode
from mendloop.workers.tree.snapshots import Tree

MAX_TEST_FILES = 300
MAX_TEST_FILE_BYTES = 500_000
_FILES_PER_READ = 50
_PROSE = (".md", ".rst", ".adoc")


def inspect(tree: Tree, before: str, after: str, hints: Sequence[str] = ()) -> Findings:
    """`hints` are failing tests' ids or files, which are searched first for inputs that a patch special-cases."""
    changes = Changes(tree, before, after, hints)
    protected = changes.protected()
    edited = [path for path in changes.new if path not in protected]

    @cache
    def batches() -> list[tuple[str, ...]]:
        paths = iter(_test_files(tree, before, hints, edited, changes.reach.files))
        return list(iter(lambda: tuple(islice(paths, _FILES_PER_READ)), ()))

    @cache
    def read(paths: tuple[str, ...]) -> list[tuple[str, str]]:
        files = tree.versions(before, paths).items()
        return [(path, decode(file.data)) for path, file in files if len(file.data) <= MAX_TEST_FILE_BYTES]

    def tests() -> Iterator[tuple[str, str]]:
        for paths in batches():
            yield from read(paths)

    def is_stated(figure: str) -> bool:
        places = set(tree.mentioning(before, figure)) - changes.reach.files
        return any((is_source(path) or path.endswith(_PROSE)) and not is_test(path) for path in places)

    tricks = find_tricks({path: changes.texts(path) for path in edited}, tests, is_stated)
    return Findings(protected=protected, tricks=tuple(tricks))


def _test_files(
    tree: Tree, snapshot: str, hints: Sequence[str], edited: Sequence[str], scripts: Collection[str]
) -> list[str]:
    """The failing tests' files first, then those named after a changed file. A check's own scripts and cases count."""
    hinted, subjects = "\n".join(hints), {PurePosixPath(path).stem for path in edited}

    def distance(path: str) -> tuple[bool, bool, bool]:
        stem = PurePosixPath(path).stem
        return stem not in hinted, not is_source(path), not any(subject in stem for subject in subjects)

    readable = (path for path in tree.paths(snapshot) if is_source(path) or path.endswith(".json"))
    paths = (path for path in readable if is_test(path) or path in scripts)
    return sorted(paths, key=distance)[:MAX_TEST_FILES]
