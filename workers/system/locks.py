"""File locks. The kernel frees one when its holder dies, which is how we tell a live process from a dead one."""

import fcntl
from pathlib import Path
from typing import IO


def try_lock(path: Path, *, shared: bool = False) -> IO[bytes] | None:
    """The lock, held until the file is closed; None if someone else has it."""
    file = path.open("a+b")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def lock(path: Path) -> IO[bytes]:
    """The lock, once it is free."""
    file = path.open("a+b")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    if probe := try_lock(path, shared=True):
        probe.close()
    return probe is None
