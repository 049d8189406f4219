"""What every line of the log has."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, Field

from mendloop.events.base import Frozen

FORMAT_VERSION = 2
EPOCH = datetime.fromtimestamp(0, UTC)


class Envelope(Frozen):
    seq: int = 0
    at: AwareDatetime = EPOCH
    type: str
    v: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION, description="The format version")
    prev: str = Field(default="", description="SHA-256 of the line before, without its newline")


class Fact(Envelope):
    """Something observed. Facts are the only input to the rules."""


class Decision(Envelope):
    """What a rule derived from the facts. It carries the time of the fact before it."""

    rule: str = ""
    because: tuple[int, ...] = ()
