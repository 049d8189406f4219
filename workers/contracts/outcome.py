"""What one recorded call shows: how it departs from what is due, and which parts it put to the test."""

from dataclasses import dataclass, field
from typing import Literal

from mendloop.workers.triage.project.files import Quote

Place = tuple[str, ...]
"""A part of an operation, from the outside in: a status, an object of the body, a field. Empty for the route itself."""


@dataclass(frozen=True)
class Departure:
    kind: Literal["server_error", "status", "answer", "request"]
    place: Place  # it is gone when a later call reaches the place around this one, and does not depart here
    description: str  # completes a sentence that starts with the route
    rules: tuple[Quote, ...]
    cause: str = ""  # set if other operations can depart for the same cause
    error_type: str = ""
    stack: str = ""


@dataclass
class Outcome:
    departures: list[Departure] = field(default_factory=list)
    reached: set[Place] = field(default_factory=set)
