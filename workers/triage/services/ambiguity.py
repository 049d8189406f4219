"""Signals that the design is silent, vague or at odds with itself on what the test expects."""

import re
from collections.abc import Iterator
from itertools import combinations

from mendloop.workers.triage.project.design import Statement
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.scene import Finding, Scene
from mendloop.workers.triage.services.symptom import MISSING, is_reordering, shown
from mendloop.workers.triage.services.topic import Topic
from mendloop.workers.triage.services.wording import UNDECIDED, VAGUE, names, numbers, overlap, terms

# Matters that designs often forget, each with the words that a design would need to settle it.
CONVENTIONS = {
    "the order of the list": r"\b(?:sort|ordered|ordering|(?:in|\w+ing|list|the) (?:\w+ )?order\b|order:|order (?:of|by)"
    r"|ascending|descending|alphabetical|chronological|\w+(?:est|er|ent) first)|排序|顺序|[升降倒]序|排列|在前|从.到.",
    "letter case": r"\b(?:letter case|case.(?:in)?sensitiv|(?:upper|lower).?cas|capital|(?:ignor\w+|of|to|any) case)|大小写|[大小]写",
    "surrounding white space": r"\b(?:trim|strip|white ?space|spaces|blank|padding)|空格|空白",
    "rounding": r"\b(?:round|floor|ceil|truncat|nearest|decimal place|fraction)|取整|四舍五入|舍去|进位|保留.{1,3}位|不足.{1,6}按",
}
PRECEDENCE = re.compile(r"(?i)\b(?:before|after|first|then|prior|regardless|(?:pre|post)-\w+)\b|[先前后]|原价")


def undeclared_status(scene: Scene, topic: Topic) -> Finding | None:
    """The test expects a status or error code that neither the design nor the contract gives this endpoint."""
    expected, top = scene.symptom.expected, scene.top
    if not scene.symptom.wrong_status or expected.status is None:
        return None
    designed, provided = scene.designed(top), scene.provided(top)
    if provided and expected.status in provided.responses:
        listed = {value for field in provided.responses[expected.status].values() for value in field.values}
        if not listed or not topic.codes or listed & set(topic.codes):
            return None
    text = " ".join(statement.text for statement in scene.project.design.statements)
    if designed and expected.status in designed.responses:
        coded = any(field.values for field in designed.responses[expected.status].values())
        if not coded or not topic.codes or any(names(text, code) for code in topic.codes):
            return None
    else:
        taken = any(expected.status in e.responses for e in scene.project.design.endpoints if e.unit == top.callee)
        general = (s for s in topic.statements if not s.route and expected.status in s.statuses)
        case = terms(scene.symptom.case)
        if any(
            any(names(s.text, code) for code in topic.codes) or not taken or overlap(case, terms(s.text))
            for s in general
        ):
            return None
        if expected.status < 300 and (scene.symptom.got.status or 0) >= 400 and not (designed and designed.responses):
            return None
    absent = [word for word in (*topic.codes, str(expected.status)) if word not in text]
    return _ask(scene, topic, f"never gives {expected} for {designed or top}", [], absent)


def undeclared_field(scene: Scene, topic: Topic) -> Finding | None:
    provided = scene.provided(scene.top)
    declared = provided.responses.get(scene.top.status or 0, {}) if provided else {}
    for difference in scene.symptom.differences:
        name = difference.name
        stated = any(names(s.text, name) or terms(name) <= terms(s.text) for s in topic.statements)
        designed = scene.designed(scene.top)
        listed = designed and any(name in shape for shape in designed.responses.values())
        if difference.got is MISSING and name not in declared and not stated and not listed:
            return _ask(scene, topic, f"names no field {name}", [], [name])
    return None


def contradiction(scene: Scene, topic: Topic) -> Finding | None:
    """Two rules on the same matter, one with the test's value and one with the code's, or far apart with two amounts."""
    symptom = scene.symptom
    pairs: list[tuple[object, object]] = [(d.got, d.expected) for d in symptom.differences]
    pairs += [(symptom.got.status, symptom.expected.status)] if symptom.wrong_status else []
    rules = [rule for rule in topic.rules[:8] if not re.match(r"\W*\d{3}\b", rule.text)]
    for first, second in combinations(rules, 2):
        alike = overlap(terms(first.text), terms(second.text))
        distance = abs(topic.statements.index(first) - topic.statements.index(second))
        opposed = any(
            _gives(ours, got) and _gives(theirs, expected) and not _gives(ours, expected) and not _gives(theirs, got)
            for got, expected in pairs
            for ours, theirs in ((first, second), (second, first))
        )
        amounts = [numbers(rule.text) - rule.statuses for rule in (first, second)]
        restated = all(amounts) and not amounts[0] <= amounts[1] and not amounts[1] <= amounts[0] and distance > 2
        if (opposed and alike >= 0.4) or (restated and alike >= 0.6):
            return _ask(scene, topic, f'says both "{first.text[:100]}" and "{second.text[:100]}"', [first, second])
    return None


def vague_rule(scene: Scene, topic: Topic) -> Finding | None:
    """A rule on this matter hedges, or is marked as undecided, and no other rule makes it exact."""
    expected = [difference.expected for difference in scene.symptom.differences]
    if any(_gives(rule, value) for rule in topic.rules for value in expected if value not in (0, 1)):
        return None
    own = [statement for statement in topic.statements if statement.unit == topic.hop.callee]
    for rule in topic.rules if _can_match_words(topic) else [*topic.rules, *own]:
        found = UNDECIDED.search(rule.text) or VAGUE.search(rule.text)
        exact = (s for s in topic.statements if numbers(s.text) - s.statuses)
        if not found:
            continue
        if found.re is UNDECIDED or not any(
            s is rule or overlap(terms(s.text), terms(rule.text)) >= 0.3 for s in exact
        ):
            return _ask(scene, topic, f'says only "{rule.text[:140]}"', [rule])
    return None


def unstated_convention(scene: Scene, topic: Topic) -> Finding | None:
    """The test and the code differ only in order, case, white space or rounding, which the design never mentions."""
    for matter in _conventions_at_stake(scene):
        if not any(re.search(CONVENTIONS[matter], s.text, re.IGNORECASE) for s in topic.statements):
            return _ask(scene, topic, f"says nothing about {matter}", topic.rules[:1])
    return None


def _conventions_at_stake(scene: Scene) -> Iterator[str]:
    pairs = [(difference.got, difference.expected) for difference in scene.symptom.differences]
    for got, expected in pairs:
        if is_reordering(got, expected):
            yield "the order of the list"
        elif isinstance(got, int | float) and isinstance(expected, int | float) and _is_rounding(scene, got, expected):
            yield "rounding"
    if scene.symptom.wrong_status:
        # The input may be another spelling of one that the run uses elsewhere.
        known = {value for hop in scene.records.hops if hop is not scene.top for value in _texts(hop.request, hop.path)}
        known -= {value for hop in scene.chain for value in _texts(hop.request, hop.path)}
        pairs = [(value, other) for value in _texts(scene.top.request, scene.top.path) for other in sorted(known)]
    for ours, theirs in pairs:
        if isinstance(ours, str) and isinstance(theirs, str) and ours.strip().lower() == theirs.strip().lower():
            yield "letter case" if ours.strip() != theirs.strip() else "surrounding white space"


def _is_rounding(scene: Scene, got: float, expected: float) -> bool:
    """Off by one in the last place, in a unit that takes shares of amounts. A count that is off by one is a bug."""
    if isinstance(got, float) or isinstance(expected, float):
        return abs(got - expected) <= 0.0101 or (abs(got - expected) < 1 and (got % 1 == 0 or expected % 1 == 0))
    shares = re.compile(r"(?i)%|percent|per cent|\bhalf\b|\brate\b|pro.?rat|divided|split|[折率]|百分之|一半|平均")
    takes_shares = any(shares.search(s.text) for s in scene.project.design.statements if s.unit == scene.top.callee)
    return abs(got - expected) == 1 and expected > 20 and takes_shares


def _texts(body: object, path: str) -> list[str]:
    return [value for value in (*fields_in(body).values(), *path.split("/")) if isinstance(value, str) and value]


def unordered_rules(scene: Scene, topic: Topic) -> Finding | None:
    """An optional input switches a second rule on or off, and the design does not say which rule comes first."""
    top, passing = scene.top, [hop for hop in scene.records.hops if hop.case != scene.top.case]
    sent, seen = fields_in(top.request), fields_in(top.response)
    for difference in scene.symptom.differences:
        if not all(isinstance(value, int | float) for value in (difference.got, difference.expected)):
            continue
        gap = abs(difference.got - difference.expected)
        for twin in (hop for hop in passing if str(hop) == str(top) and hop.status == top.status):
            plain, before = fields_in(twin.request), fields_in(twin.response)
            options = [name for name in sent if name not in plain]
            if len(options) != 1 or any(sent.get(name) != value for name, value in plain.items()):
                continue
            switched = (
                [n for n in seen if n != difference.name and {seen[n], before.get(n)} == {0, gap}]
                if all(not isinstance(v, list | dict) for v in (*seen.values(), *before.values()))
                else []
            )
            about = [s for s in topic.statements if terms(options[0]) & terms(s.text)]
            if switched and about and not any(PRECEDENCE.search(s.text) for s in about):
                gap_text = f"does not say whether {switched[0]} is worked out before or after {options[0]}"
                return _ask(scene, topic, gap_text, about[:1])
    return None


def unexplained_value(scene: Scene, topic: Topic) -> Finding | None:
    """The expected value comes from nowhere: no rule covers its field, and no request or answer holds it."""
    differences = scene.symptom.differences
    if not differences or not _can_match_words(topic):
        return None
    traffic = " ".join(f"{hop.url} {hop.request} {hop.response}" for hop in (*scene.chain, *scene.earlier))
    subject = terms(" ".join([scene.symptom.case, *(difference.name for difference in differences)]))
    rules = [s for s in topic.statements if not re.search(r"\{.*\}|(?<!\w)/\w", s.text) or len(terms(s.text)) > 12]
    for difference in differences:
        value = difference.expected
        if type(difference.got) is not type(value) or names(traffic, str(value)):
            return None
        if any(_gives(s, value) for s in topic.statements) or any(subject & terms(rule.text) for rule in rules):
            return None
    first = differences[0]
    return _ask(scene, topic, f"gives no rule for {first.name}", [], [shown(first.expected).strip('"')])


def _gives(statement: Statement, value: object) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value in numbers(statement.text)
    return isinstance(value, str) and bool(value) and names(statement.text, value)


def _can_match_words(topic: Topic) -> bool:
    """Tests and fields are named in English, so a Chinese design can cover a matter without sharing a word."""
    return 5 * sum(
        not s.text.isascii() and bool(re.search(r"[\u4e00-\u9fff]", s.text)) for s in topic.statements
    ) <= len(topic.statements)


def _ask(scene: Scene, topic: Topic, gap: str, rules: list[Statement], absent: list[str] | None = None) -> Finding:
    got, expected = scene.symptom.contrast
    cause = f"{scene.top.callee} answers {scene.top} with {got} and the test expects {expected}, but the design {gap}."
    designed = scene.designed(topic.hop) or scene.designed(scene.top)
    quotes = [*(rule.source for rule in rules), *([designed.source] if designed else [])]
    file = quotes[0].file if quotes else scene.project.design.statements[0].source.file
    quotes += (Quote(file, word, absent=True) for word in (absent or [])[:1])
    return Finding("spec_ambiguous", 0.5, cause, topic.hop, quotes)
