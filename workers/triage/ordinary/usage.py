"""The names that each test uses: itself, through its helpers and set-up, and in its own row of a table."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cache, cached_property

from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.ordinary.blocks import NAME, Block, words_of
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test, topic_of
from mendloop.workers.triage.ordinary.syntax import row_at

MAX_HELPER_DEPTH = 3
MAX_PASSING_FILES = 20
MAX_SAMPLED_FAILURES = 40
MAX_SAMPLED_PASSES = 1_000
_LABEL = re.compile(r"""(['"`])([^'"`\n]{3,200})\1""")


def sample_of(failures: Sequence[Failure]) -> Sequence[Failure]:
    """At most `MAX_SAMPLED_FAILURES` of them, evenly spread."""
    return failures[:: len(failures) // MAX_SAMPLED_FAILURES + 1]


class Usage:
    def __init__(self, code: Codebase) -> None:
        self._code = code
        self._helpers_of = cache(self._helpers)
        self._labels_of = cache(self._labels)
        self._names: dict[str, frozenset[str]] = {}

    def of_failure(self, failure: Failure) -> frozenset[str]:
        if failure.id not in self._names:
            self._names[failure.id] = self._find_names(failure)
        return self._names[failure.id]

    @cached_property
    def sampled_failures(self) -> Sequence[Failure]:
        return sample_of(self._code.run.failures)

    @cached_property
    def passing(self) -> list[frozenset[str]]:
        """The names that each passing test uses. The files of the failing tests are read first."""
        code = self._code
        failing = filter(None, map(code.test_of, self.sampled_failures))
        files = dict.fromkeys([*(block.file for block in failing), *filter(is_test, code.files)])
        passed = "\n".join(code.run.passed)
        names = {name.partition("[")[0].rpartition("::")[2].rpartition(".")[2] for name in code.run.passed}
        used = []
        for file in list(files)[:MAX_PASSING_FILES]:
            for block in code.outline(file).blocks:
                has_passed = max(block.title, key=len) in passed if block.title else block.name in names
                if has_passed:
                    used.append(self._through_helpers(block.names | {block.owner}, [file]))
        return used

    @cached_property
    def failing_topics(self) -> set[frozenset[str]]:
        homes = (home for failure in self.sampled_failures for home in self._code.homes_of(failure)[:1])
        return set(filter(None, map(topic_of, homes)))

    @cached_property
    def passing_topics(self) -> set[frozenset[str]]:
        """The topics of the test files that ran, as far as the report names them, and had no failure."""
        ran = words_of(" ".join(self._code.run.suites))
        topics = (topic_of(file) for file in self._code.files if is_test(file))
        return {topic for topic in topics if topic and topic <= ran} - self.failing_topics

    @cached_property
    def passing_words(self) -> Counter[str]:
        passed = self._code.run.passed
        sample = passed[:: len(passed) // MAX_SAMPLED_PASSES + 1]
        return Counter(word for test_id in sample for word in words_of(test_id))

    def _find_names(self, failure: Failure) -> frozenset[str]:
        test = self._code.test_of(failure)
        names = frozenset(NAME.findall(failure.id.rpartition("::")[2]))
        if not test:
            return names
        # The class that the id names decides what an inherited test works on.
        home = next(iter(self._code.homes_of(failure)), test.file)
        subclasses = (name for name in NAME.findall(failure.id) if name in self._code.outline(home).definitions)
        row, table = self._row(test, failure.id)
        own = {*names, *NAME.findall(test.text.replace(table, "")), *NAME.findall(row), test.owner, *subclasses}
        other_rows = set(NAME.findall(table)) - own
        return self._through_helpers(own, (home, test.file), without=other_rows)

    def _through_helpers(self, own: Set[str], files: Iterable[str], without: Set[str] = frozenset()) -> frozenset[str]:
        """These names, and those in the test code that they lead to. A method counts once its class is named."""
        indexes = [self._helpers_of(file) for file in dict.fromkeys(files)]
        names, new = set(own), set(own)
        for _ in range(MAX_HELPER_DEPTH):
            helpers = (block for index in indexes for name in new & index.keys() for block in index[name])
            visible = (block for block in helpers if not block.owner or block.owner in names)
            new = {name for block in visible for name in block.names} - names - without
            names |= new
        return frozenset(names)

    def _helpers(self, file: str) -> dict[str, list[Block]]:
        """The test code that a file can use, by the name that makes it run."""
        conftest = posixpath.join(posixpath.dirname(file), "conftest.py")
        helpers: dict[str, list[Block]] = {}
        for source in dict.fromkeys([file, conftest, *filter(is_test, self._code.imports(file))]):
            for block in self._code.outline(source).blocks:
                if not block.title and (block.is_inline_test or is_test(source)):
                    helpers.setdefault(block.owner if block.is_implicit else block.name, []).append(block)
        return helpers

    def _row(self, test: Block, test_id: str) -> tuple[str, str]:
        """The row that is labelled with the longest text which the id has and the test's own title has not."""
        labels = self._labels_of(test.file)
        case = test_id.partition("::")[2] or test_id
        fitting = [label for label in labels if label in case and label not in f"{test.owner} {test.name}"]
        if not fitting:
            return "", ""
        return row_at(test.file, self._code.outline(test.file).text, labels[max(fitting, key=len)])

    def _labels(self, file: str) -> dict[str, int]:
        """Where each string of a file first stands."""
        strings = list(_LABEL.finditer(self._code.outline(file).text))
        return {string[2]: string.start(2) for string in reversed(strings)}
