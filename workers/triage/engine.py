"""One self-checked verdict for each bug of a run, whoever the triager is and whatever it does."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.workers.reports.model import NOT_READY, Run
from mendloop.workers.system.masking import mask, mask_value
from mendloop.workers.triage import builtin, rulings
from mendloop.workers.triage.citations import digests
from mendloop.workers.triage.command import ask_command
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.evidence import as_recorded, cite_failure
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.record import record
from mendloop.workers.triage.request import Context, Subject, Triaged
from mendloop.workers.triage.selfcheck import RefusedError, refusals
from mendloop.workers.triage.survey import Survey

ATTEMPTS = 2
MAX_BUGS_REPLACED = 10
"""A command or model judges this many bugs of a run, which bounds its time and cost. The rest are judged here."""
DEFAULT_CLASS = "validation_failure"


def triage(
    root: Path, run: Run, subjects: Sequence[Subject], context: Context, survey: Survey | None = None
) -> Triaged:
    started = time.monotonic()
    inquiry = Inquiry(survey or Survey(root, context.design), run, context)
    assessments = tuple(_assess(inquiry, subject, rank) for rank, subject in enumerate(subjects))
    reference = record(inquiry.root, run, assessments[0].verdict) if assessments else ""
    duration_ms = round((time.monotonic() - started) * 1000)
    return Triaged(assessments=assessments, triage_ref=reference, duration_ms=duration_ms)


def summary(triaged: Triaged, min_confidence: float) -> dict[str, Any]:
    """The line that `mendloop triage --json` prints, about the run's primary bug."""
    primary = triaged.assessments[0]
    verdict = primary.verdict
    return {
        "ok": primary.ok,
        "run_id": verdict.run_id,
        "triage_ref": triaged.triage_ref,
        "category": verdict.category,
        "confidence": verdict.confidence,
        "affected_units": list(verdict.affected_units),
        "will_auto_apply": _is_sure(verdict, min_confidence),
        "evidence_verified": bool(primary.cited),
        "duration_ms": triaged.duration_ms,
        "tokens_used": sum(assessment.tokens_used for assessment in triaged.assessments),
    }


def _is_sure(verdict: Verdict, confidence: float) -> bool:
    return verdict.confidence >= confidence and verdict.category != "spec_ambiguous"


def _assess(inquiry: Inquiry, subject: Subject, rank: int) -> Assessment:
    # Where a ruling will replace the verdict, the built-in triager supplies the evidence at no cost.
    if subject.correction or subject.exhausted or rank >= MAX_BUGS_REPLACED:
        assessment = _built_in(inquiry, subject)
    else:
        assessment = _ask_configured_triager(inquiry, subject)
    verdict = assessment.verdict
    if subject.exhausted:
        verdict = rulings.exhausted(verdict, subject)
        assessment = assessment.model_copy(update={"ok": True, "signals": (*assessment.signals, subject.exhausted)})
    elif subject.correction:
        verdict = rulings.corrected(verdict, subject.correction, inquiry.project)
        assessment = assessment.model_copy(update={"ok": True, "triager": "person", "signals": ("correction",)})
    # A question names no unit, but once it is answered the agent needs somewhere to start.
    calls = sorted(assessment.calls, key=lambda call: not call.first_wrong)
    called = dict.fromkeys(call.callee for call in calls if call.callee in inquiry.project.units)
    units = verdict.affected_units or called
    return assessment.model_copy(
        update={
            "verdict": _completed(inquiry, verdict),
            "cited": digests(inquiry.root, verdict.evidence),
            "unit_files": tuple(file for unit in units for file in inquiry.survey.files_of(unit)),
            "calls": tuple(call.model_validate(mask_value(call.model_dump())) for call in assessment.calls),
            "similar": inquiry.similar(subject),
        }
    )


def _ask_configured_triager(inquiry: Inquiry, subject: Subject) -> Assessment:
    settings = inquiry.context.settings
    if not (settings.command or settings.model) or inquiry.run.format == NOT_READY:
        return _built_in(inquiry, subject)
    if settings.only_when_unsure:
        own = _built_in(inquiry, subject)
        if _is_sure(own.verdict, max(settings.sure_confidence, settings.min_confidence)):
            return own
    if settings.command:
        return _checked(inquiry, subject, "command", lambda asked: ask_command(inquiry, asked))
    tokens_spent: list[int] = []
    assessment = _checked(inquiry, subject, "model", lambda asked: _ask_model(inquiry, asked, tokens_spent))
    return assessment.model_copy(update={"tokens_used": sum(tokens_spent)})


def _built_in(inquiry: Inquiry, subject: Subject) -> Assessment:
    return _checked(inquiry, subject, "built-in", lambda _: builtin.judge(inquiry, inquiry.failures(subject)))


def _ask_model(inquiry: Inquiry, subject: Subject, tokens_spent: list[int]) -> Draft:
    try:
        from mendloop.workers.triage.model import ask_model
    except ImportError as error:
        raise RefusedError(f"triage.model needs `pip install '.[model]'` in a clone of mendloop ({error})") from error
    return ask_model(inquiry, subject, tokens_spent)


def _checked(inquiry: Inquiry, subject: Subject, name: str, triager: Callable[[Subject], Draft]) -> Assessment:
    """A refused verdict is tried again with the reasons. A crash or a timeout goes straight to the fallback."""
    for _ in range(ATTEMPTS):
        try:
            draft = triager(subject)
            evidence = (as_recorded(inquiry.root, inquiry.run, citation) for citation in draft.verdict.evidence)
            verdict = draft.verdict.model_copy(update={"evidence": tuple(dict.fromkeys(filter(None, evidence)))})
            if not (reasons := refusals(verdict, inquiry.project)):
                return Assessment(verdict=verdict, triager=name, signals=draft.signals, calls=draft.calls)
        except RefusedError as refused:
            reasons = list(refused.args)
        except Exception as error:  # whatever a triager does, the bug still gets a verdict
            reasons = [f"the {name} triager stopped: {str(error) or type(error).__name__}"]
            break
        subject = subject.model_copy(update={"refusals": (*subject.refusals, *map(mask, reasons))})
    citation = cite_failure(inquiry.root, inquiry.run, inquiry.failures(subject)[0])
    verdict = rulings.fallback([mask(reason)[:500] for reason in reasons], citation)
    return Assessment(verdict=verdict, ok=False, triager=name, signals=("fallback",))


def _completed(inquiry: Inquiry, verdict: Verdict) -> Verdict:
    """Fill in what a triager may leave out, and mask every word."""
    asked = verdict.l3_question
    if not asked and not _is_sure(verdict, inquiry.context.settings.min_confidence):
        asked = rulings.question(f"{verdict.root_cause.rstrip('.')}. What failed?")
    default_class = DEFAULT_CLASS if verdict.affected_units else ""
    filled: dict[str, Any] = verdict.model_dump(mode="json") | {
        "run_id": inquiry.run_id,
        "l3_question": asked and rulings.with_options(asked),
        "failure_class": verdict.failure_class or inquiry.context.phase_class or default_class,
        "suspect_files": [file for file in verdict.suspect_files if not re.match(r"/|(?:.*/)?\.\./", file)],
    }
    return Verdict.model_validate(mask_value(filled))
