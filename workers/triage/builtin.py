"""The triager that needs no model: by design and contracts where they apply, else by the tests alone."""

from collections.abc import Sequence

from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.ordinary.judge import judge as judge_ordinary
from mendloop.workers.triage.services.judge import judge as judge_services


def judge(inquiry: Inquiry, failures: Sequence[Failure]) -> Draft:
    project, run = inquiry.project, inquiry.run
    return judge_services(project, run, failures) or judge_ordinary(project, inquiry.codebase, failures)
