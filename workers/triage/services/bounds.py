"""A signal that holds the comparisons in the code against the limits in the design."""

import re
from collections import defaultdict

from mendloop.workers.triage.project import derivation
from mendloop.workers.triage.project.design import Statement
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.origin import handling
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.topic import design_conflict, topic_of
from mendloop.workers.triage.services.trace import Hop

_LIMIT = r"(?:{before}) ?(\d+(?:\.\d+)?)|(?<![\w.])(\d+(?:\.\d+)?)[^\d,.，。;；]{{0,14}}(?:{after})"
# Whether the limit itself belongs with the values above it, as with `<` and `>=`, or with those below.
WITH_ABOVE = _LIMIT.format(
    before="at least|(?:less|fewer) than|under|below|reach(?:es)?|[低少小]于|不足|满|达到|至少|≥",
    after="or (?:more|above|over|older)|[及或]以上",
)
WITH_BELOW = _LIMIT.format(
    before="at most|up to|more than|over|above|exceeds?|超过|[高多大]于|最多|≤",
    after="or (?:less|fewer|under|below)|[及或]以下|以内",
)


def crossed_bound(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The case meets a limit exactly, and the code puts that value on the other side of it than the design does, as
    with `>` for "or more". Gives `impl_bug`, or `spec_ambiguous` if the design has it both ways.
    """
    calls = (*scene.chain, *scene.earlier)
    met = [value for call in calls for value in (fields_in(call.request) | fields_in(call.response)).values()]
    for amount, sides in _limits(scene).items():
        if amount <= 1 or amount not in met:
            continue
        for site, operator in derivation.comparisons_with(handling(scene, hop), amount):
            with_above = operator in ("<", ">=")
            if (broken := sides.get(not with_above)) and (followed := sides.get(with_above)):
                if scene.project.design.are_apart(broken, followed):
                    return design_conflict(scene, topic_of(scene), broken, followed)
            elif broken and broken.unit in (hop.callee, None):
                got, expected = scene.symptom.contrast
                cause = (
                    f"{hop.callee} puts exactly {amount:g} on the wrong side of its limit, "
                    f"so {scene.top.callee} gives {got} instead of {expected}."
                )
                return CallDiagnosis("impl_bug", 0.8, cause, hop, [broken.source], (hop.callee,), [site])
    return None


def _limits(scene: Scene) -> dict[float, dict[bool, Statement]]:
    """For each limit on the call's way, the statement that puts it with the values above, or with those below."""
    limits: dict[float, dict[bool, Statement]] = defaultdict(dict)
    units = {None, *(hop.callee for hop in scene.chain)}
    for rule in (s for s in scene.project.design.statements if s.unit in units):
        for pattern in (WITH_ABOVE, WITH_BELOW):
            for found in re.findall(pattern, rule.text.lower(), re.ASCII):
                limits[float("".join(found))][pattern is WITH_ABOVE] = rule
    return limits
