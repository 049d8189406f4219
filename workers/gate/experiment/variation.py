"""Other inputs of the same shape: letters for letters, digits for digits, and all else as it was."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import geometric_mean

from mendloop.workers.gate.experiment.example import Edit, Slot
from mendloop.workers.gate.experiment.words import Words, words

# Up and down by turns, since a guard or a cap has its effect on one side. The last two are for narrow domains.
FACTORS = (1.6, 0.6, 3.1, 0.3, 9.0, 0.1, 1.1, 0.9)
FAR_TURNS = 6  # all but those two
_MUTANT_FACTORS = (7.3, 0.13)
_JITTER = (0.97, 1.03)  # so that a round number does not give another
_MAX_SCALED_DIGITS = 15  # as many as a float holds exactly
# Numbers above the example's middle one grow a little more, and those below it a little less. So their order stays, and
# their ratios and sums do not.
_BEND_EXPONENT = 0.25
_MAX_BEND = 1.3
_PIECE = re.compile(r"\\(?:x\w\w|u\{\w+\}|u\w{4}|.)|[0-9]+|(?<![0-9])[a-zA-Z]+|[a-zA-Z]{3,}")
_NUMBER = re.compile(r"(-?)(0[xX][0-9a-fA-F_]+|0[bBoO][0-7_]+|[0-9][0-9_]*(?:\.[0-9]+)?)(.*)")
_LETTER_KINDS = ("aeiou", "bcdf", "ghjklmnpqrstvwxyz")  # so that vowels stay vowels, and most of hex stays hex


@dataclass(frozen=True)
class Limits:
    kept: Words = frozenset()  # words that stay as they are
    kept_letters: str = ""
    avoided: Words = frozenset()  # figures that the patch mentions
    span: tuple[float, float] = (0, 0)  # of the patch's bounds
    resize: bool = False  # lists and texts get longer too


def variations(slots: Sequence[Slot], list_ends: Sequence[Slot], limits: Limits) -> Iterator[list[tuple[Slot, Edit]]]:
    """The same slots always give the same variations. Equal literals stay equal, and numbers keep their order."""
    middle = _middle(slots)
    seen: list[list[tuple[Slot, Edit]]] = [[]]
    for turn, factor in enumerate(FACTORS):
        varier = _Varier(turn, factor, limits, middle)
        found = [(slot, replace(slot.where, text=varier.literal(slot))) for slot in slots]
        found = [(slot, edit) for slot, edit in found if edit != slot.where]
        if limits.resize:
            found += [(end, replace(end.where, text=f", {end.where.text}" * _extra_items(turn))) for end in list_ends]
        if found not in seen:
            seen.append(found)
            yield found


def _middle(slots: Sequence[Slot]) -> float | None:
    sizes = {abs(slot.value) for slot in slots if isinstance(slot.value, int | float) and slot.value}
    with suppress(OverflowError):
        return geometric_mean(sizes) if len(sizes) > 1 else None
    return None


def far_values(slots: Sequence[Slot]) -> Iterator[list[Edit]]:
    """Much larger, and then much smaller."""
    for turn, factor in enumerate(_MUTANT_FACTORS):
        varier = _Varier(turn, factor, Limits())
        yield [replace(slot.where, text=varier.literal(slot)) for slot in slots]


def applied(source: bytes, edits: Collection[Edit]) -> bytes:
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end), reverse=True):
        source = source[: edit.start] + edit.text.encode() + source[edit.end :]
    return source


def _extra_items(turn: int) -> int:
    """How much longer a list or a text gets: by one, two and three in turn."""
    return 1 + turn % 3


class _Varier:
    def __init__(self, turn: int, factor: float, limits: Limits, middle: float | None = None) -> None:
        chance = random.Random(turn)
        self._turn, self._limits, self._middle = turn, limits, middle
        self._factor = factor * chance.uniform(*_JITTER)
        cipher: dict[str, str] = {}
        for kind in _LETTER_KINDS:
            free = [letter for letter in kind if letter not in limits.kept_letters]
            order = chance.sample(free, len(free))
            cipher |= dict(zip(order, order[1:] + order[:1], strict=True))
        self._cipher = str.maketrans(cipher | {old.upper(): new.upper() for old, new in cipher.items()})

    def literal(self, slot: Slot) -> str:
        text = slot.where.text
        if not isinstance(slot.value, str):
            with suppress(OverflowError, ValueError):  # a number with too many digits to be scaled stays as it is
                return self._number(text)
            return text
        varied = _PIECE.sub(self._piece, text)
        pieces = (found for found in _PIECE.finditer(varied) if found[0] != text[found.start() : found.end()])
        if not self._limits.resize or not (last := next(reversed(list(pieces)), None)):
            return varied
        # A sentence or a row gets more items, and anything else a longer word.
        glue = next((mark for mark in ",;|/-." if text.count(mark) > 2), " " if " " in text.strip() else "")
        more = last[0][-1] if last[0].isdecimal() and not glue else glue + last[0]
        return varied[: last.end()] + more * _extra_items(self._turn) + varied[last.end() :]

    def _piece(self, found: re.Match[str]) -> str:
        piece = found[0]
        if piece.startswith("\\") or words(piece) <= self._limits.kept:
            return piece
        if not piece.isdecimal():
            return piece.translate(self._cipher)
        return str(self._scaled(int(piece[-_MAX_SCALED_DIGITS:]), 0)).zfill(len(piece))[-len(piece) :]

    def _number(self, text: str) -> str:
        if not (found := _NUMBER.fullmatch(text)) or words(found[2]) <= self._limits.kept:
            return text
        sign, digits, suffix = found[1], found[2].replace("_", ""), found[3]
        if digits[:2].lower() in ("0x", "0b", "0o"):
            return f"{sign}{self._scaled(int(digits, 0), 0):#x}{suffix}"
        whole, point, fraction = digits.partition(".")
        scaled = str(self._scaled(int(whole + fraction), len(fraction))).zfill(len(fraction) + 1)
        cut = len(scaled) - len(fraction)
        return f"{sign}{scaled[:cut]}{point}{scaled[cut:]}{suffix}"

    def _scaled(self, units: int, decimals: int) -> int:
        """Clear of the patch's own figures and ranges. Where there is no room below, the number stays."""
        step, scale = (1 if self._factor > 1 else -1), 10**decimals
        low, high = (round(end * scale) for end in self._limits.span)
        bend = 1.0
        if self._middle and self._turn < FAR_TURNS:
            bend = min(max((units / scale / self._middle) ** _BEND_EXPONENT, 1 / _MAX_BEND), _MAX_BEND)
        new = round(units * self._factor * bend)
        if low <= units <= high and low <= new <= high:
            new = high + 1 + self._turn if step > 0 else low - 1 - self._turn
        while new == units or (new > 0 and words(new / scale) <= self._limits.avoided):
            new += step
        return new if units and new > 0 else units
