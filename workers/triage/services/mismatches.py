"""Signals that hold both contracts of a call against the design, on the points that this failure touches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from textwrap import shorten

from mendloop.workers.triage.project.endpoints import Endpoint, Field, Shape, fields_in
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.symptom import Answer
from mendloop.workers.triage.services.trace import NO_SUCH_ROUTE, Hop
from mendloop.workers.triage.services.wording import has_word


@dataclass(frozen=True)
class Point:
    """One thing that the design says about an endpoint, and that a contract can get right or wrong."""

    claim: str  # what the design says, worded to follow the endpoint's name
    holds: Callable[[Endpoint], bool | None]  # whether a contract has the status, field or type; None if it is silent
    designed: bool  # what `holds` must give for a contract that agrees with the design
    keyword: str  # finds the sentence of the design to quote
    instead: Callable[[Endpoint], str]  # what a contract that disagrees declares


def route_mismatch(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A call finds no route, and a contract spells that route otherwise than the design. Gives `contract_mismatch`."""
    provider = scene.project.units.get(hop.callee)
    if hop.status not in NO_SUCH_ROUTE or not provider or not provider.contract or scene.provided(hop):
        return None
    if designed := scene.designed(hop):
        cause = f"{hop.callee}'s contract lacks {designed}, which the design gives it, so the call gets {hop.status}."
        patch = f"{hop.callee} provides {designed}."
        quotes = [designed.source, *(e.source for e in _nearest(provider.contract.provides, hop))]
        return CallDiagnosis("contract_mismatch", 0.92, cause, hop, quotes, (hop.callee,), patch=patch)
    consumers = dict(scene.consumers(hop))
    if hop.caller not in consumers:
        return None
    offered = _nearest([e for e in scene.project.design.endpoints if e.unit == hop.callee], hop)
    settled = bool(offered)
    offered = offered or _nearest(provider.contract.provides, hop)
    right = str(offered[0]) if offered else "no such route"
    cause = f"{hop.caller}'s contract calls {consumers[hop.caller]}, where {hop.callee} offers {right}."
    quotes = [consumers[hop.caller].source, *(endpoint.source for endpoint in offered)]
    patch = f"{hop.caller} calls {hop.callee} only on the routes that it provides: {right}."
    confidence = 0.92 if settled else 0.6
    return CallDiagnosis("contract_mismatch", confidence, cause, hop, quotes, tuple(consumers), (), patch, settled)


def status_mismatch(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A contract departs from the design on a status that the failure touches. Gives `contract_mismatch` for every unit
    that shares the error.
    """
    return _disputed(scene, hop, _status_points(scene, hop))


def field_mismatch(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A contract departs from the design on a field of the answer that the failure touches. Gives `contract_mismatch`
    for every unit that shares the error.
    """
    return _disputed(scene, hop, _field_points(scene, hop))


def request_mismatch(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A contract departs from the design on a field of the request that the failure touches. Gives `contract_mismatch`
    for every unit that shares the error.
    """
    return _disputed(scene, hop, _request_points(scene, hop))


def contracts_disagree(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The contracts of the two sides of a call differ, and the design does not say which is right. Gives
    `contract_mismatch` with a question.
    """
    provided, consumed = scene.provided(hop), dict(scene.consumers(hop)).get(hop.caller)
    if not provided or not consumed or hop.status is None or hop.status not in provided.responses:
        return None
    designed = scene.designed(hop)
    stated = designed.responses if designed else {}
    shape, listed = provided.responses[hop.status], stated.get(hop.status, {})
    points = [
        f"the field {name}"
        for name, field in consumed.responses.get(hop.status, {}).items()
        if (shape and name not in shape and not listed)
        or (name in shape and len({field.type, shape[name].type} - {""}) > 1 and not listed.get(name, Field()).type)
    ]
    if not stated and hop.status not in consumed.responses and consumed.responses.keys() - provided.responses.keys():
        points.append(f"the status {hop.status}")
    if not points:
        return None
    point = f"{points[0]} of {provided}"
    cause = f"The contracts of {hop.caller} and {hop.callee} differ on {point}, which the design leaves open."
    patch = f"State {point} as {hop.callee} provides it."
    quotes = [provided.source, consumed.source]
    return CallDiagnosis("contract_mismatch", 0.6, cause, hop, quotes, (hop.caller,), patch=patch, design_settles=False)


def _disputed(scene: Scene, hop: Hop, points: Iterator[Point]) -> CallDiagnosis | None:
    """The first point on which either side departs from the design, with every unit that shares the error."""
    provided, designed = scene.provided(hop), scene.designed(hop)
    if not designed:
        return None
    parties = ({hop.callee: provided} if provided else {}) | dict(scene.consumers(hop))
    for point in points:
        wrong = {unit: endpoint for unit, endpoint in parties.items() if point.holds(endpoint) is (not point.designed)}
        if not wrong.keys() & {hop.caller, hop.callee}:
            continue
        rule = f"{designed} {point.claim}"
        instead = point.instead(next(iter(wrong.values())))
        cause = f"The design says that {rule}, but the contract of {' and of '.join(wrong)} declares {instead}."
        quotes = [*_stating(scene, designed, point.keyword), *(endpoint.source for endpoint in wrong.values())]
        return CallDiagnosis("contract_mismatch", 0.9, cause, hop, quotes, tuple(wrong), patch=f"{rule}.")
    return None


def _status_points(scene: Scene, hop: Hop) -> Iterator[Point]:
    designed, provided, symptom = scene.designed(hop), scene.provided(hop), scene.symptom
    if not designed or hop.status is None:
        return
    consumed = dict(scene.consumers(hop)).get(hop.caller)
    listed = designed.responses.keys()
    # Rules that belong to no one endpoint, such as "every route answers 401 without a token", may apply too.
    general = {
        n for s in scene.project.design.statements if not s.route and s.unit in (hop.callee, None) for n in s.statuses
    }

    def lists(status: int, claim: str, designed_so: bool) -> Point:
        def holds(endpoint: Endpoint) -> bool | None:
            if status in endpoint.responses:
                return True
            # A consumer may leave out what it does not handle. It is wrong if it expects something else instead.
            rival = endpoint.responses.keys() - listed - general - ({500, 502, 503, 504} - {hop.status})
            tripped = endpoint is consumed and status == hop.status and hop in scene.chain and symptom.wrong_status
            return False if endpoint.responses and (endpoint is provided or rival or tripped) else None

        return Point(claim, holds, designed_so, str(status), lambda e: ", ".join(map(str, e.responses)))

    wanted = symptom.expected.status if symptom.wrong_status and hop in scene.chain else None
    if wanted and wanted != hop.status and (wanted >= 400 or hop is scene.top):
        elsewhere = any(wanted in e.responses for e in scene.project.design.endpoints if e.unit == hop.callee)
        own = any(wanted in s.statuses for s in scene.project.design.statements if not s.route and s.unit == hop.callee)
        if wanted in designed.responses or (hop is scene.top and own and not elsewhere):
            yield lists(wanted, f"answers {wanted} where the test expects it", True)
    if hop is scene.top and not (wanted and wanted in listed):
        return
    if hop.status in designed.responses:
        if hop is not scene.top and hop.caller in scene.project.units:
            yield lists(hop.status, f"answers {hop.status}", True)
    elif hop.status not in general and (
        any(n // 100 == hop.status // 100 for n in listed) or _is_relabelled(scene, hop)
    ):
        yield lists(hop.status, f"answers {' or '.join(map(str, listed))}, not {hop.status}", False)


def _is_relabelled(scene: Scene, hop: Hop) -> bool:
    """Whether the answer has an error code that the design gives this route under another status."""
    designed, codes = scene.designed(hop), Answer(hop.status, hop.response).codes
    listing = (s for s in scene.project.design.statements if designed and s.route == designed.route)
    return any(s.statuses and has_word(s.text, code) for s in listing for code in codes if code)


def _field_points(scene: Scene, hop: Hop) -> Iterator[Point]:
    designed, status = scene.designed(hop), hop.status
    if not designed or status is None or (hop is scene.top and scene.symptom.wrong_status):
        return
    consumed = dict(scene.consumers(hop)).get(hop.caller)
    promised, answered = designed.responses.get(status, {}), fields_in(hop.response)
    relied_on = consumed.responses.get(status, {}) if consumed else {}
    differences = scene.symptom.differences if hop in scene.chain else []
    touched = {d.name: d.expected for d in differences if hop is scene.top or d.name in promised | relied_on | answered}
    if hop is not scene.top and answered:
        for shape in (relied_on, {n: f for n, f in promised.items() if not relied_on or n in relied_on}):
            amiss = (n for n, f in shape.items() if not (_fits(f, answered[n]) if n in answered else f.is_optional))
            touched = dict.fromkeys(amiss) | touched
    for name, expected in touched.items():
        yield from _points_on(scene, hop, designed, name, expected)


def _points_on(scene: Scene, hop: Hop, designed: Endpoint, name: str, expected: object) -> Iterator[Point]:
    """Whether a field is there, its type and its value. Where the design lists no fields, its prose decides."""
    status, answered = hop.status or 0, fields_in(hop.response)
    listed = designed.responses.get(status, {})
    text = " ".join(
        s.text for s in scene.project.design.statements if s.unit == hop.callee or s.route == designed.route
    )

    def is_designed(field: str) -> bool:
        return field in listed or f"`{field}`" in text or (not listed and has_word(text, field))

    def is_present(endpoint: Endpoint) -> bool | None:
        shape = endpoint.responses.get(status)
        if not shape:
            return None
        if name in shape:
            return True
        return False if endpoint is scene.provided(hop) or not all(map(is_designed, shape)) else None

    def agrees(compare: Callable[[Field], bool]) -> Callable[[Endpoint], bool | None]:
        return lambda endpoint: compare(field) if (field := endpoint.responses.get(status, {}).get(name)) else None

    def declares(endpoint: Endpoint) -> str:
        return _spelled(endpoint.responses[status])

    if is_designed(name):
        yield Point(f"answers {status} with the field {name}", is_present, True, name, declares)
    elif name not in answered and any(map(is_designed, answered)):
        yield Point(
            f"answers {status} with {', '.join(list(answered)[:8])} and no {name}",
            is_present,
            False,
            str(status),
            declares,
        )
    promised = listed.get(name, Field())
    if promised.type:
        yield Point(
            f"gives {name} as {promised.type}", agrees(lambda f: f.type in ("", promised.type)), True, name, declares
        )
    consumed = dict(scene.consumers(hop)).get(hop.caller)
    awaited = consumed.responses.get(status, {}).get(name, Field()).values if consumed else ()
    rivals = [expected] if isinstance(expected, str) else sorted(awaited)
    if values := sorted(promised.values) or [value for value in rivals if has_word(text, value)]:
        # The design's value may be an example, so a contract is wrong only if the design never uses the contract's.
        spelling = "`{}`" if all(f"`{value}`" in text for value in values) else "{}"
        known = agrees(lambda f: all(value in values or has_word(text, spelling.format(value)) for value in f.values))
        yield Point(f"gives {name} as {' or '.join(values)}", known, True, values[0], declares)


def _request_points(scene: Scene, hop: Hop) -> Iterator[Point]:
    designed = scene.designed(hop)
    if not designed or not (hop in scene.chain or hop.caller in scene.project.units):
        return
    # However the design lays a request out, it has the fields of either contract that it names for this route.
    text = " ".join(s.text for s in scene.project.design.statements if s.route == designed.route)
    parties = filter(None, (scene.provided(hop), *dict(scene.consumers(hop)).values()))
    stated = designed.request or {name: Field() for e in parties for name in e.request if has_word(text, name)}
    for name, promised in stated.items():

        def holds(endpoint: Endpoint, name: str = name, kind: str = promised.type) -> bool | None:
            if name in endpoint.request:
                return not kind or endpoint.request[name].type in ("", kind) or (hop.status or 0) < 400
            return False if endpoint.request.keys() - stated.keys() else None

        sent = name in fields_in(hop.request) or name in hop.url_part("query")
        went_amiss = hop in scene.chain or not sent or (hop.status or 0) >= 400
        at_stake = sent if hop is scene.top else went_amiss
        if at_stake:
            claim = f"takes {name} as {promised.type}" if promised.type else f"takes {name}"
            yield Point(claim, holds, True, name, lambda endpoint: _spelled(endpoint.request))


def _spelled(shape: Shape) -> str:
    fields = (f"{name}: {' or '.join(sorted(field.values)) or field.type or 'any'}" for name, field in shape.items())
    return f"{{{shorten(', '.join(fields), 160, placeholder=' …')}}}"


def _fits(field: Field, value: object) -> bool:
    return field.admits(value) and (not field.values or str(value) in field.values)


def _stating(scene: Scene, designed: Endpoint, keyword: str) -> list[Quote]:
    about = (s for s in scene.project.design.statements if s.route == designed.route and has_word(s.text, keyword))
    return [designed.source, *[statement.source for statement in about][:1]]


def _nearest(endpoints: Iterable[Endpoint], hop: Hop) -> list[Endpoint]:
    return sorted(endpoints, key=lambda endpoint: -SequenceMatcher(None, str(endpoint), str(hop)).ratio())[:1]
