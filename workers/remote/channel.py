"""What a job needs of the queue to reach another host."""

from collections.abc import Callable
from typing import Protocol


class HostError(Exception):
    """The other side is lost, or cannot do the work. The message says which."""


class Channel(Protocol):
    """Messages arrive once and in order, or else HostError is raised."""

    def send(self, data: bytes) -> None: ...
    def receive(self) -> bytes: ...
    def is_lost(self) -> bool: ...
    def close(self) -> None: ...


Offer = Callable[[str, Callable[[], bool]], Channel | None]
"""Offers a job to the workers for a project's name, for a moment. The second argument says if it is cancelled."""
