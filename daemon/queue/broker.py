"""Redis: the configured one, else a private server on a unix socket."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from redis import AuthenticationError, Redis, RedisError, ResponseError

from mendloop.events.base import InputError
from mendloop.workers.system.locks import try_lock
from mendloop.workers.system.process import Child

NO_SERVER = (
    "No redis-server of version 6.2 or later on PATH, so jobs run in a local pool. "
    "To use RQ workers: apt install redis-server, or brew install redis."
)
_OLDEST_VERSION = (6, 2)  # with an older server, RQ's workers take no jobs and say nothing
_START_SECONDS = 30
_MAX_TEMP_PATH_LENGTH = 60


def server_program() -> str | None:
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        if not _is_too_old(printed.partition(" v=")[2]):
            return program
    return None


def require_usable(url: str) -> None:
    """Raises RedisError if the server does not answer, and InputError if it is too old."""
    with connect(url) as connection:
        connection.ping()
        with suppress(ResponseError):  # a hosted server may keep its version to itself
            if _is_too_old(version := str(connection.info("server").get("redis_version", ""))):
                raise InputError(f"{describe(url)} is version {version}, and mendloop needs 6.2 or later")


def _is_too_old(version: str) -> bool:
    numbers = re.match(r"(\d+)\.(\d+)", version)
    return bool(numbers and (int(numbers[1]), int(numbers[2])) < _OLDEST_VERSION)


def connect(url: str, *, timeout_seconds: float = 2) -> Redis:
    """A client that has not connected yet. An error never repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
            raise ValueError  # a password with / ? or # in it, part of which would be taken for the host
        client = Redis.from_url(url, socket_timeout=timeout_seconds, socket_connect_timeout=2)
        client.connection_pool.make_connection()  # where an unknown option is noticed
    except (ValueError, TypeError, RedisError):
        raise InputError(
            "the Redis URL is not valid; it should look like redis://:password@host:6379/0, "
            "with any of @ / ? # in the password percent-encoded"
        ) from None
    return client


def describe(url: str) -> str:
    """The URL without its credentials."""
    if url.startswith(f"unix://{_runtime_folder()}/"):
        return "a private Redis"
    connect(url)
    parts = urlsplit(url)
    return f"Redis at {parts.netloc.rpartition('@')[2] or parts.path}"


def trouble(url: str, error: RedisError) -> str:
    if isinstance(error, AuthenticationError):
        return f"{describe(url)} refused the password"
    return f"{describe(url)} does not answer ({str(error).rstrip('.')})"


def private_url(root: Path) -> str:
    return f"unix://{_socket(root)}"


def _runtime_folder() -> Path:
    """Short, because a socket's path may have about a hundred bytes."""
    base = tempfile.gettempdir()
    return Path(base if len(base) < _MAX_TEMP_PATH_LENGTH else "/tmp", f"mendloop-{os.getuid()}")


def _socket(root: Path) -> Path:
    folder = _runtime_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise InputError(f"{folder} must be a folder that only you can use; remove it and start again")
    return folder / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.sock"


class PrivateServer:
    """Holds a lock while it lives, since a second server would silently take over the socket."""

    def __init__(self, root: Path) -> None:
        self.url, self._socket = private_url(root), _socket(root)
        self._lock = try_lock(self._socket.with_suffix(".lock"))

    @property
    def is_ours(self) -> bool:
        """False when another process already runs this project's server."""
        return self._lock is not None

    def start(self) -> Child:
        if not (program := server_program()):
            raise InputError(NO_SERVER)
        # The lock is ours, so a server that still listens here has lost both its parent and its watchdog.
        with suppress(RedisError), connect(self.url) as orphan:
            orphan.shutdown(nosave=True)
        self._socket.unlink(missing_ok=True)
        options = ["--port", "0", "--unixsocket", str(self._socket), "--unixsocketperm", "600"]
        child = Child(
            [program, *options, "--save", "", "--appendonly", "no", "--hz", "2"],
            cwd=self._socket.parent,
            env={"LC_ALL": "C", "PATH": os.environ.get("PATH", "")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + _START_SECONDS
        while child.process.poll() is None and time.monotonic() < deadline:
            with suppress(RedisError), connect(self.url) as connection:
                connection.ping()
                return child
            time.sleep(0.005)
        child.end()
        raise InputError(f"{program} did not start; try it by hand, or set MENDLOOP_REDIS_URL")

    def release(self) -> None:
        if self._lock:
            self._socket.unlink(missing_ok=True)
            self._socket.with_suffix(".lock").unlink(missing_ok=True)
            self._lock.close()


@contextmanager
def private_server(root: Path) -> Iterator[str]:
    """The URL of this project's private server, which runs at least until the block ends."""
    server = PrivateServer(root)
    child = None
    try:
        child = server.start() if server.is_ours else None
        yield server.url
    finally:
        if child:
            child.end()
        server.release()
