"""Signals for an outage that looks like the environment's, and that the unit's own source explains."""

import re
from collections.abc import Sequence
from itertools import combinations

from mendloop.workers.triage.ordinary.signals import OBSTACLES
from mendloop.workers.triage.project import code
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.project.locks import self_deadlocks
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.outages import TIMEOUT
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.trace import Hop

_BINDS = re.compile(r"(?i)(?:\blisten\w*|\bbind|server)\((.*)")
_DEFINES_OR_REMARKS = re.compile(r"\s*(?:(?:export |async )*(?:def|function|func)\b|#|//)")
_PORT = re.compile(r"(?i)(?<![a-z0-9_])(?:(?:\w+_)?port|\d{4,5})\b|\b\w+(?-i:Port)\b")
_MAX_SITES = 20


def port_bound_twice(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The unit found its port taken, and its source opens that port in two places. Gives `impl_bug`."""
    taken = next((line for line in scene.lines_of(hop.callee) if line.says(OBSTACLES["port_taken"])), None)
    if hop.status is not None or not taken or hop.callee not in scene.project.units:
        return None
    lines = code.source_lines(scene.project, hop.callee)
    sites = [line for line in lines if _BINDS.search(line.text) and not _DEFINES_OR_REMARKS.match(line.text)]
    for first, second in combinations(sites[:_MAX_SITES], 2):
        if _ports_opened(first, lines) & _ports_opened(second, lines):
            cause = f"{hop.callee} opens its own port twice and fails the second time, so {hop} got no answer."
            return CallDiagnosis("impl_bug", 0.75, cause, hop, [taken.source], (hop.callee,), [first, second])
    return None


def _ports_opened(site: Quote, lines: Sequence[Quote]) -> set[str]:
    """The names and numbers that the port is taken from. A port that is worked out from one is another port."""
    arguments = _BINDS.findall(site.text)[0]
    if re.search(r"(?i)port\w*\)? ?[-+] ?\d", arguments):
        return set()
    names = set(_PORT.findall(arguments))
    for name in list(names):
        assigned = re.compile(rf"\b{name} :?= ([^-+]*)$")
        for line in lines:
            for value in assigned.findall(line.text):
                names.update(_PORT.findall(value))
    return names


def deadlock(scene: Scene, hop: Hop) -> CallDiagnosis | None:
    """The call timed out, its route never worked again, and the unit's Python source takes a lock that it holds or
    never released. Gives `impl_bug`.
    """
    hops = scene.records.hops
    if hop.status is not None or not TIMEOUT.search(hop.error) or hop.callee not in scene.project.units:
        return None
    if any(later.status and later.status < 300 for later in hops[hops.index(hop) :] if str(later) == str(hop)):
        return None
    if not (sites := self_deadlocks(code.source_lines(scene.project, hop.callee))):
        return None
    cause = f"{hop.callee} waits for a lock that it already holds or never released, so {hop} got no answer."
    return CallDiagnosis("impl_bug", 0.75, cause, hop, (), (hop.callee,), sites[:2])
