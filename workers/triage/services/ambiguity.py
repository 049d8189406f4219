"""Signals that the design is silent, vague or at odds with itself on what the test expects."""

import re

from mendloop.workers.triage.project.design import Statement
from mendloop.workers.triage.services.amounts import dropped_amounts, is_authors_choice
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.symptom import MISSING
from mendloop.workers.triage.services.topic import Topic, design_conflict, design_gap, unstated_amounts
from mendloop.workers.triage.services.wording import (
    UNDECIDED,
    UNIT_FACTORS,
    VAGUE,
    has_word,
    numbers,
    opposed,
    overlap,
    states_value,
    terms,
)


def undeclared_status(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The test expects a status or error code that neither the design nor the contract gives this endpoint. Gives
    `spec_ambiguous`.
    """
    expected, top = scene.symptom.expected, scene.top
    if not scene.symptom.wrong_status or expected.status is None:
        return None
    designed = scene.designed(top)
    text = " ".join(statement.text for statement in scene.project.design.statements)
    listings = [
        e.responses[expected.status] for e in (designed, scene.provided(top)) if e and expected.status in e.responses
    ]
    if listings:
        codes = {value for shape in listings for field in shape.values() for value in field.values}
        if not codes or not topic.codes or any(code in codes or has_word(text, code) for code in topic.codes):
            return None
    elif _is_general_rule(scene, topic, expected.status) or (
        expected.status < 300 and designed and not designed.responses
    ):
        return None
    absent = [word for word in (*topic.codes, str(expected.status)) if word not in text]
    return design_gap(scene, topic, f"never gives that answer for {designed or top}", absent=absent)


def _is_general_rule(scene: Scene, topic: Topic, status: int) -> bool:
    """Whether prose that belongs to no endpoint gives the status, and is not about another endpoint that lists it."""
    taken = any(status in e.responses for e in scene.project.design.endpoints if e.unit == scene.top.callee)
    return any(
        not taken
        or any(has_word(s.text, code) for code in topic.codes)
        or overlap(terms(scene.symptom.case), terms(s.text))
        for s in topic.statements
        if not s.route and status in s.statuses
    )


def undeclared_field(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The test expects a field that the answer lacks and that nobody declared. Gives `spec_ambiguous`."""
    declared = [e for e in (scene.designed(scene.top), scene.provided(scene.top)) if e]
    for name in (difference.name for difference in scene.symptom.differences if difference.got is MISSING):
        stated = any(has_word(s.text, name) or terms(name) <= terms(s.text) for s in topic.statements)
        if not stated and not any(name in shape for endpoint in declared for shape in endpoint.responses.values()):
            return design_gap(scene, topic, f"names no field {name}", absent=[name])
    return None


def contradiction(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The design's rule on this matter conflicts with another of its rules. Gives `spec_ambiguous`."""
    prose = {s: place for place, s in enumerate(topic.statements) if not s.is_listing}
    for rule in (rule for rule in topic.rules[:8] if rule in prose):
        for twin in prose:
            # Neighbours that differ are usually the cases of one rule, such as the rows of a price list.
            if twin is not rule and _conflict(scene, rule, twin, apart=abs(prose[rule] - prose[twin]) > 2):
                return design_conflict(scene, topic, rule, twin)
    return None


def _conflict(scene: Scene, rule: Statement, twin: Statement, *, apart: bool) -> bool:
    """Whether two statements on one subject give different values or make opposite claims.

    Each threshold is the share of words that they must have in common to count as being on one subject.
    """
    symptom, alike = scene.symptom, overlap(terms(rule.text), terms(twin.text))
    if not alike:
        return False
    values: list[tuple[object, object]] = [(d.got, d.expected) for d in symptom.differences]
    if symptom.wrong_status:
        values.append((symptom.got.status, symptom.expected.status))
    takes_sides = any(
        {(states_value(s.text, got), states_value(s.text, expected)) for s in (rule, twin)}
        == {(True, False), (False, True)}
        for got, expected in values
    )
    ours, theirs = (numbers(s.text) - s.statuses for s in (rule, twin))
    other_amount = apart and bool(ours - theirs) and bool(theirs - ours)
    return (
        (takes_sides and alike >= (0.4 if apart else 0.8))
        or (other_amount and alike >= 0.7)
        or opposed(rule.text, twin.text, apart=apart)
    )


def vague_rule(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The design's rule on this matter hedges ("several", "TBD", "酌情"), and none gives the figure that the test
    expects. Gives `spec_ambiguous`.
    """
    expected = [d.expected for d in scene.symptom.differences if d.expected not in (0, 1)]
    if any(states_value(rule.text, value) for rule in topic.rules for value in expected if not isinstance(value, str)):
        return None
    hedges = [s for s in scene.project.design.statements if VAGUE.search(s.text) or UNDECIDED.search(s.text)]
    for rule in sorted(hedges, key=lambda rule: rule not in topic.rules):
        if _leaves_it_open(scene, topic, rule):
            return design_gap(scene, topic, f'says only "{rule.text[:140]}"', [rule])
    return None


def _leaves_it_open(scene: Scene, topic: Topic, hedge: Statement) -> bool:
    if hedge.is_listing and not UNDECIDED.search(hedge.text):  # "410 if it is too late" leans on a rule elsewhere
        return hedge in topic.rules and scene.symptom.wrong_status and bool(unstated_amounts(scene, topic))
    if hedge in topic.rules:
        return True
    # A hedge that is not among the topic's rules counts only if the code shows that its author had to choose. Shared
    # words cannot decide alone: tests share few with prose, and none with Chinese.
    if hedge.unit is None or hedge.unit not in {hop.callee for hop in scene.chain}:
        return False
    subject = terms(" ".join([scene.symptom.case, *topic.keys, *(step.text for step in topic.derivation.steps)]))
    if is_authors_choice(scene, topic, hedge.unit):
        return topic.is_chinese or bool(subject & terms(hedge.text))
    return bool(subject & terms(hedge.text)) and not dropped_amounts(scene, topic)


def unexplained_value(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The expected value is neither in the design nor in the case's calls, and the code sets its own value or no rule
    covers the field. Gives `spec_ambiguous`.
    """
    if not scene.symptom.differences:
        return None
    difference = scene.symptom.differences[0]
    name, value = difference.name, difference.expected
    traffic = " ".join(f"{hop.url} {hop.request} {hop.response}" for hop in (*scene.chain, *scene.earlier))
    if type(value) not in (int, float, str) or type(difference.got) is not type(value) or value in (0, ""):
        return None
    spellings = [value] if isinstance(value, str) else [s for n in UNIT_FACTORS for s in (value / n, value * n)]
    if has_word(traffic, str(value)) or any(
        states_value(s.text, v) for s in scene.project.design.statements for v in spellings
    ):
        return None
    chosen = any(step.text.strip("\"' ") == str(difference.got) for step in topic.derivation.steps)
    subject = terms(scene.symptom.case) - terms(scene.top.path) | terms(name)
    prose = (s for s in topic.statements if not re.search(r"\{.*\}|(?<!\w)/\w", s.text) or len(terms(s.text)) > 12)
    covered = topic.is_chinese or scene.earlier or any(subject & terms(s.text) for s in prose)
    if covered and not chosen:
        return None
    return design_gap(scene, topic, f"gives no rule for {name}", absent=[str(value)])
