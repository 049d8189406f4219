"""From the failures of one bug to a draft verdict, when the tests are all the specification there is."""

from collections.abc import Sequence

from mendloop.events.model.verdict import Verdict
from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.citations import cite
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.evidence import cite_failure
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.errors import raised_by
from mendloop.workers.triage.ordinary.signals import explain
from mendloop.workers.triage.ordinary.suspects import rank
from mendloop.workers.triage.ordinary.trail import Trail
from mendloop.workers.triage.project.model import Project

MAX_SAMPLED_FAILURES = 40
BROKEN_FILE_PENALTY = 0.15


def judge(project: Project, code: Codebase, failures: Sequence[Failure]) -> Draft:
    errors = [raised_by(failure) for failure in failures[:: len(failures) // MAX_SAMPLED_FAILURES + 1]]
    # A rerun clears no bug in which even one failure is the code's, so such a failure speaks for the rest.
    error, signal, finding = max(
        ((error, *explain(error, code)) for error in errors),
        key=lambda found: (found[2].category == "impl_bug" and found[2].confidence > 0.6, found[2].confidence),
    )
    files, clues = rank(Trail(code, errors)) if finding.category == "impl_bug" else ([], [])
    cause = _sentence(error.failure, finding.behaviour, finding.quote)
    confidence = finding.confidence
    if project.problems:
        cause += f" Could not read {'; '.join(project.problems[:3])}."
        confidence -= BROKEN_FILE_PENALTY
    verdict = Verdict(
        root_cause=cause,
        category=finding.category,
        affected_units=_units(project, error.failure, files) if finding.category == "impl_bug" else (),
        confidence=round(confidence, 2),
        evidence=(_cite_error(code, error.failure, finding.quote), *_cite_source(code, error.failure)),
        failure_class=finding.failure_class,
        suspect_files=tuple(files),
    )
    return Draft(verdict, (signal, *clues))


def _sentence(failure: Failure, behaviour: str, quote: str) -> str:
    _, _, details = failure.message.partition("\n")
    said = f"{quote} {details}" if quote.endswith(":") else quote
    subject = "The program" if failure.id.startswith("log: ") else failure.id[:150]
    return " ".join(f"{subject} {behaviour}: {said[:300]}".split()).rstrip(":.") + "."


def _units(project: Project, failure: Failure, files: Sequence[str]) -> tuple[str, ...]:
    """The unit of the likeliest file, else the last that the failure involves, else the outermost."""
    involved = failure.detail.get("involves")
    candidates = (
        *(project.unit_of(file) for file in sorted(files, key=is_test)),
        *(map(str, reversed(involved)) if isinstance(involved, list) else ()),
        *sorted(project.units, key=lambda unit: len(project.units[unit].path)),
    )
    return tuple(unit for unit in candidates if unit is not None and unit in project.units)[:1]


def _cite_error(code: Codebase, failure: Failure, quote: str) -> str:
    """Some formats keep an error's type apart from its message."""
    spelled = any(quote in text for text in (failure.message, failure.stack, failure.output))
    return cite_failure(code.root, code.run, failure, quote if spelled else quote.partition(": ")[2])


def _cite_source(code: Codebase, failure: Failure) -> list[str]:
    """The line that raised, and the line of the test that led there."""
    frames = [frame for frame in failure.frames if frame.in_project and frame.line]
    citations = []
    for frame in dict.fromkeys([*frames[:1], *[frame for frame in frames if is_test(frame.file)][:1]]):
        text = "".join(code.outline(frame.file).lines[(frame.line or 1) - 1 : frame.line])
        citations.append(cite(code.root, frame.file, text, frame.line))
    return list(filter(None, citations))
