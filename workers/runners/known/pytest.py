"""pytest."""

import configparser
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, Affected, Call, Runner, named
from mendloop.workers.runners.manifests import manifest, table
from mendloop.workers.runners.shell import Word

_VARIABLE = "PYTEST_ADDOPTS"
# No later option undoes these, so they are taken out wherever they are set.
_LAST_FAILED = ("--lf", "--last-failed", "--testmon", "--testmon-forceselect", "--picked", "--looponfail")
_STEPWISE = ("--sw", "--stepwise", "--sw-skip", "--stepwise-skip", "--sw-reset", "--stepwise-reset")
_SNAPSHOTS = ("--snapshot-update", "--force-regen", "--regen-all", "--update-goldens")
_WITH_VALUE = ("-p", "-m", "-k", "-n", "-o", "-W", "--tb", "--junitxml", "--junit-xml", "--maxfail", "--timeout")
_INI_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_CONFIG_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_MAX_LEFT_OUT = 2_000
_KEYWORD = re.compile(r"[\w.-]+")


def drop_shortcuts(call: Call) -> None:
    call.drop(*_LAST_FAILED, *_STEPWISE, *_SNAPSHOTS, "--pdb")
    call.drop("--inline-snapshot", value=ANY)


def override_settings(call: Call) -> None:
    configured, inherited = _configured(call), _options(call, call.environment.get(_VARIABLE, ""))
    if _lost_shortcuts(configured):
        call.add("-o", f"addopts={shlex.join(configured.values)}")
    if _lost_shortcuts(inherited):
        call.set_variable(_VARIABLE, shlex.join(inherited.values))
    call.add("--maxfail=0", "--continue-on-collection-errors")


def _lost_shortcuts(options: Call) -> bool:
    """Take the shortcuts out of these options, and return whether there were any."""
    before = options.values
    drop_shortcuts(options)
    return options.values != before


def select(call: Call, tests: Sequence[Failure]) -> None:
    """By keyword, which keeps within the command's own paths and marks. A function runs with all its parameters."""
    functions = [test.id.partition("[")[0].rpartition("::")[2] for test in tests]
    if not all(_KEYWORD.fullmatch(name) and name not in ("and", "or", "not") for name in functions):
        return
    in_force = _in_force(call)
    if call.has("-k") and not all(word.is_literal for word in call.arguments):
        return
    wanted = " or ".join(dict.fromkeys(functions))
    if theirs := in_force.value("-k"):
        wanted = f"({theirs}) and ({wanted})"
    call.add("-k", call.as_data(wanted))
    if in_force.has("--cov"):
        call.add("--no-cov")  # a few tests cannot reach a coverage floor
    if not (in_force.operands(*_WITH_VALUE) or in_force.has("--ignore", "--ignore-glob", "--pyargs")):
        call.add(*(call.as_data(f"./{file.relative_to(call.folder)}") for file in _files(call, tests)))


def select_affected(call: Call, affected: Affected) -> bool:
    """By leaving the others out, which keeps within the command's own paths."""
    kept = {folder for test in affected.python_tests for folder in (PurePosixPath(test), *PurePosixPath(test).parents)}
    others = (PurePosixPath(test) for test in affected.all_python_tests if test not in affected.python_tests)
    left_out = sorted({next(path for path in (*reversed(test.parents), test) if path not in kept) for test in others})
    if not affected.python_tests or len(left_out) > _MAX_LEFT_OUT:
        return False
    call.add(*(call.as_data(f"--ignore={call.root / path}") for path in left_out))
    if _in_force(call).has("--cov"):
        call.add("--no-cov")
    return True


def _in_force(call: Call) -> Call:
    """With the options that it gets from its config and the environment."""
    inherited = _options(call, call.environment.get(_VARIABLE, ""))
    return replace(call, arguments=[*_configured(call).arguments, *inherited.arguments, *call.arguments])


def _files(call: Call, tests: Sequence[Failure]) -> list[Path]:
    """The tests' files, which spares collecting the others. Empty unless the command would collect each of them."""
    places = [call.folder / path for path in _words(_settings(call).get("testpaths", "."))]
    files = []
    for test in tests:
        owner = test.id.partition("::")[0]
        parts = owner.split(".")
        modules = (f"{'/'.join(parts[:length])}.py" for length in range(len(parts), 0, -1))
        found = (Path(os.path.normpath(call.folder / name)) for name in (owner, *modules))
        file = next((path for path in found if os.path.isfile(path)), None)  # noqa: PTH113 - no error for a long name
        if not file or not file.is_relative_to(call.folder) or not any(map(file.is_relative_to, places)):
            return []
        files.append(file)
    return list(dict.fromkeys(files))


def _configured(call: Call) -> Call:
    """The addopts in force."""
    overrides = [
        word.partition("addopts=")[2] for word in call.values if re.match(r"(-o|--override-ini=)?addopts=", word)
    ]
    return _options(call, overrides[-1] if overrides else _settings(call).get("addopts", ""))


def _options(call: Call, setting: object) -> Call:
    return replace(call, arguments=[Word.of(word) for word in _words(setting)])


def _words(setting: object) -> list[str]:
    with suppress(ValueError):
        return [str(word) for word in setting] if isinstance(setting, list) else shlex.split(str(setting))
    return []


def _settings(call: Call) -> dict[str, Any]:
    """As pytest finds them: in the file that it is given, or else upwards from the paths that it is given."""
    if chosen := call.value("-c", "--config-file"):
        return _settings_in(call.folder / chosen) or {}
    named_paths = (os.path.normpath(call.folder / word.partition("::")[0]) for word in call.operands(*_WITH_VALUE))
    start = Path(os.path.commonpath(list(filter(os.path.exists, named_paths)) or [str(call.folder)]))
    found = (_settings_in(folder / name) for folder in (start, *start.parents) for name in _CONFIG_FILES)
    return next((settings for settings in found if settings is not None), {})


def _settings_in(file: Path) -> dict[str, Any] | None:
    if file.name == "pyproject.toml":
        return table(file, "tool", "pytest", "ini_options") or table(file, "tool", "pytest")
    if file.suffix == ".toml":
        return table(file, "pytest")
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, KeyError):
        parser.read_string(manifest(file))
        return dict(parser[_INI_SECTIONS.get(file.name, "pytest")])
    return {} if file.name == "pytest.ini" and file.is_file() else None


PYTEST = Runner("pytest", named("pytest", "py.test"), drop_shortcuts, override_settings, select, select_affected)
