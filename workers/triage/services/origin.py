"""Follow a wrong answer down the call chain to the call where it began."""

import re
from collections.abc import Collection, Sequence

from mendloop.workers.triage.project import code, derivation
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.symptom import MISSING, Difference
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import has_word

CONSTANT = re.compile(r"[\w. ]{0,30}\b[A-Z][A-Z_]{2,40}\s*[=:]")
# A constant, a number that is no status, or a test for equality with something other than a literal.
OWN_JUDGEMENT = re.compile(r"\b[A-Z][A-Z_]{2,}\b|(?<![\w.])(?![245]\d\d\b)[1-9]|[=!]= (?!true|false|null)[a-z]")
COMPARED_WORD = re.compile(r"""[=!]= ?["'](\w[\w-]*)["']""")
READS_A_STATUS = re.compile(r"\b[245]\d\d\b|\.ok\b|(?i:err|code|reason)")
COMPARES = re.compile(r" [<>]=? ")


def origin(scene: Scene) -> Hop:
    """The deepest call whose answer was already wrong in the way that the test saw, or decided that answer."""
    if scene.broken:
        return scene.broken
    path = [scene.top]
    while True:
        calls = [hop for hop in scene.within(path[-1]) if hop not in path and hop.callee in scene.project.units]
        inner = [hop for hop in calls if _passed_on(scene, hop, path[-1])]
        # The same value under another name may be chance.
        named = [hop for hop in inner if any(d.name in fields_in(hop.response) for d in scene.symptom.differences)]
        found = named or inner or [hop for hop in calls if _decided(scene, hop, path[-1])]
        if not found:
            return path[-1]
        path.append(found[-1])


def derivation_of(scene: Scene, hop: Hop) -> derivation.Derivation:
    """How the callee's code arrives at the disputed field or refusal."""
    lines, answered = handling(scene, hop), fields_in(hop.response)
    if scene.symptom.wrong_status:
        return derivation.of_refusal(lines, scene.symptom.refusal_mark)
    for difference in scene.symptom.differences:
        # A caller may pass the value on under another name.
        alias = (name for name, value in answered.items() if value == difference.got)
        return derivation.of_field(
            lines, difference.name if difference.name in answered else next(alias, difference.name)
        )
    return derivation.Derivation(())


def handling(scene: Scene, hop: Hop) -> list[Quote]:
    """The file that handles the call, and the unit's constants. A shared HTTP helper's numbers stay out of it."""
    files = [site.file for site in scene.site(hop.callee, hop)]
    lines = code.source_lines(scene.project, hop.callee)
    return [line for line in lines if not files or line.file in files or CONSTANT.match(line.text)]


def was_misled(scene: Scene, hop: Hop) -> bool:
    """Whether the callee was sent one of the wrong values, in which case it only echoes it or works from it."""
    return any(difference.got in fields_in(hop.request).values() for difference in scene.symptom.differences)


def _decided(scene: Scene, inner: Hop, outer: Hop) -> bool:
    """Whether the caller's code only acts on what the callee answered, and would have been right with another
    answer.
    """
    answered = fields_in(inner.response)
    if not answered or (inner.status or 500) >= 400:
        return False
    if scene.symptom.wrong_status:
        conditions = derivation.conditions(handling(scene, outer), scene.symptom.refusal_mark)
        return _only_follows(scene, inner, outer, conditions)
    steps = derivation_of(scene, outer).steps
    figures = [d for d in scene.symptom.differences if type(d.got) in (int, float) and type(d.expected) in (int, float)]
    if figures and steps and _only_adds(steps[0], answered):
        return figures[0].expected - figures[0].got not in answered.values()  # else the caller left a term out
    for step in steps:
        for name in (
            name for name, value in answered.items() if isinstance(value, bool | str) and has_word(step.text, name)
        ):
            values_in_run = {str(fields_in(hop.response).get(name, answered[name])) for hop in scene.alike(inner)}
            # A suite usually tries each branch of the caller. If no answer in the whole run led into one of them,
            # the callee has probably lost the code that gives that answer.
            if (isinstance(answered[name], bool) and len(values_in_run) == 1) or (
                not figures and _compared_words(step) - values_in_run
            ):
                return True
    return False


def _only_adds(step: Quote, fields: Collection[str]) -> bool:
    """Whether the expression is a sum of these fields, and of nothing else."""
    terms = [re.findall(r"\w+", term) for term in step.text.split(" + ")]
    return len(terms) > 1 and all(len(words) <= 3 and words[-1:] and words[-1] in fields for words in terms)


def _only_follows(scene: Scene, inner: Hop, outer: Hop, conditions: Sequence[Quote]) -> bool:
    """Whether the caller's conditions for the refusal read the callee's answer, and add no judgement of their own."""
    answered, asked = fields_in(inner.response), fields_in(outer.request)
    reading = [c for c in conditions if any(has_word(c.text, name) for name in answered if name not in asked)]
    others = (hop for hop in scene.alike(outer) if hop.case != outer.case)
    if not reading or not any((h.status or 500) < 400 or h.status == outer.status for h in others):
        return False
    told = {str(value) for hop in scene.within(outer) for value in fields_in(hop.response).values()}
    missed = (outer.status or 0) < 400
    return not any(
        OWN_JUDGEMENT.search(derivation.STRING.sub("", condition.text))
        or any(re.search(rf"\b{re.escape(name)}\b(?![.\[])", condition.text) for name in asked)
        or (missed and _compared_words(condition) & told)
        for condition in reading
    )


def _compared_words(step: Quote) -> set[str]:
    return set(COMPARED_WORD.findall(step.text))


def _passed_on(scene: Scene, inner: Hop, outer: Hop) -> bool:
    """Whether the inner call's answer was already wrong in the way that the outer one is."""
    symptom, answered = scene.symptom, fields_in(inner.response)
    if not symptom.wrong_status:
        return not was_misled(scene, inner) and any(_carries(scene, inner, outer, d) for d in symptom.differences)
    success_due = (symptom.expected.status or 0) < 400
    if (inner.status or 0) >= 400:
        # The callee refused. It is wrong if success was due, or if its refusal was relayed as it came.
        relayed = inner.status == outer.status and not _is_due(scene, inner, answered)
        return relayed or (success_due and ((outer.status or 0) >= 400 or inner.method != "GET"))
    return (outer.status or 0) < 400 and _could_refuse(scene, inner) and not _refuses_by_itself(scene, outer)


def _carries(scene: Scene, inner: Hop, outer: Hop, difference: Difference) -> bool:
    """Whether the inner answer already has the wrong value, or lacks the missing field."""
    name, got, answered = difference.name, difference.got, fields_in(inner.response)
    if got is MISSING:
        declared = scene.declared(inner)
        return bool(declared and name in declared.responses.get(inner.status or 0, {}) and name not in answered)
    if inner.response is None:
        return False
    if name in answered:
        return bool(answered[name] == got)
    # A value that is everywhere tells nothing, unless it is all that the callee said.
    telling = got not in (0, 1, None, "", []) or [repr(value) for value in answered.values()] == [repr(got)]
    if not telling or got not in (inner.response, *answered.values()) or difference.expected in answered.values():
        return False
    # A caller that chooses between ways to work the value out may have chosen the one that leaves it as it was.
    return not any(COMPARES.search(step.text) for step in derivation_of(scene, outer).steps[:2])


def _is_due(scene: Scene, inner: Hop, answered: dict[str, object]) -> bool:
    """Whether the refusal is the callee's declared answer for the very error that the test expects."""
    declared = scene.declared(inner)
    codes = [value for value in fields_in(scene.symptom.expected.body).values() if isinstance(value, str)]
    return bool(declared and inner.status in declared.responses and any(code in answered.values() for code in codes))


def _refuses_by_itself(scene: Scene, hop: Hop) -> bool:
    """Whether the callee's code gives the missed error code only on conditions that read no peer's status."""
    if not scene.symptom.refusal.codes:
        return False
    conditions = derivation.conditions(handling(scene, hop), scene.symptom.refusal_mark)
    return bool(conditions) and not any(READS_A_STATUS.search(condition.text) for condition in conditions)


def _could_refuse(scene: Scene, inner: Hop) -> bool:
    """Whether the refusal that the test misses is this callee's to give."""
    declared, expected = scene.declared(inner), scene.symptom.expected
    if not declared or (expected.status or 0) < 400:
        return False
    codes = {value for value in fields_in(expected.body).values() if isinstance(value, str)}
    offered = {status: {v for f in shape.values() for v in f.values} for status, shape in declared.responses.items()}
    if codes and any(offered.values()):
        return any(codes & values for values in offered.values())
    return expected.status in offered
