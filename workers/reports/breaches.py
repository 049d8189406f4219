"""From a recording to a run: each 5xx and each departure from a contract is a failure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.calls import Call
from mendloop.workers.contracts.discovery import usable_contracts
from mendloop.workers.contracts.error_pages import error_in
from mendloop.workers.contracts.outcome import Departure, Outcome
from mendloop.workers.contracts.redaction import Redactor, path_of, request_of
from mendloop.workers.contracts.routing import calls_of_the_api
from mendloop.workers.contracts.shapes import asks
from mendloop.workers.reports.case import Case, Fault, Status
from mendloop.workers.reports.model import Breach, Rule, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.recording import Recording, call_id, for_any_request
from mendloop.workers.reports.tally import tally
from mendloop.workers.system.masking import clean

if TYPE_CHECKING:
    from mendloop.workers.contracts.departures import Contract

TURNED_AWAY = (401, 403, 405, 407, 429)  # statuses with which a server refuses a call before any handler runs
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
    """Checks the calls one by one, and gathers their failures and the parts of the contract that they exercised."""

    def __init__(self, redactor: Redactor, problems: dict[str, str]) -> None:
        self.reached: set[str] = set()
        self._redactor, self._problems = redactor, problems
        self._failed: dict[tuple[str, ...], Case] = {}
        self._routes: dict[str, set[Status]] = defaultdict(set)
        self._contract = cache(self._open)

    def cases(self) -> Iterator[Case]:
        """The failures, and a case for each route that has none."""
        yield from self._failed.values()
        for route, statuses in self._routes.items():
            if "failed" not in statuses:
                yield Case(call_id(route), "passed" if "passed" in statuses else "skipped")

    def failures_of(self, call: Call, operation: Operation | None) -> list[Case]:
        """The call's failures. One that an earlier call had too is reported as that call showed it."""
        route, request = f"{call.method} {path_of(call, operation)}", request_of(call, operation)
        outcome = self._outcome(call, operation, route)
        # A call that was turned away shows nothing of the route but that refusal.
        reached = list(outcome.reached)
        if call.status in TURNED_AWAY:
            reached = [place for place in reached if place[:1] == (str(call.status),)]
        self.reached.update(call_id(route, place, request) for place in reached)
        if outcome.departures:
            self._routes[route].add("failed")
        else:
            self._routes[route].add("passed" if () in reached else "skipped")  # the empty place is the route itself
        failures = []
        for departure in outcome.departures:
            frames = (line for line in departure.stack.splitlines() if line.startswith(" "))
            if (key := (route, *departure.place, *frames)) not in self._failed:
                fault = _fault(call, operation, departure, route, request)
                self._failed[key] = Case(call_id(route, departure.place, request), "failed", fault=fault)
            failures.append(self._failed[key])
        return failures

    def _outcome(self, call: Call, operation: Operation | None, route: str) -> Outcome:
        if call.status >= 500:
            return Outcome([self._server_error(call, operation)])
        if not operation:
            return Outcome(reached={()})
        try:
            return self._contract(operation.api).hold(call, operation)
        except Exception as error:  # a broken contract can make the library raise anything
            rule = operation.source
            cause = f"{rule.file}: line {rule.line}: {route} cannot be checked ({type(error).__name__})"
            self._problems.setdefault(operation.api.file, cause)
            return Outcome()

    def _open(self, api: Api) -> "Contract":
        from mendloop.workers.contracts.departures import Contract  # slow to import

        return Contract(api, self._redactor)

    def _server_error(self, call: Call, operation: Operation | None) -> Departure:
        error, stack = map(self._redactor.text, error_in(call.response))
        description = f"answers {call.status}{_PHRASES.get(call.status, '')}" + (f": {error}" if error else "")
        rules = (operation.node.quote("responses"),) if operation else ()
        return Departure("server_error", ("5xx",), description, rules, error_type=error.partition(":")[0], stack=stack)


def _fault(call: Call, operation: Operation | None, departure: Departure, route: str, request: str) -> Fault:
    quotes = (*departure.rules, operation.source) if operation else ()
    rules = tuple(Rule(file=quote.file, line=quote.line or 1, text=clean(quote.text)) for quote in quotes)
    breach = Breach(
        kind=departure.kind,
        method=clean(call.method),
        path=clean(path_of(call, operation)),
        operation_id=clean(operation.id) if operation else "",
        status=call.status,
        rules=rules,
        cause="" if departure.stack else clean(departure.cause or call_id(route, departure.place)),
    )
    detail = {"request": request}
    if operation:
        detail["expected"] = asks(operation, call.status if departure.kind == "answer" else None)
    return Fault(
        f"{route} {departure.description}",
        stack=departure.stack,
        error_type=departure.error_type,
        file=rules[0].file if rules else None,
        line=rules[0].line if rules else None,
        detail=detail,
        breach=breach,
    )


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


def _explains(failure: Case, breach: Breach, test_text: str) -> bool:
    field = for_any_request(failure.id).rpartition(" ")[2]
    return breach.kind in ("server_error", "status") or field == "content" or field in test_text
