"""From the failures of one bug to a draft verdict, when the tests are all the specification there is."""

from collections.abc import Sequence

from mendloop.events.model.verdict import Verdict
from mendloop.workers.reports.model import Failure
from mendloop.workers.triage.citations import cite
from mendloop.workers.triage.draft import BROKEN_FILE_PENALTY, Draft
from mendloop.workers.triage.evidence import cite_failure
from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.errors import raised_by
from mendloop.workers.triage.ordinary.signals import Diagnosis, explain
from mendloop.workers.triage.ordinary.suspects import rank
from mendloop.workers.triage.ordinary.trail import Trail
from mendloop.workers.triage.ordinary.usage import sample_of
from mendloop.workers.triage.project.model import Project


def judge(project: Project, code: Codebase, failures: Sequence[Failure]) -> Draft:
    errors = [raised_by(failure) for failure in sample_of(failures)]
    explained = [(error, *explain(error, code)) for error in errors]
    error, signal, diagnosis = max(explained, key=lambda entry: _precedence(entry[-1]))
    files, clues = rank(Trail(code, errors)) if diagnosis.category == "impl_bug" else ([], [])
    cause = _sentence(error.failure, diagnosis.behaviour, diagnosis.quote)
    confidence = diagnosis.confidence
    if project.problems:
        cause += f" Could not read {'; '.join(project.problems[:3])}."
        confidence -= BROKEN_FILE_PENALTY
    verdict = Verdict(
        root_cause=cause,
        category=diagnosis.category,
        affected_units=_units(project, error.failure, files) if diagnosis.category == "impl_bug" else (),
        confidence=round(confidence, 2),
        evidence=(_cite_error(code, error.failure, diagnosis.quote), *_cite_source(code, error.failure)),
        failure_class=diagnosis.failure_class,
        suspect_files=tuple(files),
    )
    return Draft(verdict, (signal, *clues))


def _precedence(diagnosis: Diagnosis) -> tuple[bool, float]:
    """A rerun cannot clear a bug if even one of its failures is clearly the code's, so such a failure decides."""
    return diagnosis.category == "impl_bug" and diagnosis.confidence > 0.6, diagnosis.confidence


def _sentence(failure: Failure, behaviour: str, quote: str) -> str:
    _, _, details = failure.message.partition("\n")
    error = f"{quote} {details}" if quote.endswith(":") else quote
    subject = "The program" if failure.id.startswith("log: ") else failure.id[:150]
    return " ".join(f"{subject} {behaviour}: {error[:300]}".split()).rstrip(":.") + "."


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
    """Cite the error. If the report keeps its type apart from its message, only the message can be quoted."""
    spelled = any(quote in text for text in (failure.message, failure.stack, failure.output))
    return cite_failure(code.root, code.run, failure, quote if spelled else quote.partition(": ")[2])


def _cite_source(code: Codebase, failure: Failure) -> list[str]:
    """The line that raised, and the line of the test that led there."""
    frames = [frame for frame in failure.frames if frame.in_project and frame.line]
    citations = []
    in_tests = [frame for frame in frames if is_test(frame.file)]
    for frame in dict.fromkeys([*frames[:1], *in_tests[:1]]):
        citations.append(cite(code.root, frame.file, code.line_at(frame), frame.line))
    return list(filter(None, citations))
