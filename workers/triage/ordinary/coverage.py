"""The lines that each test executed, from the `.coverage` file that `pytest --cov-context=test` leaves."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from functools import cached_property
from pathlib import Path

from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.triage.project.files import is_file

FILE = ".coverage"
MAX_ROWS = 100_000
MAX_LINE = 100_000
_LINES = "select context_id, file_id, numbits from line_bits limit ?"
_ARCS = "select context_id, file_id, tono from arc where tono between 1 and ? limit ?"

Lines = dict[str, int]
"""By file, a number with one bit set for each line."""


class Coverage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, test_ids: Collection[str]) -> list[Lines]:
        """The lines of those of these tests that the file knows."""
        if not self._by_test:
            return []
        return [self._by_test[key] for key in map(_key, test_ids) if key in self._by_test]

    @cached_property
    def _by_test(self) -> dict[str, Lines]:
        if not is_file(self._root, FILE):
            return {}
        # As immutable, the file is neither locked nor given a journal.
        address = f"{(self._root / FILE).as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                return self._read(database)
        except (sqlite3.Error, TypeError, KeyError, AttributeError):  # half written, or not what coverage.py writes
            return {}

    def _read(self, database: sqlite3.Connection) -> dict[str, Lines]:
        contexts = database.execute("select id, context from context")
        tests = {number: _key(context.rpartition("|")[0]) for number, context in contexts}
        if not any(tests.values()):  # coverage that does not tell tests apart is no clue
            return {}
        paths = ProjectPaths(self._root)
        files = {number: paths.locate(path) for number, path in database.execute("select id, path from file")}
        rows = [(*ids, int.from_bytes(bits, "little")) for *ids, bits in database.execute(_LINES, [MAX_ROWS])]
        rows += [(*ids, 1 << line) for *ids, line in database.execute(_ARCS, [MAX_LINE, MAX_ROWS])]
        if len(rows) >= MAX_ROWS:  # with only part of the record, lines that did run would seem not to have
            return {}
        by_test: dict[str, Lines] = defaultdict(lambda: defaultdict(int))
        for test, file, bits in rows:
            if path := files[file]:
                by_test[tests[test]][path] |= bits
        return dict(by_test)


def _key(test_id: str) -> str:
    """The same for `tests/test_a.py::Case::test_b[1]` and JUnit's `tests.test_a.Case::test_b[1]`."""
    path, bracket, parameters = test_id.partition("[")
    return path.replace(".py::", ".").replace("::", ".").replace("/", ".") + bracket + parameters
