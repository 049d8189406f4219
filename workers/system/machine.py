"""What differs between Linux and macOS."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def sync_to_disk(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. Some file systems there offer no more than that."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def has_no_writer(path: Path) -> bool:
    """Linux grants a read lease only on a file that nobody has open for writing. False where that cannot be told."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    with suppress(OSError), path.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a writer that comes now would end this process by SIGIO
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        return True
    return False


def host_identity() -> tuple[str, int] | str:
    """Hosts may share a name, and a laptop's changes with its network, so the name is only the last resort."""
    if _BOOT_ID.exists():
        return _BOOT_ID.read_text(), Path("/proc/self/ns/net").stat().st_ino
    if sysctl := shutil.which("sysctl") or shutil.which("/usr/sbin/sysctl"):
        answer = subprocess.run([sysctl, "-n", "kern.bootsessionuuid"], capture_output=True, text=True, check=False)
        if session := answer.stdout.strip():
            return session
    return socket.gethostname()


def ignores_case(existing: Path) -> bool:
    """Whether the file system finds this file or folder under another case too."""
    with suppress(OSError):
        return existing.samefile(existing.with_name(existing.name.swapcase()))
    return False
