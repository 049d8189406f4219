"""Signals for a state that is wrong because of what was written to it, or never was."""

from collections import defaultdict
from collections.abc import Iterable

from mendloop.workers.triage.project.code import route_site, source_lines
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.services.scene import Finding, Scene
from mendloop.workers.triage.services.symptom import shown
from mendloop.workers.triage.services.trace import Hop


def altered_input(scene: Scene, hop: Hop) -> Finding | None:
    """A unit hands on a field of its own request with another value, which it does nowhere that it is meant to."""
    hops = [*scene.chain, *scene.earlier]
    outer = next((h for h in hops if h.callee == hop.caller and h.step == hop.step), None)
    received, sent = fields_in(outer.request if outer else None), fields_in(hop.request)
    if any(h is not hop and (h.step, h.caller, h.url) == (hop.step, hop.caller, hop.url) for h in hops):
        return None  # the amount may have been split between the calls
    for name, value in sent.items():
        was = received.get(name, value)
        if isinstance(value, int | float) and isinstance(was, int | float) and abs(was) != abs(value):
            cause = (
                f"{hop.caller} passes {name} {value} to {hop.callee} in {hop} instead of the {was} that it was given."
            )
            return Finding("impl_bug", 0.7, cause, hop, [outer.source] if outer else (), (hop.caller,))
    return None


def lost_write(scene: Scene, hop: Hop) -> Finding | None:
    """A peer reads a field back with another value than the case last wrote there, and its caller works from that."""
    if hop.method != "GET" or hop.caller not in scene.project.units or hop not in scene.chain:
        return None
    writes = (h for h in scene.earlier if h.callee == hop.callee and h.method != "GET" and (h.status or 500) < 300)
    if not (write := next(writes, None)):
        return None
    made = [f"{write.path}/{value}" for value in fields_in(write.response).values()]
    if not f"{write.path}/".startswith(f"{hop.path}/") and hop.path not in made:
        return None
    seen = fields_in(hop.response)
    for name, value in fields_in(write.request).items():
        if str(seen.get(name, value)).strip().lower() != str(value).strip().lower():
            cause = f"{hop.callee} answers {hop} with another {name} than {write} last gave it."
            return Finding("impl_bug", 0.65, cause, hop, [write.source], (hop.callee,))
    return None


def skipped_call(scene: Scene, reader: Hop) -> Finding | None:
    """The state that the test reads is stale, and a unit used earlier never makes the write that it declares."""
    for step in (hop for hop in scene.earlier if hop.method != "GET" and hop.callee != reader.callee):
        unit = scene.project.units.get(step.callee)
        made = [hop for hop in scene.records.hops if hop.caller == step.callee]
        if any((hop.case, hop.step, hop.callee) == (step.case, step.step, reader.callee) for hop in made):
            continue
        for write in unit.contract.consumes if unit and unit.contract else ():
            unused = not any(write.serves(hop.method, hop.path) for hop in made)
            if write.unit == reader.callee and write.method != "GET" and unused:
                cause = f"{step.callee} answers {step} without calling {write} on {write.unit}, so {reader} is stale."
                return Finding("impl_bug", 0.75, cause, step, [write.source], (step.callee,))
    return None


def unwritten_call(scene: Scene, reader: Hop) -> Finding | None:
    """A unit declares a write to the one whose state is wrong, but neither the run nor its code has that call."""
    for unit in scene.project.units.values():
        for write in unit.contract.consumes if unit.contract and not scene.broken else ():
            if write.unit != reader.callee or write.method == "GET":
                continue
            if any(hop.caller == unit.id and write.serves(hop.method, hop.path) for hop in scene.records.hops):
                continue
            lines = source_lines(scene.project, unit.id)
            if lines and not route_site(lines, write.method, write.path):
                cause = f"{unit.id} never calls {write} on {write.unit} as it declares, so {reader} is stale."
                return Finding("impl_bug", 0.7, cause, reader, [write.source], (unit.id,))
    return None


def stray_write(scene: Scene, reader: Hop) -> Finding | None:
    """The state that the test reads is what another unit made it, by a write that it should not have made so."""
    earlier = [hop for hop in scene.earlier if hop.callee == reader.callee and hop.caller in scene.project.units]
    writes = [hop for hop in earlier if hop.method != "GET" and (hop.status or 500) < 300]
    if writes and not scene.broken and (fault := _fault_of(scene, writes)):
        got, expected = scene.symptom.contrast
        cause = (
            f"{writes[0].caller} calls {writes[0]} {fault}, so {scene.top.callee} gives {got} instead of {expected}."
        )
        return Finding("impl_bug", 0.7, cause, writes[0], (), (writes[0].caller,))
    return None


def _values(bodies: Iterable[object]) -> list[object]:
    """Each value in the bodies, and each numeric field's total over them."""
    fields = [field for body in bodies for field in fields_in(body).items()]
    totals: dict[str, float] = defaultdict(int)
    for name, value in fields:
        totals[name] += value if type(value) in (int, float) else 0
    return [*(value for _, value in fields), *totals.values()]


def _is_question(scene: Scene, write: Hop) -> bool:
    """The failing step makes the same call, so it may be a POST that only asks."""
    return any(str(hop) == str(write) for hop in scene.chain)


def _fault_of(scene: Scene, writes: list[Hop]) -> str:
    """What is wrong with the latest write."""
    last, *before = writes
    outer = next((hop for hop in scene.earlier if hop.callee == last.caller and hop.step == last.step), None)
    if (
        outer
        and 400 <= (outer.status or 0) < 500
        and not any(hop.step == last.step for hop in before)
        and not _is_question(scene, last)
    ):
        return f"for a request that it then refuses with {outer.status}"
    if last.method == "DELETE" and any(hop.url == last.url for hop in before):
        return "a second time"
    sent = _values(hop.request for hop in writes)
    known = _values(hop.response for hop in scene.earlier if hop.callee == last.caller)
    for d in (d for d in scene.symptom.differences if d.got not in (0, 1) and d.expected not in (0, 1, None)):
        if d.got in sent and d.expected in known and d.expected not in sent:
            return f"with {shown(d.got)} where it had {shown(d.expected)}"
    return ""
