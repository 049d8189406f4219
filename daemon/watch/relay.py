"""Passing the dev server's output on to our own, byte for byte, while someone reads along."""

import os
import selectors
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress

_CHUNK_BYTES = 1 << 16
_DRAIN_SECONDS = 1.0


class Relay:
    """Give `stdout` and `stderr` to the server, then call `start`.

    Where our output is a terminal, so is the server's. It keeps its colours and does not hold lines back.
    """

    def __init__(self, read_along: Callable[[bytes], None]) -> None:
        self._read_along = read_along
        self._destinations: dict[int, int] = {}  # our own descriptor, by the one that we read
        ours, our_errors = sys.stdout.fileno(), sys.stderr.fileno()
        self.stdout = self._open_channel(ours)
        # Two channels to one place would change the order of the lines.
        self.stderr = self.stdout if os.path.sameopenfile(ours, our_errors) else self._open_channel(our_errors)
        self._thread = threading.Thread(target=self._copy, daemon=True)

    def _open_channel(self, destination: int) -> int:
        if os.isatty(destination):
            source, servers_end = os.openpty()
            modes = termios.tcgetattr(servers_end)
            modes[1] &= ~termios.OPOST  # the real terminal adds the carriage returns
            termios.tcsetattr(servers_end, termios.TCSANOW, modes)
        else:
            source, servers_end = os.pipe()
        self._destinations[source] = destination
        self.follow_window_size()
        return servers_end

    def follow_window_size(self) -> None:
        for source, destination in self._destinations.items():
            with suppress(termios.error):  # a pipe has none
                termios.tcsetwinsize(source, termios.tcgetwinsize(destination))

    def start(self) -> None:
        for servers_end in {self.stdout, self.stderr}:
            os.close(servers_end)
        self._thread.start()

    def _copy(self) -> None:
        with selectors.SelectSelector() as selector:  # macOS cannot poll a terminal in any other way
            for source in self._destinations:
                selector.register(source, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select():
                    if data := _read(key.fd):
                        _write(self._destinations[key.fd], data)
                        self._read_along(data)
                    else:
                        selector.unregister(key.fd)

    def close(self) -> None:
        """Pass on the last words of a server that has ended."""
        self._thread.join(_DRAIN_SECONDS)


def _read(source: int) -> bytes:
    """Empty once the server has ended, which a terminal reports as an error."""
    with suppress(OSError):
        return os.read(source, _CHUNK_BYTES)
    return b""


def _write(destination: int, data: bytes) -> None:
    with suppress(OSError):  # a closed or full terminal must not stop the server
        while data:
            data = data[os.write(destination, data) :]
