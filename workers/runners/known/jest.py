"""Jest."""

from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, BOOLEAN, NUMBER, Affected, Call, Runner, named
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.titles import any_of, escaped, files_of, modules_of, title_of

_SHORTCUTS = (
    *("-u", "--updateSnapshot", "--update-snapshot", "--watch", "--watchAll", "--watch-all"),
    *("-o", "--onlyChanged", "--only-changed", "-f", "--onlyFailures", "--only-failures"),
    *("--lastCommit", "--changedFilesWithAncestor"),
)
_WITH_VALUE = ("-c", "--config", "-w", "--maxWorkers", "--outputFile", "--env", "--testTimeout")


def drop_shortcuts(call: Call) -> None:
    call.drop("-b", "--bail", value=f"{NUMBER}|{BOOLEAN}")
    call.drop(*_SHORTCUTS, "--ci", "--no-ci", value=BOOLEAN)
    call.drop("--changedSince", "--changed-since", value=ANY)
    call.drop_letters("buof", among="ie")


def override_settings(call: Call) -> None:
    """--all undoes onlyChanged, and --ci keeps a missing snapshot from being written."""
    call.add("--ci", "--all", "--bail=0", "--onlyFailures=false", "--watchAll=false")


def select(call: Call, tests: Sequence[Failure]) -> None:
    if call.has("-t", "--testNamePattern"):
        return
    has_paths = _has_paths(call)
    call.drop("--coverage", "--collectCoverage", value=BOOLEAN)
    call.add("--coverage=false", "-t", call.as_data(any_of(map(title_of, tests))))
    if not has_paths:
        call.add(*(call.as_data(escaped(file.removeprefix(".")) + "$") for file in files_of(call, tests)))


def select_affected(call: Call, affected: Affected) -> bool:
    if _has_paths(call) or not (modules := modules_of(call, affected)):
        return False
    call.drop("--coverage", "--collectCoverage", value=BOOLEAN)
    call.add("--coverage=false", "--passWithNoTests", "--findRelatedTests", *map(call.as_data, modules))
    return True


def _has_paths(call: Call) -> bool:
    return bool(call.operands(*_WITH_VALUE)) or call.has("--testPathPattern", "--testPathPatterns", "--runTestsByPath")


def write_report(call: Call) -> None:
    call.drop("--json", value=BOOLEAN)
    call.drop("--outputFile", value=ANY)
    call.add("--ci", "--json", Word.raw("--outputFile={report}"))


JEST = Runner(
    "Jest",
    named("jest", "react-scripts test", "craco test"),
    drop_shortcuts,
    override_settings,
    select,
    select_affected,
)
