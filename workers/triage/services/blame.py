"""Signals for code that departs from a design and contracts that agree."""

from mendloop.workers.triage.project.code import route_site, source_lines
from mendloop.workers.triage.project.endpoints import VALUE_TYPES, fields_in
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import NO_SUCH_ROUTE, Hop


def wrong_request(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A unit calls a route that nobody declares, or is refused because it misnames or mistypes a field. Gives
    `impl_bug` in the caller.
    """
    if hop.caller not in scene.project.units or (hop.status or 0) < 400:
        return None
    declared, sent = scene.declared(hop), fields_in(hop.request)
    provider = scene.project.units.get(hop.callee)
    if declared:
        declared = declared if declared.request else scene.provided(hop) or declared
        lacking, unknown = sorted(declared.request.keys() - sent.keys()), sorted(sent.keys() - declared.request.keys())
        faults = [f"sends {unknown[0]} instead of {lacking[0]} in"] if lacking and unknown else []
        mistyped = (n for n, f in declared.request.items() if sent.get(n) is not None and not f.admits(sent[n]))
        relayed = fields_in(scene.top.request)
        faults += (f"sends {n} as {VALUE_TYPES[type(sent[n])]} in" for n in mistyped if relayed.get(n) != sent[n])
    else:
        known = provider and (provider.contract or any(e.unit == hop.callee for e in scene.project.design.endpoints))
        faults = ["calls the undeclared route"] if known and hop.status in (404, 405) else []
    if not faults:
        return None
    cause = f"{hop.caller} {faults[0]} {hop} to {hop.callee}, which answers {hop.status}."
    return CallDiagnosis("impl_bug", 0.85, cause, hop, [declared.source] if declared else (), (hop.caller,))


def broken_promise(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """One unit's answer to another has a status, field or type that its own contract rules out. Gives `impl_bug`."""
    promised, answered = scene.provided(hop) or scene.designed(hop), fields_in(hop.response)
    if hop is scene.top or not promised or not promised.responses or hop.status is None or hop.status >= 500:
        return None
    if hop.status in promised.responses:
        shape, consumed = promised.responses[hop.status], dict(scene.consumers(hop)).get(hop.caller)
        used = (consumed.responses.get(hop.status) if consumed else None) or shape
        # An empty list or a null hides the fields that would be inside it.
        hollow = not answered or any(value in ([], {}, None) for value in answered.values())
        due = [name for name, field in shape.items() if not field.is_optional]
        faults = [f"without {name}" for name in due if name in used and name not in answered and not hollow]
        faults += (
            f"with {field_name} as {VALUE_TYPES[type(answered[field_name])]}"
            for field_name in used
            if field_name in shape and field_name in answered and not shape[field_name].admits(answered[field_name])
        )
        if scene.broken and scene.broken.callee == hop.caller:
            faults += (
                f"with {field_name} null"
                for field_name in used
                if field_name in shape and shape[field_name].type and answered.get(field_name, "") is None
            )
    else:
        declared_alike = any(status // 100 == hop.status // 100 for status in promised.responses)
        unrouted = hop.status in (404, 405)
        is_general_refusal = hop.status in (400, 401, 403, 429)  # any route may give these without listing them
        faults = [f"with {hop.status}"] if (declared_alike or unrouted) and not is_general_refusal else []
    if not faults:
        return None
    cause = f"{hop.callee} answers {hop} {faults[0]}, which departs from what {promised.source.file} declares."
    return CallDiagnosis("impl_bug", 0.85, cause, hop, [promised.source], (hop.callee,))


def missing_route(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A declared route is never answered, and the unit's code spells its other routes but not this one. Gives
    `impl_bug`.
    """
    declared, contract = scene.provided(hop), scene.project.contract_of(hop.callee)
    if not declared or not contract or hop.status not in NO_SUCH_ROUTE:
        return None
    if len(contract.provides) == 1 or any(call.status not in NO_SUCH_ROUTE for call in scene.alike(hop)):
        return None
    lines = source_lines(scene.project, hop.callee)
    unspelled = [e for e in contract.provides if not route_site(lines, e.method, e.path)]
    if unspelled != [declared]:
        return None
    cause = f"{hop.callee} declares {declared} but has no code for it, so the call gets {hop.status}."
    return CallDiagnosis("impl_bug", 0.85, cause, hop, [declared.source], (hop.callee,))


def foreign_identifier(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A unit created something earlier in the case, and now addresses it by an id that its owner never gave out. Gives
    `impl_bug` in the caller.
    """
    declared = scene.declared(hop)
    if hop.caller not in scene.project.units or not declared or "*" not in (parts := declared.route[1].split("/")):
        return None
    kind, used = parts[parts.index("*") - 1], hop.path.split("/")[parts.index("*")]
    answers = [call for call in scene.records.hops if call.callee == hop.callee and (call.status or 500) < 300]
    if any(
        used == str(value) for answer in answers if answer is not hop for value in fields_in(answer.response).values()
    ):
        return None
    for creation in (
        call for call in answers if call in scene.earlier and call.caller == hop.caller and call.method == "POST"
    ):
        if not creation.path.endswith(f"/{kind}"):
            continue
        for name in fields_in(creation.response):
            is_identifier = name.lower().endswith("id") or kind.startswith(name) or f"{{{name}}}" in declared.path
            if is_identifier and used not in map(str, fields_in(creation.request).values()):
                cause = f"{hop.caller} calls {hop} with {used} instead of the {name} that {hop.callee} gave it."
                return CallDiagnosis("impl_bug", 0.8, cause, hop, [creation.source], (hop.caller,))
    return None


def wrong_answer(scene: Scene, hop: Hop) -> CallDiagnosis:
    """No other signal applies. Gives `impl_bug` in the deepest unit whose answer was already wrong or alone decided its
    caller's, with a question if a lone test wants a value that no rule gives and the code has all the design's numbers.
    """
    got, expected = scene.symptom.contrast
    cause = f"{hop.callee} answers {hop} with {got} instead of {expected}."
    if hop is not scene.top:
        cause = f"{hop.callee} answers {hop} wrongly, so {scene.top.callee} gives {got} instead of {expected}."
    declared = scene.declared(hop)
    promised = declared and scene.symptom.wrong_status and scene.symptom.expected.status in declared.responses
    confidence = 0.8 if promised or not scene.project.has_design else 0.68
    return CallDiagnosis("impl_bug", confidence, cause, hop, [declared.source] if declared else (), (hop.callee,))
