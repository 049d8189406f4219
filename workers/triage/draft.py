"""A verdict before the self-check."""

from dataclasses import dataclass

from mendloop.events.verdict import Call, Verdict


@dataclass(frozen=True)
class Draft:
    verdict: Verdict
    signals: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
