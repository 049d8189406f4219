"""Child processes that cannot outlive us, even after `kill -9`.

Each child leads its own process group, and has a watchdog: a shell that reads a pipe which only we hold.
When the pipe closes without our word, the watchdog kills the group and whatever has left it.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

MAX_OUTPUT_BYTES = 200_000_000
_POLL_SECONDS = 0.05
_MARK = "MENDLOOP_CHILD_"
_WATCHDOG = """read -r group; read -r word; [ "$word" = done ] && exit
kill -s STOP -- "-$group"; "$@" "$group"; kill -s KILL -- "-$group"
"""
_shared_locks: ContextVar[tuple[int, ...]] = ContextVar("shared_locks", default=())
Stream = IO[bytes] | int | None


def python_module(name: str) -> list[str]:
    """Our own interpreter, kept by -P from importing a project's files in place of libraries."""
    return [sys.executable, "-P", "-m", name]


def ordinary_environment() -> dict[str, str]:
    """Ours, without the queue's URL, which may hold a password."""
    return {name: value for name, value in os.environ.items() if name != "MENDLOOP_REDIS_URL"}


@contextmanager
def holding(lock: IO[bytes]) -> Iterator[None]:
    """If we die in this block, the lock stays held until the children that were started in it are dead too."""
    token = _shared_locks.set((*_shared_locks.get(), lock.fileno()))
    try:
        with lock:
            yield
    finally:
        _shared_locks.reset(token)


class Child:
    def __init__(
        self,
        command: str | Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
    ) -> None:
        """Start `command`, through the shell if it is a string. `env` replaces the environment."""
        self._mark = mark = f"{_MARK}{uuid.uuid4().hex}"
        marks = dict.fromkeys([mark, *(name for name in os.environ if name.startswith(_MARK))], "1")
        self._watchdog, self._ended = self._start_watchdog(), False
        try:
            self.process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=cwd,
                env={**(ordinary_environment() if env is None else env), **marks},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except (OSError, ValueError):
            self._watchdog.communicate(b"\ndone\n")
            raise
        self._brief_watchdog()

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [
                "/bin/sh",
                "-c",
                _WATCHDOG,
                "mendloop-watchdog",
                *python_module("mendloop.workers.system.reaper"),
                self._mark,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=_shared_locks.get(),
            bufsize=0,
        )

    def _brief_watchdog(self) -> None:
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(b"%d\n" % self.process.pid)

    def guard(self) -> None:
        """Replace a watchdog that has itself been killed."""
        if self._watchdog.poll() is not None:
            self._watchdog.communicate()
            self._watchdog = self._start_watchdog()
            self._brief_watchdog()

    def _signal(self, number: int) -> bool:
        """Whether anything of the group is left."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)
            return True
        return False

    def end(self, grace_seconds: float = 0) -> None:
        """End the group. A child that finished by itself keeps what it detached on purpose, such as a build daemon."""
        if self._ended:
            return
        if grace_seconds and self._signal(signal.SIGTERM):
            # The leader may be only a shell, which dies at once while the real program is still tidying up.
            deadline = time.monotonic() + grace_seconds
            while (self.process.poll() is None or self._signal(0)) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS / 5)
        if self.process.poll() is None:
            from mendloop.workers.system.reaper import reap  # slow to import, and seldom needed

            reap(self._mark, self.process.pid)
        self._signal(signal.SIGKILL)
        self._watchdog.communicate(b"done\n")
        self.process.wait()
        self._ended = True


@dataclass(frozen=True)
class Exit:
    code: int
    stopped: Literal["timeout", "cancelled", "output"] | None = None


def run(
    command: str | Sequence[str],
    *,
    cwd: Path,
    stdout: Path,
    stderr: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout_seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
) -> Exit:
    """Run a command to its end with its output in files. Without `stderr`, both streams go to `stdout`."""
    with tempfile.TemporaryFile() as given, stdout.open("ab") as out, (stderr or stdout).open("ab") as err:
        given.write(stdin)
        given.seek(0)
        child = Child(command, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err)
        # Time is counted in polls of bounded length, so a laptop's sleep is not held against the command.
        spent, last = 0.0, time.monotonic()
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return Exit(child.process.wait(_POLL_SECONDS))
                child.guard()
                now = time.monotonic()
                spent, last = spent + min(now - last, 1), now
                if cancelled():
                    return Exit(-signal.SIGKILL, "cancelled")
                if spent > timeout_seconds:
                    return Exit(-signal.SIGKILL, "timeout")
                if max(os.fstat(file.fileno()).st_size for file in (out, err)) > MAX_OUTPUT_BYTES:
                    return Exit(-signal.SIGKILL, "output")
        finally:
            child.end()


def tail(path: Path, limit_bytes: int) -> bytes:
    """The end of a command's output, from the start of a line where there is one."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.seek(max(0, os.fstat(file.fileno()).st_size - limit_bytes))
        data = file.read(limit_bytes)
    if not start:
        return data
    return data.partition(b"\n")[2] or data
