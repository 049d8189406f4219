"""git, deaf to the user's configuration, hooks and GIT_* variables."""

import io
import os
import subprocess
from collections.abc import Sequence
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
_GIT = ["git", *(f for key, value in _SETTINGS.items() for f in ("-c", f"{key}={value}"))]


class GitError(InputError):
    """git refused. The message ends with its own words."""


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    environment = {"PATH": os.environ.get("PATH", os.defpath), **_ENVIRONMENT}
    pipe = subprocess.PIPE
    try:
        child = Child([*_GIT, *arguments], cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise GitError(f"snapshots need git, which could not be started in {folder}: {error}") from None
    try:
        output, complaint = child.process.communicate(stdin, _TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {folder} within {_TIMEOUT_SECONDS} seconds") from None
    finally:
        child.end()
    if child.process.returncode:
        raise GitError(f"git failed in {folder}: {complaint.decode(errors='replace').strip()[-500:]}")
    return output


def fields(output: bytes) -> list[str]:
    """The output of a command that was given -z."""
    return os.fsdecode(output).split("\0")[:-1]


def blobs(folder: Path, names: Sequence[str], *options: str) -> list[bytes | None]:
    """The content of each named object, read in one go. None for one that is missing."""
    if not names:
        return []
    output = io.BytesIO(git(folder, *options, "cat-file", "--batch", stdin=os.fsencode("\n".join([*names, ""]))))
    sizes = (header.split()[-1] for header in output)
    return [output.read(int(size) + 1)[:-1] if size.isdigit() else None for size in sizes]
