"""The `diff_contract_vs_impl` tool: a unit's declared routes, statuses and fields against its calls and its code."""

from collections.abc import Iterator
from typing import Any

from mendloop.workers.reports.model import Run
from mendloop.workers.system.masking import mask
from mendloop.workers.triage.project.code import route_site, source_lines
from mendloop.workers.triage.project.contracts import Contract
from mendloop.workers.triage.project.endpoints import VALUE_TYPES, Endpoint, fields_in, find
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.services.scene import read_records
from mendloop.workers.triage.services.symptom import symptom_of
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import has_word

MAX_DIVERGENCES = 50

Divergence = tuple[str, str, str]  # kind, endpoint, detail


def diff_contract_vs_impl(project: Project, run: Run, unit: str) -> dict[str, Any]:
    """`{matches, divergences}`. With no contract to compare, `matches` is None and `error` says why."""
    contract = project.contract_of(unit)
    if contract is None:
        why = "has no readable contract" if unit in project.units else f"is not one of {', '.join(project.units)}"
        return {"matches": None, "divergences": [], "error": f"{unit} {why}"}
    symptoms = [symptom_of(failure) for failure in run.failures[:1]]
    hops = [hop for hop in read_records(project, run, symptoms).hops if hop.status]
    found = [divergence for hop in hops for divergence in _in_trace(contract, unit, hop)]
    lines = source_lines(project, unit)
    if lines:
        for endpoint in contract.provides:
            calls = (hop for hop in hops if hop.callee == unit and endpoint.serves(hop.method, hop.path))
            found += _in_code(endpoint, lines, [hop for hop in calls if hop.status in endpoint.responses])
    divergences = [
        {"kind": kind, "endpoint": mask(where), "detail": what} for kind, where, what in dict.fromkeys(found)
    ]
    return {"matches": not divergences, "divergences": divergences[:MAX_DIVERGENCES]}


def _in_trace(contract: Contract, unit: str, hop: Hop) -> Iterator[Divergence]:
    if unit not in (hop.caller, hop.callee):
        return
    verb, declared = ("provides", contract.provides) if hop.callee == unit else ("consumes", contract.consumes)
    endpoint = find(declared, hop.method, hop.path, hop.callee)
    if endpoint is None:
        yield "route", str(hop), f"called in the trace, but not among the routes that {unit} {verb}"
    elif endpoint.responses and hop.status not in endpoint.responses:
        yield "status", str(endpoint), f"answered {hop.status}; declared: {', '.join(map(str, endpoint.responses))}"
    elif answered := fields_in(hop.response):
        for name, field in endpoint.responses.get(hop.status or 0, {}).items():
            if name not in answered and not field.is_optional:
                yield "field", str(endpoint), f"the {hop.status} answer has no {name}"
            elif name in answered and not field.admits(answered[name]):
                yield "field", str(endpoint), f"{name} is {VALUE_TYPES[type(answered[name])]}; declared: {field.type}"


def _in_code(endpoint: Endpoint, lines: list[Quote], answers: list[Hop]) -> Iterator[Divergence]:
    """What the trace shows to work is not looked for: code may spell it in ways that a search cannot follow."""
    if not answers and not route_site(lines, endpoint.method, endpoint.path):
        yield "route", str(endpoint), "declared, but neither answered in the trace nor spelled in the code"
        return
    code = "\n".join(line.text for line in lines)
    for status, shape in endpoint.responses.items():
        if any(hop.status == status for hop in answers):
            continue
        if status != 200 and not has_word(code, str(status)):
            yield "status", str(endpoint), f"{status} is declared, but is neither in the trace nor in the code"
        for name in (name for name in shape if not has_word(code, name)):
            yield "field", str(endpoint), f"{name} is declared, but is neither in the trace nor in the code"
