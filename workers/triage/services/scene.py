"""Everything that a signal may look at for one failure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mendloop.workers.reports.model import Run
from mendloop.workers.system.masking import mask_value
from mendloop.workers.triage.project import code
from mendloop.workers.triage.project.endpoints import Endpoint, find
from mendloop.workers.triage.project.files import Quote, is_file
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.services.log import LogLine, first_error, read_log, request_in
from mendloop.workers.triage.services.symptom import Answer, Symptom
from mendloop.workers.triage.services.trace import Hop, calls_within, chain_from, read_trace

# A runner stamps a service's output when it reads it, which is a little after the call has ended.
LOG_LAG_SECONDS = 0.5
UNTRACED = Quote("", "")  # the source of a call that is in no trace, and was rebuilt from the report


@dataclass(frozen=True)
class Records:
    """What a run left behind."""

    hops: Sequence[Hop] = ()
    log: Sequence[LogLine] = ()
    problems: tuple[str, ...] = ()


def read_records(project: Project, run: Run, symptoms: Sequence[Symptom]) -> Records:
    """The trace and the log. Of a huge one, the part around the first symptom."""
    if run.folder is None:
        return Records()
    root = project.root
    trace, log = (f"{run.folder}/{name}".removeprefix("./") for name in ("http-trace.ndjson", "process.log"))
    moments = [symptom.time for symptom in symptoms if symptom.time]
    try:
        hops = read_trace(root, trace, moments[0] if moments else None) if is_file(root, trace) else []
        last_calls = {hop.case: hop.start for hop in hops}
        moments += filter(None, (last_calls.get(symptom.case) for symptom in symptoms))
        names = sorted({*project.units, *(hop.callee for hop in hops)} - {""})
        return Records(hops, list(read_log(root, log, names, moments)) if is_file(root, log) else [])
    except OSError as error:
        return Records(problems=(f"{run.folder}: {error.strerror}",))


@dataclass(frozen=True)
class Scene:
    """One failure with all that is known of it. `top` is the call that the test itself made."""

    project: Project
    records: Records
    symptom: Symptom
    top: Hop

    @cached_property
    def chain(self) -> list[Hop]:
        """The test's failing call and all that it led to."""
        return chain_from(self.top, self.records.hops)

    @cached_property
    def earlier(self) -> list[Hop]:
        """The calls of this case's earlier steps, latest first. They passed, but may have left a wrong state."""
        hops = self.records.hops
        before = hops[: hops.index(self.top)] if self.top in hops else ()
        return [hop for hop in reversed(before) if hop.case == self.top.case and hop not in self.chain][:100]

    @cached_property
    def broken(self) -> Hop | None:
        """The deepest call that got a 5xx or no answer, unless a retry mended it or the test wants an outage."""
        if (self.symptom.expected.status or 0) >= 500:
            return None
        failed = _unmended(self.chain)
        return next((hop for hop in reversed(failed) if not set(self.within(hop)) & set(failed)), None)

    @property
    def swallowed(self) -> list[Hop]:
        """Calls between units that failed in an earlier step, though the test was told that all was well."""
        told = {hop.step for hop in self.earlier if hop.caller == self.top.caller and not hop.is_broken}
        return [hop for hop in _unmended(self.earlier[::-1]) if hop.step in told]

    @cached_property
    def unrouted(self) -> list[Hop]:
        """Writes in earlier cases that found no route at a unit that this case uses, and so may have left it stale."""
        hops, used = self.records.hops, {hop.callee for hop in self.chain}
        lost = (h for h in hops[: hops.index(self.top)] if h.status in (404, 405) and h.method != "GET")
        return [h for h in lost if h.caller in self.project.units and h.callee in used and not self.provided(h)][:3]

    def within(self, hop: Hop) -> list[Hop]:
        return calls_within(hop, self.chain)

    def lines_of(self, unit: str) -> list[LogLine]:
        return [line for line in self.records.log if line.unit == unit]

    def lines_during(self, hop: Hop) -> list[LogLine]:
        """What the callee logged during a call. If it answered and no line's time fits, all that it logged."""
        lines = self.lines_of(hop.callee)
        return [line for line in lines if hop.covers(line.time, LOG_LAG_SECONDS)] or (lines if hop.status else [])

    def designed(self, hop: Hop) -> Endpoint | None:
        """The call's endpoint as the design gives it."""
        return find(self.project.design.endpoints, hop.method, hop.path, hop.callee)

    def provided(self, hop: Hop) -> Endpoint | None:
        """The call's endpoint as the callee's contract gives it."""
        contract = self.project.contract_of(hop.callee)
        return find(contract.provides, hop.method, hop.path) if contract else None

    def declared(self, hop: Hop) -> Endpoint | None:
        return self.designed(hop) or self.provided(hop)

    def alike(self, hop: Hop) -> Iterator[Hop]:
        """The run's calls of the same endpoint."""
        endpoint, calls = self.declared(hop), (h for h in self.records.hops if h.callee == hop.callee)
        return (h for h in calls if (endpoint.serves(h.method, h.path) if endpoint else str(h) == str(hop)))

    def consumers(self, hop: Hop) -> Iterator[tuple[str, Endpoint]]:
        """Each unit whose contract says that it makes this call."""
        for unit in self.project.units.values():
            if unit.contract and (endpoint := find(unit.contract.consumes, hop.method, hop.path, hop.callee)):
                yield unit.id, endpoint

    def site(self, unit: str, hop: Hop) -> list[Quote]:
        """The line where the unit handles or makes the call, if it can be found."""
        endpoint = dict(self.consumers(hop)).get(unit) or self.provided(hop) or self.designed(hop)
        lines = code.source_lines(self.project, unit)
        site = code.route_site(lines, hop.method, endpoint.path if endpoint else hop.path)
        return [site] if site else []


def _unmended(hops: Sequence[Hop]) -> list[Hop]:
    """The calls that got a 5xx or no answer on their last try."""
    last_tries = {(hop.step, hop.caller, hop.method, hop.url): hop for hop in hops}
    return [hop for hop in last_tries.values() if hop.is_broken]


def scene_of(project: Project, records: Records, symptom: Symptom) -> Scene | None:
    """Tie a failure to its call in the trace. Without one, the call is rebuilt from what the report says."""
    top = _traced(project, records.hops, symptom) or _reported(project, symptom)
    if top is None:
        return None
    if top not in records.hops:
        records = replace(records, hops=[*records.hops, *_logged_within(project, records.log, top), top])
    if symptom.got == Answer():
        symptom = replace(symptom, got=Answer(top.status, mask_value(top.response), top.error))
    return Scene(project, records, symptom, top)


def _traced(project: Project, hops: Sequence[Hop], symptom: Symptom) -> Hop | None:
    def fit(hop: Hop) -> tuple[object, ...]:
        gap_seconds = abs(symptom.time - hop.start - hop.duration_seconds) if symptom.time and hop.start else 0
        from_test = hop.caller not in project.units
        return hop.step == symptom.step, from_test, hop.status == symptom.got.status, -gap_seconds

    asked = [hop for hop in hops if not symptom.path or (hop.method, hop.path) == (symptom.method, symptom.path)]
    of_case = [hop for hop in hops if hop.case == symptom.case and hop.step == symptom.step]
    fitting = [hop for hop in asked if hop.case == symptom.case or (symptom.path and not hop.case)]
    return max(reversed(fitting or [hop for hop in of_case if hop.caller not in project.units]), key=fit, default=None)


def _reported(project: Project, symptom: Symptom) -> Hop | None:
    provided = (endpoint for unit in project.units.values() if unit.contract for endpoint in unit.contract.provides)
    endpoint = find([*project.design.endpoints, *provided], symptom.method, symptom.path)
    involves = symptom.failure.detail.get("involves")
    involved = [unit for unit in project.units if isinstance(involves, list) and unit in involves]
    callee = (endpoint and endpoint.unit) or (involved[0] if len(involved) == 1 else None)
    got = symptom.got
    if not callee or not symptom.path or not (got.status or got.error):
        return None
    hop = Hop("test", callee, symptom.method, symptom.path, UNTRACED, got.status, got.error, response=got.body)
    start = symptom.time and symptom.time - LOG_LAG_SECONDS
    return replace(hop, case=symptom.case, start=start, duration_seconds=LOG_LAG_SECONDS)


def _logged_within(project: Project, log: Sequence[LogLine], outer: Hop, callers: Sequence[str] = ()) -> Iterator[Hop]:
    """With no trace, rebuild the calls behind a failure from the requests and errors that each peer logged."""
    lines = [line for line in log if outer.covers(line.time, LOG_LAG_SECONDS)]
    served = [(line, request) for line in lines if line.unit == outer.callee and (request := request_in(line))]
    ours = [i for i, (_, request) in enumerate(served) if request == (outer.method, outer.path, outer.status)]
    if ours and outer.start:
        # The call began after the request before it was logged, and ended when it was logged itself.
        end_of_call = outer.start + outer.duration_seconds
        place = min(ours, key=lambda i: abs((served[i][0].time or 0) - end_of_call))
        lines = lines[lines.index(served[place - 1][0]) if place else 0 : lines.index(served[place][0])]
    contract = project.contract_of(outer.callee)
    consumed = contract.consumes if contract else ()
    for peer in (unit for unit in project.units if unit not in callers and any(e.unit == unit for e in consumed)):
        theirs, hop = [line for line in lines if line.unit == peer], replace(outer, caller=outer.callee, callee=peer)
        calls = [
            replace(hop, method=request[0], url=request[1], status=request[2], response=None, source=line.source)
            for line in theirs
            if ours and (request := request_in(line)) and find(consumed, request[0], request[1], peer)
        ]
        if not calls and outer.status == 500 and first_error(theirs):
            calls = [replace(hop, response=None)]
        # A gateway's status tells of a call that no peer logged, so those that went well are not the whole story.
        for call in (call for call in calls[-1:] if call.is_broken or (outer.status or 0) <= 500):
            yield from _logged_within(project, log, call, (*callers, outer.callee))
            yield call
