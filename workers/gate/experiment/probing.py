"""The experiment on one example: which of the patch's constants it depends on, and how far the patch reaches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from mendloop.events.model.experiment import Probe
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.clues import Analysis, Clue, Kind
from mendloop.workers.gate.experiment.example import Edit, Example, Slot
from mendloop.workers.gate.experiment.mutation import mutants
from mendloop.workers.gate.experiment.outcome import Outcome, effect
from mendloop.workers.gate.experiment.variation import FAR_TURNS, Limits, variations
from mendloop.workers.gate.experiment.words import Words, is_figure, overlap, words
from mendloop.workers.gate.tricks.scan import Patch
from mendloop.workers.reports.model import Failure
from mendloop.workers.system.masking import clean

EFFECTS_NEEDED = 2  # one may be luck, as with a remainder
MISSES_NEEDED = 4  # variations without any effect, after which no more are tried
MAX_SINGLES = 3  # inputs that are varied one at a time
_SHOWN_CHARS = 160
_MAX_FORMAT_FIGURE = 3  # so few parts or characters are more often a format than an example

Reach = Literal["wide", "fixed", "narrow", "unknown"]
"""
wide     the patch changes the outcome for other inputs too
fixed    it does, but the test then passes whatever its inputs
narrow   it changes nothing for other inputs
unknown  too few of the other inputs gave runs that could be compared
"""


@dataclass(frozen=True)
class Verdict:
    kind: Literal["general", "special", "unclear"]
    why: str


@dataclass(frozen=True)
class Subject:
    """An example of a failing test, and what in the patch could tie the patch to it."""

    command: str
    failure: Failure
    example: Example
    clues: Sequence[Clue]
    analysis: Analysis

    @property
    def resemblance(self) -> int:
        """How many of the example's literals the patch spells out, and one more if it has inputs to vary."""
        own = {*(slot.value for slot in self.example.inputs), *self.example.expected}
        repeated = [value for value in own if overlap(_words_of(self.clues), words(value))]
        return len(repeated) + 1 if self.example.inputs else len(repeated)


def unclear(because: str) -> Verdict:
    return Verdict("unclear", f"No experiment could tell whether the patch is a special case: {because}.")


class Probing:
    """After `verdict`, `needed` has the clues that the test depends on, and `probes` the inputs that were tried."""

    def __init__(self, bench: Bench, patch: Patch, subject: Subject) -> None:
        self._bench, self._patch, self._subject = bench, patch, subject
        self._mutated: dict[Kind, Outcome | None] = {}
        self.needed: list[Clue] = []
        self.probes: list[Probe] = []

    def verdict(self) -> Verdict | None:
        """None if the example does not fail on the base: it is the wrong row of its table."""
        if not self._control.ran:
            return unclear("its test could not be run by itself")
        if not self._control.lines:
            return None
        self.needed = [clue for clue in self._subject.clues if self._is_needed(clue.kind)]
        if not self.needed:
            return Verdict("general", "The test also passes with other values in place of the patch's constants.")
        if self._bench.is_spent:
            return unclear("it ran out of time")
        reach, varied = self._explore()
        if why := self._objection(reach, varied):
            return Verdict("special", why)
        if reach == "unknown":
            return unclear(self._obstacle())
        if reach == "narrow":
            return Verdict("general", "It is narrow, but selects its inputs by nothing that is unexplained.")
        return Verdict("general", "It also changes the outcome for other inputs.")

    def _objection(self, reach: Reach, varied: str) -> str:
        analysis, selectors = self._subject.analysis, self._needed("selector")
        if reach == "narrow" and (selectors or self._needed("answer") or self._has_hidden_selector()):
            return f"It changes nothing {varied}."
        if reach == "fixed" and (self._needed("answer") or (self._needed("other") and analysis.hides_answer())):
            return "It gives the test's answer for other inputs too."
        if self._needs_an_exact_value():
            return "The test passes only while the patch has this very value, which nothing explains."
        if self._needed("correction"):
            return "It shifts the result by just the amount that the test was off, and nothing states that amount."
        if self._needed("threshold") and reach != "unknown":
            return "It takes effect from just beside the test's input, and nothing states that threshold."
        is_particular = any(not is_figure(word) or float(word) > _MAX_FORMAT_FIGURE for word in _words_of(selectors))
        if reach == "unknown" and is_particular and self._mutated["selector"] and not self._bench.is_spent:
            return f"The test passes only with these very constants, which nothing explains, and {self._obstacle()}."
        return ""

    def _needs_an_exact_value(self) -> bool:
        """Other inputs cannot clear this: they may have kept the very count, position or word that is looked for."""
        return any(clue.is_exact and self._mutated[clue.kind] for clue in self.needed)

    def _has_hidden_selector(self) -> bool:
        """A narrow patch has an equality, repeats an input, or with other constants might as well not be there."""
        if self._subject.analysis.explains_narrowness():
            return False
        if others := self._needed("other"):
            repeats_input = overlap(_words_of(others), self._subject.example.input_words)
            if repeats_input or self._mutated["other"] in (None, self._control):
                return True
        return bool(self._needed("equality"))

    def _obstacle(self) -> str:
        if not self._inputs:
            return "its test has no literals to vary"
        return self._why_incomparable or (
            "it ran out of time" if self._bench.is_spent else "other inputs do not reach it"
        )

    def _needed(self, kind: Kind) -> list[Clue]:
        return [clue for clue in self.needed if clue.kind == kind]

    def _is_needed(self, kind: Kind) -> bool:
        """Whether the test fails with other values for these constants. It is assumed where that cannot be tried."""
        if kind not in self._mutated:
            self._mutated[kind] = None
            for mutant in mutants(self._patch, [clue for clue in self._subject.clues if clue.kind == kind]):
                outcome = self._run((), patched=True, mutant=mutant)
                self._mutated[kind] = outcome if outcome.ran else None
                if outcome.lines or not outcome.ran:
                    break
        mutated = self._mutated[kind]
        return not mutated or bool(mutated.lines)

    @cached_property
    def _control(self) -> Outcome:
        """How the test ends on the base, with its own inputs."""
        return self._run((), patched=False)

    @cached_property
    def _why_incomparable(self) -> str:
        """Why two failures of this test cannot be compared, if they cannot. A run that passes still counts."""
        if self._control.hides_values and self._subject.example.expected:
            return "the failure does not show the actual value"
        failure = self._subject.failure
        reported = Outcome.of([failure], failure.output, lambda *_: None)
        if reported.lines != self._control.lines and self._run((), patched=False) != self._control:
            return "the failure's message differs from run to run"
        return ""

    @cached_property
    def _limits(self) -> Limits:
        analysis, suspected = self._subject.analysis, _words_of(self._needed("selector"))
        bounds = [figure for clue in self._needed("selector") if clue.is_bound for figure in _finite_figures(clue)] or [
            0
        ]
        return Limits(
            kept=frozenset(word for word in analysis.case_words() if not overlap(suspected, frozenset({word}))),
            kept_letters=analysis.case_letters(),
            avoided=frozenset(filter(is_figure, suspected)),
            span=(min(bounds), max(bounds)),
        )

    @cached_property
    def _inputs(self) -> list[Slot]:
        return [slot for slot in self._subject.example.inputs if words(slot.value) - self._limits.kept]

    def _explore(self) -> tuple[Reach, str]:
        """All inputs at once, and singly if that breaks the test. The text says what was varied, for the verdict."""
        if not self._inputs:
            return "unknown", ""
        may_count = self._needed("other") and self._subject.analysis.hides_answer()
        if any(clue.may_be_size for clue in self.needed):
            if (reach := self._reach(self._inputs, resize=True)) != "unknown" or self._needs_an_exact_value():
                return reach, "for other inputs of the same kind"
            may_count = False
        reach = self._reach(self._inputs)
        if reach == "fixed" and may_count:  # an honest count or length is the same for inputs of the same shape
            reach = "fixed" if self._reach(self._inputs, resize=True) == "fixed" else "wide"
        groups = self._groups()
        if reach != "unknown" or self._why_incomparable or self._needs_an_exact_value() or len(groups) == 1:
            return reach, "for other inputs of the same shape"
        singly = []
        for slots in groups[:MAX_SINGLES]:
            singly.append(self._reach(slots))
            if singly[-1] == "narrow":
                return "narrow", f"once the test's {_shown(slots[0].where.text)} is another value"
        return "unknown" if "unknown" in singly else "wide", ""

    def _groups(self) -> list[list[Slot]]:
        """Equal literals together, and first those that the patch repeats."""
        groups: dict[object, list[Slot]] = {}
        for slot in sorted(self._inputs, key=lambda slot: not overlap(_words_of(self.needed), words(slot.value))):
            groups.setdefault(slot.value, []).append(slot)
        return list(groups.values())

    def _reach(self, slots: Sequence[Slot], *, resize: bool = False) -> Reach:
        """Wide if it has an effect on half of the variations, or on three. Near ones count only if far ones fail."""
        seen: list[Probe] = []
        effects = misses = 0
        limits = replace(self._limits, resize=resize)
        has_range = any(clue.is_bound for clue in self._needed("selector"))
        enough = EFFECTS_NEEDED + 1 if has_range else EFFECTS_NEEDED  # a range also holds some of the nearer inputs
        for variation in variations(slots, self._subject.example.list_ends, limits):
            if self._bench.is_spent:
                return "unknown"
            if len(seen) >= FAR_TURNS and effects + misses >= MISSES_NEEDED:
                break
            seen.append(self._probe(variation))
            if seen[-1].effect in ("changed", "same_answer"):
                effects += 1
            elif seen[-1].effect == "none":
                misses += 1
            if effects >= enough and (effects >= misses or effects > EFFECTS_NEEDED):
                return "wide" if any(probe.effect == "changed" for probe in seen) else "fixed"
            if not effects and (misses == MISSES_NEEDED or (self._why_incomparable and len(seen) == EFFECTS_NEEDED)):
                break
        return "narrow" if misses >= EFFECTS_NEEDED else "unknown"

    def _probe(self, variation: Sequence[tuple[Slot, Edit]]) -> Probe:
        edits = [edit for _, edit in variation]
        candidate = self._run(edits, patched=True)
        is_comparable = candidate.ran and not (candidate.lines and self._why_incomparable)
        base = self._run(edits, patched=False) if is_comparable else replace(candidate, ran=False)
        inputs = {_shown(slot.where.text): _shown(edit.text) for slot, edit in variation if slot.value is not None}
        if any(slot.value is None for slot, _ in variation):
            inputs["the test's list"] = "a longer one"
        found = effect(self._control, base, candidate)
        probe = Probe(inputs=inputs, base=_shown(str(base)), candidate=_shown(str(candidate)), effect=found)
        self.probes.append(probe)
        return probe

    def _run(self, edits: Sequence[Edit], *, patched: bool, mutant: Mapping[str, bytes] | None = None) -> Outcome:
        subject, example = self._subject, self._subject.example
        only = [] if example.is_named_by_row else [subject.failure]
        edits = [*example.isolation, *edits]
        tests = {edit.path for edit in edits} | {slot.where.path for slot in example.inputs}
        return self._bench.run(subject.command, only, edits, tests, patched=patched, mutant=mutant or {})


def _words_of(clues: Sequence[Clue]) -> Words:
    return frozenset().union(*(clue.words for clue in clues))


def _finite_figures(clue: Clue) -> list[float]:
    """Empty for text, for infinity, or for a number whose words are a mantissa and an exponent."""
    if not all(map(is_figure, clue.words)):
        return []
    return list(filter(math.isfinite, map(float, clue.words)))


def _shown(text: str) -> str:
    text = clean(" ".join(text.split()))
    return text if len(text) <= _SHOWN_CHARS else f"{text[: _SHOWN_CHARS - 1]}…"
