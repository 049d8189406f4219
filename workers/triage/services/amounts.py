"""Signals that hold the numbers in the code against those in the design, which needs no shared language.

A number that only the design has was left out of the code. One that only the code has was its author's choice,
unless it stands in for one that was left out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from mendloop.workers.triage.project.code import source_lines
from mendloop.workers.triage.project.derivation import amounts_in, literals
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.project.notation import STATUS
from mendloop.workers.triage.services.conventions import is_rounding
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.topic import Topic, design_gap, unstated_amounts
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import (
    UNIT_FACTORS,
    amounts_of,
    forms_of,
    has_word,
    is_among,
    numbers,
    states_value,
)

MAX_RULES = 20
MAX_INCIDENTAL_NUMBER = 3  # prose uses numbers up to this for its own parts, as in "the two cases below"


def chosen_amount(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The answer rests on a number in the code that the design never gives, and that replaces none that it does give.
    Gives `spec_ambiguous`.
    """
    chosen, differences = unstated_amounts(scene, topic), scene.symptom.differences
    if not chosen or any(is_rounding(scene, topic, difference) for difference in differences):
        return None
    expected = [d.expected for d in differences if isinstance(d.expected, int | float) and d.expected > 1]
    if any(is_among(amount, amounts_of(s)) for s in topic.statements for amount in expected):
        return None
    # The closest rule's number may well be in the code for another purpose, so it must be in this very derivation.
    closest = next((amounts_of(rule) for rule in topic.rules if not rule.is_listing), frozenset())
    if any(_could_replace(chosen, n) and not is_among(n, topic.derivation.amounts) for n in closest):
        return None
    left_out = _left_out(scene, topic)
    for rule in topic.binding:
        lacking = amounts_of(rule) & left_out[rule.unit]
        if any(rule in topic.rules or (rule.unit and _could_replace(chosen, n)) for n in lacking):
            return None
    gap = f"does not give the {chosen[0]:g} that the code uses, or any amount in its place"
    return design_gap(scene, topic, gap, topic.rules[:1], sites=[topic.derivation.amounts[chosen[0]]])


def dropped_amounts(scene: Scene, topic: Topic) -> list[float]:
    """The design's numbers that the units on the call's way have left out of their code."""
    left_out = _left_out(scene, topic)
    return [amount for hop in scene.chain for amount in left_out[hop.callee] if amount > MAX_INCIDENTAL_NUMBER]


def is_authors_choice(scene: Scene, topic: Topic, unit: str) -> bool:
    """Whether the unit's code has a number that the design does not give, and that stands in for none that it does."""
    stated = {amount for statement in scene.project.design.statements for amount in numbers(statement.text)}
    own = {n for n in amounts_in(scene.project, unit) if n > 1 and not STATUS.fullmatch(f"{n:g}")}
    chosen = unstated_amounts(scene, topic) or [n for n in own if not any(is_among(amount, [n]) for amount in stated)]
    lacking = dropped_amounts(scene, topic)
    return bool(chosen) and not any(n / 10 <= amount <= n * 10 for n, amount in product(lacking, chosen))


def departed_amount(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A peer answers with a number from its code where the design has another, and its caller worked from that. Gives
    `impl_bug` in the peer.
    """
    answered = {name: value for name, value in fields_in(hop.response).items() if type(value) in (int, float)}
    if hop is scene.top or scene.broken or not answered:
        return None
    rules = [s for s in scene.project.design.statements if s.unit in (hop.callee, None) and amounts_of(s)]
    lines = source_lines(scene.project, hop.callee) if rules else []
    for label, values in _labels(scene, hop, answered):
        about = [s for s in rules if has_word(s.text.lower(), label)][:MAX_RULES]
        named = (line for line in lines if about and has_word(line.text.lower(), label))
        for rule, site in product(about, [line for line in named if values.intersection(literals(line.text))][:3]):
            coded = amounts_in(scene.project, hop.callee)
            lacking = [n for n in sorted(amounts_of(rule)) if not is_among(n, coded)]
            foreign = [
                n for n in literals(site.text) if n in values and not any(states_value(s.text, n) for s in about)
            ]
            if lacking and foreign and not is_among(foreign[0], amounts_of(rule)):
                got, expected = scene.symptom.contrast
                cause = (
                    f"{hop.callee} answers {hop} with {foreign[0]:g} where the design has {lacking[0]:g}, "
                    f"so {scene.top.callee} gives {got} instead of {expected}."
                )
                return CallDiagnosis("impl_bug", 0.75, cause, hop, [rule.source], (hop.callee,), [site])
    return None


def _labels(scene: Scene, hop: Hop, answered: dict[str, float]) -> Iterator[tuple[str, set[float]]]:
    """Words that could stand beside the answer's numbers in both design and code: what it is about, or the field."""
    fixed = (declared.path if (declared := scene.declared(hop)) else "").split("/")
    for key in (*hop.path.split("/"), *fields_in(hop.request).values(), *fields_in(hop.response).values()):
        if isinstance(key, str) and len(key) > 1 and key not in fixed:
            yield key.lower(), set(answered.values())
    consumed = dict(scene.consumers(hop)).get(hop.caller)
    read = consumed.responses.get(hop.status or 0) if consumed else None
    yield from ((name.lower(), {value}) for name, value in answered.items() if not read or name in read)


def _left_out(scene: Scene, topic: Topic) -> dict[str | None, set[float]]:
    """By unit, the numbers that its code has less often than its design. A rule of no unit may be kept by any."""
    coded: dict[str | None, Counter[float]] = {u: Counter(amounts_in(scene.project, u)) for u in scene.project.units}
    coded[None] = sum(coded.values(), Counter())
    left_out: dict[str | None, set[float]] = defaultdict(set)
    for (unit, amount), times in Counter((s.unit, n) for s in topic.statements for n in amounts_of(s)).items():
        if coded.get(unit) and sum(coded[unit][form] for form in forms_of(amount)) < times:
            left_out[unit].add(amount)
    return left_out


def _could_replace(chosen: Sequence[float], designed: float) -> bool:
    """Whether a number in the code is within a factor of ten of the design's, in some unit of measure.

    Designs also give numbers that no code needs, and one of quite another size is taken to be such a number.
    """
    forms = [designed * factor for factor in UNIT_FACTORS] + ([designed / 100] if designed <= 100 else [])
    return any(form / 10 <= amount <= form * 10 for amount, form in product(chosen, forms))
