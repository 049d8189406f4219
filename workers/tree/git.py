"""Running git. Except in `users_git`, it ignores the user's configuration, hooks and GIT_* variables."""

import io
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from mendloop.events.base import InputError
from mendloop.workers.system.process import Child

_TIMEOUT_SECONDS = 600
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "core.quotePath": "false",
    "safe.directory": "*",
}
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` would write the user's index
    "LC_ALL": "C",
}
# git sets these for its hooks. Inherited, they would aim a command at another repository than the one it runs in.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_GIT = ["git", *(word for key, value in _SETTINGS.items() for word in ("-c", f"{key}={value}"))]


class GitError(InputError):
    """git refused. The message ends with its own words."""


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, may_fail: bool = False
) -> bytes:
    """With `may_fail`, exit code 1 is an answer, as git gives it for "none" or "no"."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), **_ENVIRONMENT, **(env or {})}
    return _run([*_GIT, *arguments], folder, environment, stdin, may_fail)


def users_git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, may_fail: bool = False
) -> bytes:
    """git as the person has set it up, for what must agree with their own commands."""
    own = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    return _run(["git", *arguments], folder, {**own, **(env or {})}, stdin, may_fail)


def _run(command: list[str], folder: Path, environment: Mapping[str, str], stdin: bytes, may_fail: bool) -> bytes:
    pipe = subprocess.PIPE
    try:
        child = Child(command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise GitError(f"snapshots need git, which could not be started in {folder}: {error}") from None
    try:
        output, complaint = child.process.communicate(stdin, _TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {folder} within {_TIMEOUT_SECONDS} seconds") from None
    finally:
        child.end()
    if child.process.returncode not in ((0, 1) if may_fail else (0,)):
        raise GitError(f"git failed in {folder}: {complaint.decode(errors='replace').strip()[-500:]}")
    return output


def fields(output: bytes) -> list[str]:
    """The output of a command that was given -z."""
    return os.fsdecode(output).split("\0")[:-1]


def quoted(path: str | bytes) -> bytes:
    """A path as `git fast-import` takes it."""
    return b'"%b"' % re.sub(rb'["\\\n]', lambda special: b"\\%03o" % special[0][0], os.fsencode(path))


def blobs(folder: Path, names: Sequence[str], *options: str) -> list[bytes | None]:
    """The content of each named object, read in one go. None for one that is missing."""
    if not names:
        return []
    output = io.BytesIO(git(folder, *options, "cat-file", "--batch", stdin=os.fsencode("\n".join([*names, ""]))))
    sizes = (header.split()[-1] for header in output)
    return [output.read(int(size) + 1)[:-1] if size.isdigit() else None for size in sizes]
