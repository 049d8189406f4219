"""`go test`. Its command line wins over GOFLAGS."""

from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import Affected, Call, Runner, named
from mendloop.workers.runners.titles import escaped

_TESTS_OWN = ("-args", "--args", "--")


def drop_shortcuts(call: Call) -> None:
    """-update is the usual name of a project's own flag for rewriting golden files."""
    call.drop(*_spellings("failfast"), "-update", "--update")


def override_settings(call: Call) -> None:
    call.add("-failfast=false", before=_TESTS_OWN)
    if not call.has(*_spellings("count")):
        call.add("-count=1", before=_TESTS_OWN)  # any count bypasses the cache of results


def select(call: Call, tests: Sequence[Failure]) -> None:
    """Whole test functions, in each of the command's packages."""
    names = [test.id.partition("::")[2].partition("/")[0] for test in tests]
    if call.has(*_spellings("run")) or not all(name.isidentifier() for name in names):
        return
    call.add("-run", call.as_data(f"^({'|'.join(map(escaped, dict.fromkeys(names)))})$"), before=_TESTS_OWN)


def select_affected(call: Call, affected: Affected) -> bool:
    """Go's cache knows which packages and files each test binary has used, and runs only those that have changed."""
    call.arguments[:] = [word for word in call.arguments if word.value != "-count=1"]
    return True


def _spellings(flag: str) -> tuple[str, ...]:
    return f"-{flag}", f"--{flag}", f"-test.{flag}"


GO = Runner("go test", named("go test"), drop_shortcuts, override_settings, select, select_affected)
