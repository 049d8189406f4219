"""Newman's JSON reporter: a Postman collection's requests, each with its answer and its assertions."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from mendloop.workers.contracts.calls import Call, Message
from mendloop.workers.reports.case import (
    WHOLE_RUN,
    Case,
    Fault,
    joined,
    number_of,
    suite_failure,
    text_of,
    unlisted_failure,
)
from mendloop.workers.reports.limits import MAX_DEPTH, require_within
from mendloop.workers.reports.recording import Recording

NAME = "newman"


def recognises(report: dict[str, Any]) -> bool:
    return "collection" in report and isinstance(report.get("run"), dict) and "executions" in report["run"]


def read(report: dict[str, Any]) -> Recording:
    run, names = report["run"], dict(_names(report["collection"], ()))
    holders = [(report.get(key) or {}).get("values") for key in ("environment", "globals")]
    variables = [pair for holder in (*holders, report["collection"].get("variable")) for pair in _pairs(holder)]
    calls: list[Call] = []
    cases: list[tuple[Case, Call | None]] = []
    for execution in run["executions"]:
        item = execution["item"]
        call = _call(execution["request"], execution.get("response") or {}) if execution.get("request") else None
        if call:
            calls.append(call)
        cases += ((case, call) for case in _cases(execution, names.get(item.get("id")) or _name(item)))
    if run.get("error"):
        cases.append((suite_failure(WHOLE_RUN, "stopped", _fault(run["error"])), None))
    if run.get("failures") and not any(case.status == "failed" for case, _ in cases):
        cases.append((unlisted_failure(_fault(run["failures"][0]["error"]).message), None))
    return Recording(calls, cases, variables)


def _names(folder: dict[str, Any], parents: tuple[str, ...]) -> Iterator[tuple[object, str]]:
    require_within(len(parents), MAX_DEPTH, "levels of nesting")
    for item in folder.get("item") or ():
        yield item.get("id"), " / ".join((*parents, _name(item)))
        yield from _names(item, (*parents, _name(item)))


def _name(item: dict[str, Any]) -> str:
    """Postman names a request by its URL until someone renames it."""
    return re.sub(r"\?\S+", "", text_of(item.get("name"))) or "request"


def _cases(execution: dict[str, Any], name: str) -> Iterator[Case]:
    """The request itself, which fails if it or a script breaks, and its assertions."""
    scripts = (*(execution.get("prerequestScript") or ()), *(execution.get("testScript") or ()))
    unanswered = execution.get("requestError")
    error = unanswered or next((script["error"] for script in scripts if script.get("error")), None)
    yield Case(name, "failed", name, _fault(error)) if error else Case(name, "passed", name)
    for assertion in execution.get("assertions") or ():
        test = joined(name, text_of(assertion["assertion"]))
        if assertion.get("error"):
            yield Case(test, "failed", name, _fault(unanswered or assertion["error"]))
        else:
            yield Case(test, "skipped" if assertion.get("skipped") else "passed", name)


def _fault(error: Any) -> Fault:
    if not isinstance(error, dict):
        return Fault(text_of(error))
    # An error of the system is written without its message.
    system = " ".join(text_of(error[key]) for key in ("syscall", "code", "address", "port") if key in error)
    return Fault(text_of(error.get("message")) or system, error_type=text_of(error.get("name")))


def _call(request: dict[str, Any], response: dict[str, Any]) -> Call:
    sent, stream = text_of((request.get("body") or {}).get("raw")), response.get("stream")
    return Call(
        method=text_of(request.get("method") or "GET").upper(),
        url=urlsplit(_url(request.get("url") or "")),
        status=number_of(response.get("code")) or 0,
        request=Message(_pairs(request.get("header")), sent.encode(errors="replace") or None),
        response=Message(_pairs(response.get("header")), bytes(list(stream["data"])) if stream else None),
    )


def _url(url: Any) -> str:
    if isinstance(url, str):
        return url
    host, path = ".".join(url.get("host") or ()), "/".join(url.get("path") or ())
    port = f":{url['port']}" if url.get("port") else ""
    query = "&".join(f"{key}={value}" for key, value in _pairs(url.get("query")))
    return f"{url.get('protocol') or 'http'}://{host}{port}/{path}?{query}"


def _pairs(entries: Any) -> list[tuple[str, str]]:
    return [(text_of(e.get("key")), text_of(e.get("value"))) for e in entries or () if not e.get("disabled")]
