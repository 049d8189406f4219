"""Node's own runner, `node --test`. It takes options only before the first file."""

from collections.abc import Sequence
from itertools import pairwise

from mendloop.workers.reports.case import shared_name
from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, Call, Runner
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.titles import any_of
from mendloop.workers.runners.wrappers import NODE_OPTIONS

_WITH_VALUE = (*NODE_OPTIONS.split(), "--test-reporter", "--test-reporter-destination")


def named_by(words: Sequence[str]) -> int:
    """After the name of a script, --test is that script's own option."""
    if words[0] not in ("node", "tsx") or "--test" not in words:
        return 0
    pairs = pairwise(words[: words.index("--test")])
    return 1 if all(word.startswith("-") or before in _WITH_VALUE for before, word in pairs) else 0


def drop_shortcuts(call: Call) -> None:
    call.drop("--watch", "--test-update-snapshots")
    call.drop("--test-rerun-failures", value=ANY)


def override_settings(call: Call) -> None:
    """Node allows none of these options in NODE_OPTIONS, and caches no results."""


def select(call: Call, tests: Sequence[Failure]) -> None:
    """A subtest runs only if the tests around it match too, so each of their names is selected."""
    if call.has("--test-name-pattern"):
        return
    names = (name for test in tests for name in shared_name(test.id).replace(" > ", "::").split("::") if name)
    call.drop("--test-coverage-lines", "--test-coverage-branches", "--test-coverage-functions", value=ANY)
    _add(call, Word.of("--test-name-pattern"), call.as_data(any_of(names)))


def write_report(call: Call) -> None:
    call.drop("--test-reporter", "--test-reporter-destination", value=ANY)
    _add(call, Word.of("--test-reporter=junit"), Word.raw("--test-reporter-destination={report}"))


def _add(call: Call, *words: Word) -> None:
    at = call.values.index("--test") + 1
    call.arguments[at:at] = words


NODE = Runner("node --test", named_by, drop_shortcuts, override_settings, select)
