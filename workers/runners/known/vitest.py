"""Vitest. No option keeps it from writing a snapshot that does not exist yet, and that test then passes."""

import re
from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, BOOLEAN, NUMBER, OPERAND, Affected, Call, Runner
from mendloop.workers.runners.manifests import manifest
from mendloop.workers.runners.shell import Word
from mendloop.workers.runners.titles import any_of, files_of, modules_of, title_of

_MODES = (["run"], ["watch"], ["dev"])
_OTHER_COMMANDS = ("bench", "list", "init", "related", "typecheck")
_WITH_VALUE = ("-c", "--config", "--reporter", "--outputFile", "--project", "--environment", "--mode", "--pool")
_REPORTER_WITH_FILE = re.compile(r"""\[\s*["'`](\w+)["'`]\s*,[^\]]*\boutputFile\b""")


def named_by(words: Sequence[str]) -> int:
    return 1 if words[0] == "vitest" and not any(word in _OTHER_COMMANDS for word in words[1:2]) else 0


def drop_shortcuts(call: Call) -> None:
    call.drop("--bail", value=NUMBER)
    call.drop("-u", "--update", value=f"{BOOLEAN}|new|all")
    call.drop("-w", "--watch", "--ui", value=BOOLEAN)
    call.drop("--changed", value=OPERAND)
    if call.values[:1] in _MODES:
        call.arguments[0] = Word.of("run")


def override_settings(call: Call) -> None:
    if call.value(*_output_options(call)) == "{report}" and _free_reporter(call) != "junit":
        write_report(call)
    if call.values[:1] != ["run"] and not call.has("--run"):
        call.add("--run")
    call.add("--bail=0", "--no-update", "--no-changed")
    call.unset_variable("UPDATE_SNAPSHOT")


def select(call: Call, tests: Sequence[Failure]) -> None:
    if call.has("-t", "--testNamePattern"):
        return
    has_paths = call.operands(*_WITH_VALUE) not in ([], ["run"])
    call.drop("--coverage", "--coverage.enabled", value=BOOLEAN)
    call.add("--coverage.enabled=false", "-t", call.as_data(any_of(map(title_of, tests))))
    if not has_paths:
        call.add(*map(call.as_data, files_of(call, tests)))


def select_affected(call: Call, affected: Affected) -> bool:
    if call.operands(*_WITH_VALUE) not in ([], ["run"]) or not (modules := modules_of(call, affected)):
        return False
    call.drop("--coverage", "--coverage.enabled", "--run", value=BOOLEAN)
    options = call.arguments[1:] if call.values[:1] == ["run"] else call.arguments
    call.arguments[:] = [Word.of("related"), *map(call.as_data, modules), *options]
    call.add("--run", "--coverage.enabled=false", "--passWithNoTests")
    return True


def write_report(call: Call) -> None:
    call.drop("--reporter", *_output_options(call), value=ANY)
    if call.values[:1] != ["run"]:
        call.drop("--run")
        call.arguments.insert(0, Word.of("run"))
    if reporter := _free_reporter(call):
        call.add("--reporter=default", f"--reporter={reporter}", Word.raw("--outputFile={report}"))
    else:
        call.add("--reporter=tap-flat", Word.raw("> {report}"))


def _output_options(call: Call) -> list[str]:
    return [word.partition("=")[0] for word in call.values if word.startswith("--outputFile")]


def _free_reporter(call: Call) -> str | None:
    """One that obeys --outputFile. A reporter that the config gives a file of its own does not."""
    chosen = call.value("-c", "--config")
    files = [call.folder / chosen] if chosen else sorted(call.folder.glob("vite*.config.*"))
    taken = _REPORTER_WITH_FILE.findall("".join(map(manifest, files)))
    return next((name for name in ("junit", "json") if name not in taken), None)


VITEST = Runner("Vitest", named_by, drop_shortcuts, override_settings, select, select_affected)
