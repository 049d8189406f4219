"""What the design says about the matter on which a test and the code differ."""

from collections import Counter
from dataclasses import dataclass

from mendloop.workers.triage.project.design import Statement
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.services.blame import origin
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import names, terms

RELEVANT_SHARE = 0.5


@dataclass(frozen=True)
class Topic:
    hop: Hop
    statements: list[Statement]  # everything on the units between the test and the wrong answer
    rules: list[Statement]  # those that speak of this matter, closest first
    codes: list[str]  # the error codes that the test expects


def topic_of(scene: Scene) -> Topic:
    hop, symptom = origin(scene), scene.symptom
    routes = {endpoint.route for call in (scene.top, hop) if (endpoint := scene.designed(call))}
    statements = [s for s in scene.project.design.statements if s.unit in (hop.callee, scene.top.callee, None)]
    refusal = symptom.expected if (symptom.expected.status or 0) >= 400 else symptom.got
    is_refusal = (refusal.status or 0) >= 400
    codes = [v for v in fields_in(refusal.body).values() if isinstance(v, str) and is_refusal and " " not in v]
    keys = [*codes, *(difference.name for difference in symptom.differences)]
    nearby = [s for s in statements if s.route is None or s.route in routes or not s.statuses]

    # Statements that name the status, code or field lend their words, which bridges to a design in another language.
    anchors = [s for s in nearby if any(names(s.text, key) for key in keys)]
    if is_refusal and symptom.wrong_status:
        anchors += (s for s in nearby if refusal.status in s.statuses and s not in anchors)
    own = terms(" ".join([symptom.case, *keys]))
    lent = frozenset().union(*(terms(s.text) for s in anchors if is_refusal or not s.statuses))
    spread = Counter(term for statement in statements for term in terms(statement.text))

    def closeness(statement: Statement) -> float:
        shared = terms(statement.text) & (own | lent)
        weight = sum((1 if term in own else 0.3) / spread[term] ** 0.5 for term in sorted(shared))
        return min(weight, 2) + (statement in anchors)

    scores = {statement: closeness(statement) for statement in nearby}
    floor = max(min(max(scores.values(), default=0) * RELEVANT_SHARE, 0.55), 0.3)
    rules = sorted((s for s in nearby if scores[s] >= floor), key=lambda s: -scores[s])
    expected_codes = codes if refusal is symptom.expected else []
    return Topic(hop, statements, rules, expected_codes)
