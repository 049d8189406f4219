"""Signals for a call that got a 5xx or no answer: did the environment fail, or the unit?"""

import re
from collections.abc import Sequence
from dataclasses import replace

from mendloop.workers.triage.ordinary.signals import OBSTACLES
from mendloop.workers.triage.project import code
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.log import ENDED, EXCEPTION, LAUNCHED, READY, LogLine, first_error
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import Hop

NETWORK = OBSTACLES["network"]
RESOURCE = re.compile("|".join(p.pattern for name, p in OBSTACLES.items() if name not in ("network", "killed")), re.I)
TIMEOUT = re.compile(r"(?i)time(?:d[ -]?)?out|deadline|aborted due|超时")
KILLED = re.compile(
    r"sig(?:kill|term|hup|int)|signal\W{1,3}(?:9|15)\b|(?:code|status|码)\W{1,3}(?:137|143|-9|-15)\b|killed|杀死"
)
FROZEN = re.compile(r"sigstop|\bstat(?:e)?\W{1,3}t\b|\(stopped\)|suspended|frozen|paused|挂起|暂停")
WAITS = re.compile(r"(?i)\b(?:sleep|setTimeout|wait|acquire)\s*\(|while\s*\(?true")
PORT = re.compile(r"(?:port\W{1,3}|端口\W{0,3}|[\w\]]:|\s:)(\d{4,5})\b")
EXIT_LAG_SECONDS = 1.0
GATEWAY_STATUSES = (502, 503, 504)


def untraced_crash(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The callee could not reach a peer that had crashed, in a call that the trace lacks. Gives `impl_bug`."""
    lines = scene.lines_during(hop) or scene.lines_of(hop.callee)
    if scene.within(hop) or not (hop.status in GATEWAY_STATUSES or any(line.says(NETWORK) for line in lines)):
        return None
    own = process_ended(scene, hop)
    if hop.status is None and not (own and NETWORK.search(own.cause.lower())):
        return None
    for peer in (unit for unit in scene.project.units if unit != hop.callee):
        unanswered = replace(hop, callee=peer, status=None, error="")
        if (ending := process_ended(scene, unanswered)) and ending.category == "impl_bug" and len(ending.quotes) > 1:
            return replace(ending, hop=hop, confidence=0.8)
    return None


def process_ended(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit's process was gone when it was called. Gives `infra_flake` if it was killed or stopped by its
    environment, and `impl_bug` if it crashed or quit by itself.
    """
    if hop.status is not None or TIMEOUT.search(hop.error):
        return None
    final_lines = _final_lines(scene, hop)
    end = next((line for line in final_lines if line.says(ENDED) and not EXCEPTION.search(line.text)), None)
    if end and end.says(KILLED):
        cause = f"{hop.callee} was killed from outside, so {hop} got no answer."
        return CallDiagnosis("infra_flake", 0.9, cause, hop, [end.source])
    if not end and any(line.says(READY) for line in final_lines[-3:]):
        return None
    error, ending = first_error(final_lines), [end.source] if end else []
    if blocked := _environment(error, final_lines):
        cause = f"{hop.callee} was stopped by its environment ({_gist(blocked)}), so {hop} got no answer."
        return CallDiagnosis("infra_flake", 0.92, cause, hop, [blocked.source, *ending])
    if error and (end or EXCEPTION.search(error.text)):
        cause = f"{hop.callee} crashed ({_gist(error)}) instead of answering {hop}."
        sites = code.stack_sites(scene.project, hop.callee, "\n".join(line.text for line in final_lines))
        return CallDiagnosis(
            "impl_bug", 0.92 if end else 0.7, cause, hop, [error.source, *ending], (hop.callee,), sites
        )
    if end:
        cause = f"{hop.callee} exited by itself instead of answering {hop}."
        return CallDiagnosis("impl_bug", 0.6, cause, hop, ending, (hop.callee,))
    return None


def port_squatted(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit found its port taken and no call to it ever succeeded, so another server gave the answer. Gives
    `infra_flake`.
    """
    taken = next((line for line in scene.lines_of(hop.callee) if line.says(OBSTACLES["port_taken"])), None)
    if not taken or not hop.status:
        return None
    if any((call.status or 500) < 400 for call in scene.records.hops if call.callee == hop.callee):
        return None
    cause = f"Another server holds the port of {hop.callee} ({_gist(taken)}), and answered {hop} with {hop.status}."
    return CallDiagnosis("infra_flake", 0.88, cause, hop, [taken.source])


def killed_between_steps(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit was killed and started again in the middle of the case, and so forgot the earlier steps. Gives
    `infra_flake`.
    """
    first = next((h for h in reversed(scene.earlier) if h.callee == hop.callee), None)
    if not first:
        return None
    for line in scene.lines_of(hop.callee):
        if line.says(KILLED) and line.says(ENDED) and _is_after(line, first) and not _is_after(line, hop):
            cause = f"{hop.callee} was killed from outside between {first} and {hop}, and lost what it was told."
            return CallDiagnosis("infra_flake", 0.8, cause, hop, [line.source])
    return None


def wrong_address(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit listens on another port than the one that was called. Gives `impl_bug`.

    The caller is blamed, unless it is the test or the log shows that the callee was launched with the called port.
    """
    lines = scene.lines_of(hop.callee)
    ready = next((line for line in lines if line.says(READY) and PORT.search(line.text)), None)
    called = hop.url_part("address").rpartition(":")[2]
    if hop.status is not None or not ready or not called.isdecimal():
        return None
    answered = {h.url_part("address").rpartition(":")[2] for h in scene.records.hops if h.status}
    if called in answered or called in PORT.findall(ready.text):
        return None
    assigned = any(line.says(LAUNCHED) and called in PORT.findall(line.text) for line in lines)
    unit = hop.caller if hop.caller in scene.project.units and not assigned else hop.callee
    cause = f"{hop.caller} calls {hop.callee} on port {called}, but it listens on {PORT.findall(ready.text)[0]}."
    return CallDiagnosis("impl_bug", 0.75, cause, hop, [ready.source], (unit,))


def not_started(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit was called before it had answered anyone or said that it was ready. Gives `infra_flake`."""
    lines, hops = scene.lines_of(hop.callee), scene.records.hops
    if hop.status is not None or hop.callee not in scene.project.units or hop not in hops:
        return None
    ready = next((line for line in lines if line.says(READY)), None)
    had_answered = any(call.status for call in hops[: hops.index(hop)] if call.callee == hop.callee)
    if had_answered or (ready and not _is_after(ready, hop)):
        return None
    cause = f"{hop.callee} had not started when {hop.caller} called {hop} ({hop.error or 'no answer'})."
    return CallDiagnosis(
        "infra_flake", 0.85 if scene.records.log else 0.6, cause, hop, [line.source for line in lines[:1]]
    )


def process_frozen(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A call got no answer, and the log says that the unit was suspended. Gives `infra_flake`."""
    frozen = next(
        (line for line in scene.lines_of(hop.callee) if line.says(FROZEN) and hop.path not in line.text), None
    )
    if hop.status is not None or not frozen:
        return None
    cause = f"{hop.callee} was suspended from outside, so {hop} got no answer in time."
    return CallDiagnosis("infra_flake", 0.9, cause, hop, [frozen.source])


def environment_in_handler(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """This call's own error is a full disk, a lost connection or the like. Gives `infra_flake`."""
    lines = scene.lines_during(hop)
    error = first_error(lines)
    if blocked := _environment(error, lines):
        cause = f"{hop.callee} could not answer {hop} because its environment failed ({_gist(blocked)})."
        return CallDiagnosis("infra_flake", 0.88, cause, hop, [blocked.source])
    body = str(hop.response).lower()
    if not error and (found := RESOURCE.search(body) or NETWORK.search(body)):
        cause = f"{hop.callee} could not answer {hop} because its environment failed ({found[0]})."
        return CallDiagnosis("infra_flake", 0.75, cause, hop)
    return None


def outside_service(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A unit called a service outside the project, and got a 5xx or no answer. Gives `infra_flake`."""
    if hop.callee in scene.project.units or hop.caller not in scene.project.units:
        return None
    cause = f"{hop.callee}, which is no unit of this project, failed {hop} with {hop.status or hop.error}."
    return CallDiagnosis("infra_flake", 0.75, cause, hop)


def exception_in_handler(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit logged an error while it handled the call. Gives `impl_bug`."""
    lines = scene.lines_during(hop)
    error = first_error(lines)
    # A write to a caller that has given up is a result of a timeout, not its cause.
    if not error or re.search(r"(?i)broken ?pipe|epipe", error.text):
        return None
    sites = code.stack_sites(scene.project, hop.callee, "\n".join(line.text for line in lines))
    if hop.status in (None, *GATEWAY_STATUSES) and not sites:
        return None
    cause = f"{hop.callee} raises an error ({_gist(error)}) instead of answering {hop}."
    return CallDiagnosis("impl_bug", 0.9, cause, hop, [error.source], (hop.callee,), sites)


def handler_hangs(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """A route times out again and again while the unit serves others, or it is the only one that times out and its code
    waits. Gives `impl_bug`.
    """
    if hop.status is not None or not TIMEOUT.search(hop.error):
        return None
    calls = [(scene.declared(h) or str(h), h.status) for h in scene.records.hops if h.callee == hop.callee]
    lost = [index for index, (_, status) in enumerate(calls) if status is None]
    stuck = [calls[index][0] for index in lost]
    if not lost:
        return None
    serves_others = any(status and route not in stuck for route, status in calls[lost[0] : lost[-1]])
    lines = code.source_lines(scene.project, hop.callee)
    waits = [q for site in scene.site(hop.callee, hop) for q in code.handler(lines, site) if WAITS.search(q.text)]
    if not serves_others and not (waits and all(route == stuck[0] for route in stuck)):
        return None
    cause = f"{hop.callee} hangs on {hop} instead of answering, while it serves its other routes."
    return CallDiagnosis("impl_bug", 0.7, cause, hop, (), (hop.callee,), waits)


def lost_in_transit(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The call got no answer, or a gateway's error, and the unit shows no fault of its own. Gives `infra_flake`."""
    if hop.status not in (None, *GATEWAY_STATUSES) or (scene.within(hop) and hop.status is not None):
        return None
    cause = (
        f"{hop} to {hop.callee} ended in {hop.status or hop.error or 'no answer'}, with no fault logged by the unit."
    )
    return CallDiagnosis("infra_flake", 0.7 if hop.status is None and scene.records.log else 0.55, cause, hop)


def _final_lines(scene: Scene, hop: Hop) -> list[LogLine]:
    """What was logged of the callee from its last answer to this call. An error that it survived did not end it."""
    answered = (h.start for h in scene.records.hops if h.callee == hop.callee and h.status and h.start)
    since = max((start for start in answered if start <= (hop.start or start)), default=0)
    lines = (line for line in scene.lines_of(hop.callee) if line.time is None or line.time >= since)
    teardown = _teardown(scene)
    return [line for line in lines if not _is_after(line, hop, EXIT_LAG_SECONDS) and line not in teardown]


def _teardown(scene: Scene) -> list[LogLine]:
    """Several units killed after the last call were stopped by the runner."""
    last = max(scene.records.hops, key=lambda hop: hop.start or 0)
    kills = [line for line in scene.records.log if _is_after(line, last) and line.says(KILLED)]
    return kills if len({line.unit for line in kills}) > 1 else []


def _environment(error: LogLine | None, lines: Sequence[LogLine]) -> LogLine | None:
    """The line that makes an error environmental: the error itself, or the cause that it wraps."""
    causes = [line for line in lines if re.match(r"(?i)\s*(?:caused by|\[cause\]|code:)", line.text)]
    # A cause that is logged without a stack is often a warning, or has no level at all.
    suspects = [error, *causes] if error else [line for line in lines if line.says(RESOURCE)]
    return next((line for line in suspects if line.says(RESOURCE) or line.says(NETWORK)), None)


def _is_after(line: LogLine, hop: Hop, slack_seconds: float = 0) -> bool:
    return bool(line.time and hop.start and line.time > hop.start + hop.duration_seconds + slack_seconds)


def _gist(line: LogLine) -> str:
    named = re.search(r"\w*(?:Error|Exception)(?: \[\w+\])?:.*|panic.*", line.text)
    return (named[0] if named else line.text).strip()[:140]
