"""`cargo test` and cargo-nextest."""

from collections.abc import Callable, Sequence

from mendloop.workers.reports.case import shared_name
from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, Call, Runner, named
from mendloop.workers.runners.shell import Word

# These tell insta, expect-test, snapbox and trybuild to rewrite what they expect, and libtest not to capture output.
_VARIABLES = ("INSTA_UPDATE", "INSTA_FORCE_PASS", "UPDATE_EXPECT", "SNAPSHOTS", "TRYBUILD", "RUST_TEST_NOCAPTURE")


def _named(*spellings: str) -> Callable[[Sequence[str]], int]:
    def length(words: Sequence[str]) -> int:
        toolchain = [word for word in words[1:2] if word.startswith("+")]
        found = named(*spellings)([words[0], *words[1 + len(toolchain) :]])
        return found + len(toolchain) if found else 0

    return length


def drop_shortcuts(call: Call) -> None:
    """Quiet output names no passes, and what tests print uncaptured breaks the lines that do."""
    call.drop("--fail-fast", "--no-fail-fast", "-q", "--quiet", "--nocapture", "--no-capture")
    if call.value("--format") == "terse":
        call.drop("--format", value=ANY)


def drop_nextest_shortcuts(call: Call) -> None:
    call.drop("--fail-fast", "--ff", "--no-fail-fast", "--nff")
    call.drop("--max-fail", "-R", "--rerun", value=ANY)


def override_settings(call: Call) -> None:
    call.set_variable("CARGO_TERM_QUIET", "false")
    call.add("--no-fail-fast")
    for name in _VARIABLES:
        call.unset_variable(name)


def select(call: Call, tests: Sequence[Failure]) -> None:
    """Each test whose path holds that of a wanted one."""
    if not _functions(tests):
        return
    if not call.has("--"):
        call.arguments.append(Word.of("--"))
    call.arguments += (call.as_data(shared_name(test.id).split("::", 1)[-1]) for test in tests)


def select_nextest(call: Call, tests: Sequence[Failure]) -> None:
    if call.has("-E", "--filterset", "--filter-expr") or not (names := _functions(tests)):
        return
    call.add("-E", call.as_data(f"test(/(^|::)({'|'.join(names)})$/)"))


def _functions(tests: Sequence[Failure]) -> list[str]:
    """The tests' function names. Empty if one is a doctest, whose name is a place in a file and cannot be selected."""
    names = [shared_name(test.id).rpartition("::")[2] for test in tests]
    return list(dict.fromkeys(names)) if all(name.isidentifier() for name in names) else []


CARGO = Runner("cargo test", _named("cargo test", "cargo t"), drop_shortcuts, override_settings, select)
NEXTEST = Runner(
    "cargo nextest",
    _named("cargo nextest run", "cargo nextest r"),
    drop_nextest_shortcuts,
    override_settings,
    select_nextest,
)
