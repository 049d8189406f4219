"""A signal for a state that is wrong because a write was never made."""

from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import Hop


def skipped_call(scene: Scene, reader: Hop) -> CallDiagnosis | None:
    """The state that the test reads is stale, because a unit never made a write that its contract declares. Gives
    `impl_bug`.
    """
    for step in (hop for hop in scene.earlier if hop.method != "GET" and hop.callee != reader.callee):
        unit = scene.project.units.get(step.callee)
        made = [hop for hop in scene.records.hops if hop.caller == step.callee]
        if any((hop.case, hop.step, hop.callee) == (step.case, step.step, reader.callee) for hop in made):
            continue
        if not unit or not unit.contract:
            continue
        for write in unit.contract.consumes:
            unused = not any(write.serves(hop.method, hop.path) for hop in made)
            if write.unit == reader.callee and write.method != "GET" and unused:
                cause = f"{step.callee} answers {step} without calling {write} on {write.unit}, so {reader} is stale."
                return CallDiagnosis("impl_bug", 0.75, cause, step, [write.source], (step.callee,))
    return None
