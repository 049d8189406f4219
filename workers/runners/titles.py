"""From the ids of JavaScript tests to the name patterns and file filters that their runners take."""

import os
import re
from collections.abc import Iterable, Sequence

from mendloop.workers.reports.case import shared_name
from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import Affected, Call

_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|/]")
# Reports join nested titles in their own ways, and Node's escapes some characters twice.
_JOINT = re.compile(r"::|\s[>›]\s|&\w+;")
_MODULE = re.compile(r"(?!\.|.*(config|setup)).*\.([cm]?[jt]sx?|vue|svelte)")


def escaped(text: str) -> str:
    """For a regular expression in JavaScript, Go or Rust. Some of what `re.escape` writes is an error there."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def title_of(test: Failure) -> str:
    """The id without the file or class that leads it."""
    return shared_name(test.id).split("::", 1)[-1]


def any_of(titles: Iterable[str]) -> str:
    """A pattern that matches each of the titles, however the runner joins their parts."""
    return f"(?:{'|'.join(dict.fromkeys(map(_pattern, titles)))})"


def _pattern(title: str) -> str:
    return r"[\s\S]*".join(r"\s+".join(map(escaped, part.split())) for part in _JOINT.split(title))


def files_of(call: Call, tests: Sequence[Failure]) -> list[str]:
    """The tests' files from where the runner starts. Empty unless all are known and lie below there."""
    files = [call.root / (test.test_file or test.id.partition("::")[0]) for test in tests]
    if not all(os.path.isfile(file) and file.is_relative_to(call.folder) for file in files):  # noqa: PTH113
        return []
    return list(dict.fromkeys(f"./{file.relative_to(call.folder)}" for file in files))


def modules_of(call: Call, affected: Affected) -> list[str]:
    """The changed files, for a runner that follows imports. Empty if one may act in another way, as settings do."""
    files = [call.root / path for path in affected.files]
    if all(_MODULE.fullmatch(file.name) and file.is_file() and file.is_relative_to(call.folder) for file in files):
        return [f"./{file.relative_to(call.folder)}" for file in files]
    return []
