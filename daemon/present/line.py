"""An event in words."""

from typing import Literal, NamedTuple

Tone = Literal["good", "bad", "ask", "work", "note", "quiet"]


class Line(NamedTuple):
    tone: Tone  # "quiet" lines are left out of the running commentary
    subject: str  # a bug, a phase or a word
    text: str
