"""The triager that needs no model: by design and contracts where they apply, else by the tests alone."""

from collections.abc import Sequence

from mendloop.events.model.verdict import Verdict
from mendloop.workers.reports.model import NOT_READY, Failure
from mendloop.workers.triage.breaches import judge as judge_breach
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.evidence import cite_failure
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.ordinary.judge import judge as judge_ordinary
from mendloop.workers.triage.ordinary.routes import with_contract
from mendloop.workers.triage.services.judge import judge as judge_services


def judge(inquiry: Inquiry, failures: Sequence[Failure]) -> Draft:
    project, run = inquiry.project, inquiry.run
    if run.format == NOT_READY:
        evidence = (cite_failure(inquiry.root, run, failures[0]),)
        verdict = Verdict(root_cause=failures[0].message, category="infra_flake", confidence=1, evidence=evidence)
        return Draft(verdict, ("not_ready",))
    if draft := judge_breach(inquiry, failures):
        return draft
    draft = judge_services(project, run, failures) or judge_ordinary(project, inquiry.codebase, failures)
    return draft if draft.calls and run.folder else with_contract(draft, inquiry, failures[0])
