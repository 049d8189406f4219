"""What the design says about the matter on which a test and the code differ."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mendloop.workers.triage.project import derivation
from mendloop.workers.triage.project.design import Statement
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.origin import derivation_of, origin
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import has_word, is_among, numbers, states_value, terms

RELEVANT_SHARE = 0.5


@dataclass(frozen=True)
class Topic:
    hop: Hop
    statements: list[Statement]  # everything on the units between the test and the wrong answer
    rules: list[Statement]  # those that speak of this matter, closest first
    keys: list[str]  # the codes, fields and words on which test and code differ
    codes: list[str]  # the error codes that the test expects
    derivation: derivation.Derivation  # how the code arrives at the disputed field or refusal

    @property
    def binding(self) -> list[Statement]:
        """What the unit that gave the answer had to follow."""
        rules = set(self.rules)
        return [s for s in self.statements if s.unit in (self.hop.callee, None) or s in rules]

    @property
    def is_chinese(self) -> bool:
        """Tests and fields are named in English, so a Chinese design can cover a matter without sharing a word."""
        text = " ".join(statement.text for statement in self.statements if not statement.is_listing)
        return len(re.findall(r"[\u4e00-\u9fff]", text)) > text.count(" ")


def topic_of(scene: Scene) -> Topic:
    hop, symptom = origin(scene), scene.symptom
    routes = {endpoint.route for call in (scene.top, hop) if (endpoint := scene.designed(call))}
    units = {None, scene.top.callee, hop.callee, *(call.callee for call in scene.chain if hop in scene.within(call))}
    statements = [s for s in scene.project.design.statements if s.unit in units]
    refusal, codes = symptom.refusal, symptom.refusal.codes
    is_refusal = (refusal.status or 0) >= 400
    keys = [*codes, *(difference.name for difference in symptom.differences)]
    keys += (value for value in fields_in(symptom.expected.body).values() if isinstance(value, str) and value)
    nearby = [s for s in statements if s.route in routes or not s.is_listing]

    # Statements that name the status, code or field lend their words, which bridges to a design in another language.
    anchors = [s for s in nearby if any(has_word(s.text, key) for key in keys)]
    amounts = [difference.expected for difference in symptom.differences if difference.expected not in (0, 1)]
    anchors += (s for s in nearby if s not in anchors and any(states_value(s.text, amount) for amount in amounts))
    if is_refusal and symptom.wrong_status:
        anchors += (s for s in nearby if refusal.status in s.statuses and s not in anchors)
    own = terms(" ".join([symptom.case, *keys, *_options(scene)]))
    lent = frozenset().union(*(terms(s.text) for s in anchors if is_refusal or not s.statuses))
    spread = Counter(term for statement in statements for term in terms(statement.text))

    def closeness(statement: Statement) -> float:
        """A shared word counts for less if it is only lent, and the more statements have it."""
        shared = terms(statement.text) & (own | lent)
        weight = sum((1 if term in own else 0.3) / spread[term] ** 0.5 for term in sorted(shared))
        return min(weight, 2) + (1 if statement in anchors else 0)

    scores = {statement: closeness(statement) for statement in nearby}
    floor = max(min(max(scores.values(), default=0) * RELEVANT_SHARE, 0.55), 0.3)
    rules = sorted((s for s in nearby if scores[s] >= floor), key=lambda s: -scores[s])
    expected_codes = codes if refusal is symptom.expected else []
    return Topic(hop, statements, rules, keys, expected_codes, derivation_of(scene, hop))


def _options(scene: Scene) -> list[str]:
    """The request's fields that another test of the same route does without: they are what this one is about."""
    others = [fields_in(hop.request) for hop in scene.records.hops if str(hop) == str(scene.top)]
    return [name for name in fields_in(scene.top.request) if any(name not in other for other in others)]


def unstated_amounts(scene: Scene, topic: Topic) -> list[float]:
    """The numbers behind the answer that the design does not give."""
    stated = {amount for statement in topic.binding for amount in numbers(statement.text)}
    plain = {0, 1, 2, *(hop.status for hop in scene.records.hops)}  # code is full of these whatever its rules
    return sorted(n for n in topic.derivation.amounts if n not in plain and not any(is_among(s, [n]) for s in stated))


def design_conflict(scene: Scene, topic: Topic, rule: Statement, twin: Statement) -> CallDiagnosis:
    return design_gap(scene, topic, f'says both "{rule.text[:100]}" and "{twin.text[:100]}"', [rule, twin])


def design_gap(
    scene: Scene,
    topic: Topic,
    gap: str,
    rules: Sequence[Statement] = (),
    absent: Sequence[str] = (),
    sites: Sequence[Quote] = (),
) -> CallDiagnosis:
    """The diagnosis for a gap in the design. `gap` completes "the design ..."."""
    got, expected = scene.symptom.contrast
    cause = f"{scene.top.callee} answers {scene.top} with {got} and the test expects {expected}, but the design {gap}."
    designed = scene.designed(topic.hop) or scene.designed(scene.top)
    quotes = [*(rule.source for rule in rules), *([designed.source] if designed else [])]
    file = quotes[0].file if quotes else scene.project.design.statements[0].source.file
    quotes += (Quote(file, word, absent=True) for word in absent[:1])
    return CallDiagnosis("spec_ambiguous", 0.5, cause, topic.hop, quotes, sites=sites)
