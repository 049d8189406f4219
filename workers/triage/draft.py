"""A verdict before the self-check."""

from dataclasses import dataclass

from mendloop.events.model.verdict import Call, Verdict

BROKEN_FILE_PENALTY = 0.15  # taken off the confidence when a design, contract, trace or log could not be read


@dataclass(frozen=True)
class Draft:
    verdict: Verdict
    signals: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
