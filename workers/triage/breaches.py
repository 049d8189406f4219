"""The verdict on a recorded call that got a 5xx or departs from its contract."""

from collections.abc import Sequence

from mendloop.events.model.verdict import Verdict
from mendloop.workers.reports.model import Breach, Failure
from mendloop.workers.triage.citations import cite
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.evidence import cite_failure
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.ordinary.errors import raised_by
from mendloop.workers.triage.ordinary.handlers import handler_of
from mendloop.workers.triage.ordinary.signals import environment_error
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.rulings import question
from mendloop.workers.triage.services.diagnosis import UNSURE

GATEWAY_STATUSES = (502, 504)
MAX_FAILURES_DESCRIBED = 3


def judge(inquiry: Inquiry, failures: Sequence[Failure]) -> Draft | None:
    """None unless the failures are of recorded calls."""
    breaches = {failure.message: (failure, failure.breach) for failure in reversed(failures) if failure.breach}
    shown = list(reversed(breaches.values()))[:MAX_FAILURES_DESCRIBED]
    if not shown:
        return None
    failure, breach = shown[0]
    cause = " ".join(f"{other.message.rstrip('.')}." for other, _ in shown)
    evidence = [cite_failure(inquiry.root, inquiry.run, failure)]
    rules = [Quote(rule.file, rule.text, rule.line) for _, other in shown for rule in other.rules]
    obstacle = environment_error(raised_by(failure), inquiry.codebase) if failure.error_type else None
    if obstacle or breach.status in GATEWAY_STATUSES:
        verdict = Verdict(
            root_cause=f"{cause} Something that the handler depends on did not answer.",
            category="infra_flake",
            confidence=0.6,
            evidence=(*evidence, *_cited(inquiry, rules)),
            failure_class=obstacle.failure_class if obstacle else "blocker:network",
        )
        return Draft(verdict, ("breach_by_outage",))
    sites = _sites(inquiry, shown)
    asked = _question(breach)
    owners = (inquiry.project.unit_of(quote.file) for quote in (*sites, *rules))
    unit = next(filter(None, owners), None) or list(inquiry.project.units)[-1]
    confidence = 0.85 if breach.kind == "server_error" else 0.9
    verdict = Verdict(
        root_cause=cause + (f" It is handled in {sites[0].file}." if sites else ""),
        category="impl_bug",
        affected_units=(unit,),
        confidence=UNSURE if asked else confidence,
        evidence=(*_cited(inquiry, [*rules, *sites]), *evidence),
        l3_question=asked,
        suspect_files=tuple(dict.fromkeys(site.file for site in sites)),
    )
    return Draft(verdict, (f"breach_{breach.kind}",))


def _sites(inquiry: Inquiry, shown: Sequence[tuple[Failure, Breach]]) -> list[Quote]:
    """Where the error was raised, if the answer told, and the handlers."""
    code, sites = inquiry.codebase, []
    for failure, breach in shown:
        for frame in [frame for frame in failure.frames if frame.in_project and frame.line][:2]:
            sites.append(Quote(frame.file, code.line_at(frame), frame.line))
        sites += handler_of(code, breach.method, breach.path, breach.operation_id)
    return sites


def _question(breach: Breach) -> str | None:
    """The question for a person, where the contract is as likely to be wrong as the code.

    Contracts often leave out error statuses, and a forbidden request can be mended in the client or in the server.
    """
    route = f"{breach.method} {breach.path}"
    if breach.kind == "request":
        options = ["The server must refuse it", "The client must not send it", "The contract must allow it"]
        return question(f"{route} accepts a request that the contract forbids. Which is right?", options)
    if breach.kind == "status" and breach.status >= 300:
        options = ["The code is wrong: repair it", f"The contract should list {breach.status}"]
        return question(f"{route} answers {breach.status}, which the contract does not list. Which is right?", options)
    return None


def _cited(inquiry: Inquiry, quotes: Sequence[Quote]) -> list[str]:
    citations = (cite(inquiry.root, quote.file, quote.text, quote.line) for quote in dict.fromkeys(quotes))
    return list(filter(None, citations))
