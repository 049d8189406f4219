"""Varying one example's inputs, all at once and then singly, until the patch shows itself general or special."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mendloop.events.model.experiment import Probe
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.clues import Clue
from mendloop.workers.gate.experiment.example import Edit, Example, Slot
from mendloop.workers.gate.experiment.outcome import Outcome, effect
from mendloop.workers.gate.experiment.variation import Limits, variations
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap, words
from mendloop.workers.reports.model import Failure
from mendloop.workers.system.masking import clean

EFFECTS_NEEDED = 2  # one may be luck, as with a remainder
MISSES_NEEDED = 4
MAX_SINGLES = 4
_SHOWN_CHARS = 160

Verdict = tuple[Literal["general", "special", "unclear"], str]
Reach = Literal["wide", "canned", "narrow", "unknown"]


@dataclass(frozen=True)
class Subject:
    """An example of a failing test, and what in the patch could single it out."""

    command: str
    failure: Failure
    example: Example
    clues: Sequence[Clue]
    cases: Words

    @property
    def suspected(self) -> Words:
        return frozenset().union(*(clue.words for clue in self.clues if clue.weight != "answer"))

    @property
    def resemblance(self) -> int:
        """How many of the example's literals the patch spells out."""
        spelled = frozenset().union(*(clue.words for clue in self.clues))
        own = {*(slot.value for slot in self.example.inputs), *self.example.expected}
        return sum(overlap(spelled, words(value)) for value in own) + bool(self.example.inputs)


def unclear(because: str) -> Verdict:
    return "unclear", f"No experiment could tell whether the patch is a special case: {because}."


class Probing:
    def __init__(self, bench: Bench, subject: Subject) -> None:
        self._bench, self._subject = bench, subject
        self._control = Outcome((), frozenset())
        self.probes: list[Probe] = []
        clues, suspected = subject.clues, subject.suspected
        answers = [clue.words for clue in clues if clue.weight == "answer"]
        bounds = [float(word) for clue in clues if clue.is_bound for word in clue.words] or [0]
        self._limits = Limits(
            kept=frozenset(word for word in subject.cases if not overlap(suspected, frozenset({word}))),
            avoided=frozenset(filter(is_figure, suspected)),
            span=(min(bounds), max(bounds)),
            resize=any(clue.is_size for clue in clues),
        )
        expected = subject.example.expected
        self._inputs = [
            slot
            for slot in subject.example.inputs
            if not (slot.value in expected and answers and not overlap(suspected, words(slot.value)))
            and words(slot.value) - self._limits.kept
        ]

    def verdict(self) -> Verdict | None:
        """None if the example does not fail on the base: it is the wrong row of its table."""
        if self._inputs or self._subject.example.isolation:
            self._control = self._run((), patched=False)
            if self._control.ran and not self._control.lines:
                return None
        if not self._inputs:
            return unclear("its test has no literals to vary")
        if not self._control.ran or self._bench.is_spent:
            return unclear("its test could not be run by itself in time")
        if self._control.hides_values and self._subject.example.expected:
            return unclear("the failure does not show the actual value")
        if self._run((), patched=False) != self._control:
            return unclear("the failure's message differs from run to run")
        return self._judge()

    def _judge(self) -> Verdict:
        together = self._reach(self._inputs, self._subject.example.list_ends)
        if together == "canned":
            return "special", "It gives the test's answer for other inputs too, where the base's answer moves."
        if together == "wide":
            return "general", "It also changes the outcome for other inputs."
        if all(clue.is_listed for clue in self._subject.clues):
            return "general", "It adds one case to others of its kind, and answers for no other."
        if together == "narrow":
            return "special", "It changes nothing for other inputs of the same shape."
        # Some input has a form that other values break, so each is tried by itself.
        groups = self._groups()
        singly: list[Reach] = []
        for slots in groups[:MAX_SINGLES] if len(groups) > 1 else ():
            singly.append(self._reach(slots, ()))
            if singly[-1] == "narrow":
                return "special", f"It changes nothing once the test's {_shown(slots[0].where.text)} is another value."
        if len(singly) == len(groups) and set(singly) == {"wide"} and not self._limits.resize:
            return "general", "It also changes the outcome when any one input is another."
        return unclear("it ran out of time" if self._bench.is_spent else "other inputs fail before they reach it")

    def _groups(self) -> list[list[Slot]]:
        """Equal literals together, and first those that the patch repeats."""
        groups: dict[object, list[Slot]] = {}
        for slot in sorted(self._inputs, key=lambda slot: not overlap(self._subject.suspected, words(slot.value))):
            groups.setdefault(slot.value, []).append(slot)
        return list(groups.values())

    def _reach(self, slots: Sequence[Slot], list_ends: Sequence[Slot]) -> Reach:
        seen = []
        for variation in variations(slots, list_ends, self._limits):
            if self._bench.is_spent:
                return "unknown"
            seen.append(self._probe(variation).effect)
            effects = seen.count("changed") + seen.count("same_answer")
            if effects == EFFECTS_NEEDED:
                spells_answer = any(clue.weight == "answer" for clue in self._subject.clues)
                is_canned = spells_answer and "changed" not in seen and len(slots) == len(self._inputs)
                return "canned" if is_canned else "wide"
            if not effects and MISSES_NEEDED in (seen.count("none"), seen.count("invalid")):
                break
        return "narrow" if seen.count("none") >= EFFECTS_NEEDED else "unknown"

    def _probe(self, variation: Sequence[tuple[Slot, Edit]]) -> Probe:
        edits = [edit for _, edit in variation]
        candidate = self._run(edits, patched=True)
        base = self._run(edits, patched=False) if candidate.ran else candidate
        inputs = {_shown(slot.where.text): _shown(edit.text) for slot, edit in variation if slot.value is not None}
        if any(slot.value is None for slot, _ in variation):
            inputs["the test's list"] = "a longer one"
        found = effect(self._control, base, candidate)
        probe = Probe(inputs=inputs, base=_shown(str(base)), candidate=_shown(str(candidate)), effect=found)
        self.probes.append(probe)
        return probe

    def _run(self, edits: Sequence[Edit], *, patched: bool) -> Outcome:
        subject, example = self._subject, self._subject.example
        # A row's id may be made from its inputs. Only parameters in brackets are known to be no part of a test's name.
        only = [] if example.isolation and not subject.failure.id.endswith("]") else [subject.failure]
        edits = [*example.isolation, *edits]
        tests = {edit.path for edit in edits} | {slot.where.path for slot in example.inputs}
        return self._bench.run(subject.command, only, edits, tests, patched=patched)


def _shown(text: str) -> str:
    text = clean(" ".join(text.split()))
    return text if len(text) <= _SHOWN_CHARS else f"{text[: _SHOWN_CHARS - 1]}…"
