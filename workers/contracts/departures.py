"""One call held against its operation, by openapi-core."""

from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal, cast

from jsonschema_path import SchemaPath
from openapi_core.datatypes import RequestParameters
from openapi_core.templating.datatypes import TemplateResult
from openapi_core.templating.media_types.exceptions import MediaTypeNotFound
from openapi_core.templating.media_types.finders import MediaTypeFinder
from openapi_core.templating.paths.datatypes import PathOperationServer
from openapi_core.templating.responses.exceptions import ResponseNotFound
from openapi_core.templating.responses.finders import ResponseFinder
from openapi_core.validation.request.exceptions import MissingRequiredParameter
from openapi_core.validation.request.validators import V30RequestParametersValidator, V31RequestParametersValidator
from werkzeug.datastructures import ImmutableMultiDict

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.calls import NOT_JSON, Call, Message
from mendloop.workers.contracts.outcome import Departure, Outcome
from mendloop.workers.contracts.redaction import Redactor
from mendloop.workers.contracts.schemas import holders_in, misfits, validators_for
from mendloop.workers.contracts.validity import faults_of, spec_of, version_of


class Contract:
    """Raises whatever the library does on a part of the contract that is broken, or behind a `$ref` not followed."""

    def __init__(self, api: Api, redactor: Redactor) -> None:
        self._api, self._redactor = api, redactor
        self._spec, self._version = spec_of(api), version_of(api) or ""
        self._faulty = {(place.file, place.line) for place, _ in faults_of(api)}
        self._validator = cache(self._make_validator)

    def hold(self, call: Call, operation: Operation) -> Outcome:
        item = self._spec / "paths" / operation.template
        declared, outcome = item / operation.method.lower(), Outcome(reached={(), ("status",), ("request",)})
        self._hold_answer(call, operation, declared, outcome)
        if call.status < 300:  # to refuse a bad request is to keep to the contract
            outcome.departures += self._parameters(call, operation, item, declared)
            self._hold_request_body(call, declared, outcome)
        if any((rule.file, rule.line) in self._faulty for found in outcome.departures for rule in found.rules[-1:]):
            raise ValueError("the rule is itself not valid")
        return outcome

    def _hold_answer(self, call: Call, operation: Operation, declared: SchemaPath, outcome: Outcome) -> None:
        if not operation.responses:
            return
        # A refusal does not show that a wrong status of success is mended.
        status, kind = str(call.status), "2xx" if call.status < 300 else "status"
        outcome.reached.add((kind,))
        try:
            response = ResponseFinder(declared / "responses").find(status)
        except ResponseNotFound:
            description = f"answers {status}, where the contract lists {', '.join(operation.responses)}"
            rules = operation.node.quote("responses"), operation.responses.quote()
            outcome.departures.append(Departure("status", (kind, status), description, rules))
            return
        outcome.departures += self._headers(call, response)
        if "content" not in response or not (response / "content").read_value() or call.method == "HEAD":
            outcome.reached.add((status,))
        elif call.status != 204:
            self._hold_answer_body(call, response, outcome)

    def _headers(self, call: Call, response: SchemaPath) -> Iterator[Departure]:
        headers = self._api.child(self._api.resolve(response.read_value()), "headers")
        for name in headers:
            is_due = self._api.child(headers, name).get("required") is True
            # Browsers take cookies out of what they save.
            if is_due and name.lower() != "set-cookie" and call.response.header(name) is None:
                description = f"answers {call.status} without the header {name}, which the contract requires"
                rule = headers.quote(name)
                yield Departure(
                    "answer", (str(call.status), f"header {name}"), description, (rule,), headers.pointer + name
                )

    def _hold_answer_body(self, call: Call, response: SchemaPath, outcome: Outcome) -> None:
        status, answer = str(call.status), call.response
        node = self._api.resolve(response.read_value())
        media = _media(response / "content", answer)
        if answer.body is not None:
            outcome.reached.add((status,))
        if answer.body is None and not answer.media_type:
            return
        if media is None or (answer.claims_json and answer.body is not None and answer.json is NOT_JSON):
            got = "broken JSON" if media is not None else answer.media_type[:60] or "no type"
            listed = ", ".join(self._api.child(node, "content"))
            description = (
                f"answers {status} with {'no body' if answer.body == b'' else got}, where the contract has {listed}"
            )
            outcome.departures.append(Departure("answer", (status, "content"), description, (node.quote("content"),)))
        else:
            self._hold_json(answer, media, "answer", status, f"answers {status} and", outcome)

    def _hold_request_body(self, call: Call, declared: SchemaPath, outcome: Outcome) -> None:
        media = _media(declared / "requestBody" / "content", call.request) if "requestBody" in declared else None
        if media is not None:
            self._hold_json(call.request, media, "request", "request", "accepts a request that", outcome)

    def _hold_json(
        self,
        message: Message,
        media: SchemaPath,
        kind: Literal["answer", "request"],
        part: str,
        opening: str,
        outcome: Outcome,
    ) -> None:
        if message.json is NOT_JSON or "schema" not in media:
            return
        errors = self._validator(media / "schema", of_requests=kind == "request").iter_errors(message.json)
        for found in misfits(self._api, errors, self._redactor):
            place = tuple(filter(None, (part, found.holder, found.name)))
            outcome.departures.append(
                Departure(kind, place, f"{opening} {found.description}", found.rules, kind + found.cause)
            )
        outcome.reached.update((part, holder) for holder in holders_in(self._api, message.json))

    def _make_validator(self, schema: SchemaPath, *, of_requests: bool) -> Any:
        return validators_for(self._version, of_requests=of_requests).create(self._spec, schema).validator

    def _parameters(
        self, call: Call, operation: Operation, item: SchemaPath, declared: SchemaPath
    ) -> Iterator[Departure]:
        """Those of the path and the query. A recording may have lost its headers and cookies."""
        values = operation.values_in(call.url.path) or {}
        found = PathOperationServer(item, declared, None, TemplateResult(operation.template, values), None)
        # The library would look for the operation on the contract's servers, and a dev server is seldom among them.
        finder: Any = lambda *_, **__: SimpleNamespace(find=lambda *_: found)  # noqa: E731
        kind = V31RequestParametersValidator if self._version == "3.1" else V30RequestParametersValidator
        query = ImmutableMultiDict([(name, value) for name, value in call.query if value])
        request: Any = SimpleNamespace(host_url="", path="", method="", parameters=RequestParameters(query=query))
        errors: Iterator[Any] = kind(self._spec, path_finder_cls=finder).iter_errors(request)
        wrong = {(error.location, error.name): error for error in errors if error.location in ("path", "query")}
        for parameter in operation.parameters:
            name = parameter.get("name")
            if error := wrong.get((parameter.get("in"), name)):
                is_missing = isinstance(error, MissingRequiredParameter)
                fault = "lacks the required" if is_missing else "has a forbidden value for the"
                description = f"accepts a request that {fault} {error.location} parameter {name}"
                yield Departure("request", ("request", str(name)), description, (parameter.quote("name"),))


def _media(content: SchemaPath, message: Message) -> SchemaPath | None:
    try:
        _, _, media = MediaTypeFinder(content).find(message.media_type)
    except MediaTypeNotFound:
        return None
    return cast(SchemaPath, media)
