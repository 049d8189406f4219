"""A verdict before the self-check."""

from dataclasses import dataclass

from mendloop.events.model.verdict import Call, Verdict


@dataclass(frozen=True)
class Draft:
    verdict: Verdict
    signals: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
