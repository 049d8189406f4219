"""From a recording to a run: each 5xx and each departure from a contract is a failure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.calls import Call
from mendloop.workers.contracts.error_pages import error_in
from mendloop.workers.contracts.finding import usable_contracts
from mendloop.workers.contracts.redaction import Redactor, path_of, request_of
from mendloop.workers.contracts.routing import calls_of_the_api
from mendloop.workers.contracts.shapes import asks
from mendloop.workers.reports.case import Case, Fault
from mendloop.workers.reports.model import Breach, Rule, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.recording import Recording, call_id
from mendloop.workers.reports.tally import tally
from mendloop.workers.system.masking import clean
from mendloop.workers.triage.project.files import Quote

if TYPE_CHECKING:
    from mendloop.workers.contracts.departures import Contract, Departure

TURNED_AWAY = (401, 403, 405, 407, 429)  # before any handler ran
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}


def run_of(format_name: str, recording: Recording, source: str, paths: ProjectPaths, design: Sequence[str]) -> Run:
    apis, problems = usable_contracts(paths.root, design)
    routed = calls_of_the_api(recording.calls, apis)
    redactor = Redactor(dict.fromkeys(recording.calls) | routed, recording.variables)
    audit = _Audit(redactor, problems)
    failures = {call: audit.failures_of(call, operation) for call, operation in routed.items()}
    if recording.calls and not routed and not recording.cases:
        problems[source] = f"{source}: none of its {len(recording.calls):,} calls is an answered call of the API"
    own = [_redacted(case, failures.get(call, []) if call else [], redactor) for case, call in recording.cases]
    return tally(format_name, [*audit.cases(), *own], source, paths).model_copy(
        update={
            "reached": tuple(sorted(map(clean, audit.reached))),
            "problems": {clean(file): clean(problem) for file, problem in problems.items()},
        }
    )


class _Audit:
    def __init__(self, redactor: Redactor, problems: dict[str, str]) -> None:
        self.reached: set[str] = set()
        self._redactor, self._problems = redactor, problems
        self._failed: dict[str, Case] = {}
        self._routes: dict[str, bool] = {}  # whether a call of it failed
        self._contract = cache(self._open)

    def cases(self) -> Iterator[Case]:
        yield from self._failed.values()
        for name in (call_id(route) for route, failed in self._routes.items() if not failed):
            yield Case(name, "passed" if name in self.reached else "skipped")

    def failures_of(self, call: Call, operation: Operation | None) -> list[Case]:
        """A failure that repeats is told as it was at first."""
        route = f"{call.method} {path_of(call, operation)}"
        found = (
            [self._server_error(call, operation, route)] if call.status >= 500 else self._held(call, operation, route)
        )
        self._routes[route] = self._routes.get(route, False) or bool(found)
        return [self._failed.setdefault(case.id, case) for case in found]

    def _open(self, api: Api) -> "Contract":
        from mendloop.workers.contracts.departures import Contract  # slow to import

        return Contract(api, self._redactor)

    def _held(self, call: Call, operation: Operation | None, route: str) -> list[Case]:
        reached: set[tuple[str, ...]] = {()}
        departures = []
        if operation:
            try:
                outcome = self._contract(operation.api).hold(call, operation)
            except Exception as error:  # a broken contract can make the library raise anything
                rule = operation.source
                cause = f"{rule.file}: line {rule.line}: {route} cannot be checked ({type(error).__name__})"
                self._problems.setdefault(operation.api.file, cause)
                return []
            departures = [_failure(call, operation, departure) for departure in outcome.departures]
            reached |= outcome.reached
        for place in reached:
            if call.status not in TURNED_AWAY or place[:1] == (str(call.status),):
                self.reached.add(call_id(route, place))
        return departures

    def _server_error(self, call: Call, operation: Operation | None, route: str) -> Case:
        error, stack = map(self._redactor.text, error_in(call.response))
        said = f"{route} answers {call.status}{_PHRASES.get(call.status, '')}{error and ': '}{error}"
        rules = (operation.node.quote("responses"),) if operation else ()
        fault = _fault(call, operation, "server_error", said, rules, "" if stack else f"{route} 5xx")
        fault.stack, fault.error_type = stack, error.partition(":")[0]
        return Case(call_id(route, ["5xx"]), "failed", fault=fault)


def _failure(call: Call, operation: Operation, departure: "Departure") -> Case:
    name, said = call_id(str(operation), departure.place), f"{operation} {departure.said}"
    return Case(
        name, "failed", fault=_fault(call, operation, departure.kind, said, departure.rules, departure.cause or name)
    )


def _fault(call: Call, operation: Operation | None, kind: str, said: str, rules: Sequence[Quote], cause: str) -> Fault:
    quotes = (*rules, operation.source) if operation else ()
    breach = Breach.model_validate(
        {
            "kind": kind,
            "method": clean(call.method),
            "path": clean(path_of(call, operation)),
            "operation_id": clean(str(operation.node.get("operationId", ""))) if operation else "",
            "status": call.status,
            "rules": [Rule(file=quote.file, line=quote.line or 1, text=clean(quote.text)) for quote in quotes],
            "cause": clean(cause),
        }
    )
    detail = {"request": request_of(call, operation)}
    if operation:
        detail["expected"] = asks(operation, call.status if kind == "answer" else None)
    file, line = (rules[0].file, rules[0].line) if rules else (None, None)
    return Fault(said, file=file, line=line, detail=detail, breach=breach)


def _redacted(case: Case, of_its_call: Sequence[Case], redactor: Redactor) -> Case:
    """A test of the recorder's own. If it fails over a breach of its call, the two are one bug."""
    case = replace(case, id=redactor.text(case.id), suite=redactor.text(case.suite))
    if not case.fault:
        return case
    message = redactor.text(case.fault.message)
    for other in of_its_call:
        if other.fault and other.fault.breach and _explains(other, other.fault.breach, f"{case.id} {message}"):
            return replace(case, fault=replace(other.fault, output=message))
    return replace(case, fault=replace(case.fault, message=message))


def _explains(failure: Case, breach: Breach, said: str) -> bool:
    field = failure.id.rpartition(" ")[2]
    return breach.kind in ("server_error", "status") or field == "content" or field in said
