"""From a reader's cases to a run: cleaned, located in the project and counted.

Counts come from the cases, never from a report's summary fields. A run with no tests is not red, and proves nothing.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from mendloop.workers.reports.case import Case, Fault, is_script
from mendloop.workers.reports.limits import MAX_CASES, MESSAGE_CHARS, OUTPUT_CHARS, STACK_CHARS, require_within
from mendloop.workers.reports.model import Claim, Failure, Frame, Run
from mendloop.workers.reports.paths import ProjectPaths, is_library
from mendloop.workers.reports.traces import error_type_in, frames_in, headline, message_in
from mendloop.workers.system.masking import clean, mask_value

_MAX_DETAIL_DEPTH = 20


def tally(format_name: str, listed: Iterable[Case], source: str, paths: ProjectPaths) -> Run:
    cases = list(islice(listed, MAX_CASES + 1))
    require_within(len(cases), MAX_CASES, "test cases")
    ids: dict[str, list[str]] = {"passed": [], "flaky": [], "skipped": [], "failed": []}
    failures: dict[str, Failure] = {}
    for case, name in zip(cases, _clean_names([case.id for case in cases]), strict=True):
        ids[case.status].append(name)
        if case.status == "failed" and name not in failures:
            failures[name] = failure_from(name, case.fault or Fault(), paths, source, suite=case.suite)
    counts = Counter(case.status for case in cases if case.counted)
    return Run(
        format=format_name,
        sources=(source,),
        red=bool(failures),
        total=counts.total(),
        failed=counts["failed"],
        skipped_count=counts["skipped"],
        flaky_count=counts["flaky"],
        suites=tuple(_clean_names(sorted({case.suite for case in cases if case.status != "skipped"} - {""}))),
        shared_passes=_shared_passes(chain.from_iterable(ids.values()), ids["passed"] + ids["flaky"]),
        **_one_outcome_each(failures.values(), ids["skipped"], ids["passed"] + ids["flaky"], ids["flaky"]),
    )


def merge(runs: Sequence[Run]) -> Run:
    """Many files of one execution as one run. Where they share an id, its failure wins."""
    if len(runs) == 1:
        return runs[0]

    def every(field: str) -> Iterable[Any]:
        return chain.from_iterable(getattr(run, field) for run in runs)

    not_passed = [*every("skipped"), *(failure.id for failure in every("failures"))]
    passes = [test for run in runs for test in passes_of(run).elements()]
    return Run(
        format="+".join(sorted({run.format for run in runs})),
        sources=tuple(every("sources")),
        copies={source: copy for run in runs for source, copy in run.copies.items()},
        folder=next((run.folder for run in sorted(runs, key=lambda run: not run.red) if run.folder), None),
        run_id=next((run.run_id for run in sorted(runs, key=lambda run: not run.red) if run.run_id), ""),
        red=any(run.red for run in runs),
        total=sum(run.total for run in runs),
        failed=sum(run.failed for run in runs),
        skipped_count=sum(run.skipped_count for run in runs),
        flaky_count=sum(run.flaky_count for run in runs),
        suites=tuple(sorted(set(every("suites")))),
        reached=tuple(sorted(set(every("reached")))),
        problems={file: problem for run in runs for file, problem in run.problems.items()},
        names_passes=not runs or any(run.names_passes for run in runs),
        claim=_merge_claims([run.claim for run in runs if run.claim]),
        shared_passes=_shared_passes(chain(not_passed, passes), passes),
        **_one_outcome_each(every("failures"), every("skipped"), every("passed"), every("flaky")),
    )


def passes_of(run: Run) -> Counter[str]:
    """How many cases passed under each id."""
    return Counter(dict.fromkeys(run.passed, 1) | run.shared_passes)


def _shared_passes(cases: Iterable[str], passes: Iterable[str]) -> dict[str, int]:
    shared = {test for test, count in Counter(cases).items() if count > 1}
    return dict(Counter(test for test in passes if test in shared)) if shared else {}


def _merge_claims(claims: list[Claim]) -> Claim | None:
    totals = [claim.total for claim in claims if claim.total is not None]
    merged = Claim(
        ok=all(claim.ok for claim in claims),
        total=sum(totals) if len(totals) == len(claims) else None,
        complete=all(claim.complete for claim in claims),
        suite="+".join(sorted({claim.suite for claim in claims})),
        lists_cases=all(claim.lists_cases for claim in claims),
    )
    return merged if claims else None


def _one_outcome_each(
    failures: Iterable[Failure], skipped: Iterable[str], passed: Iterable[str], flaky: Iterable[str]
) -> dict[str, Any]:
    """Cases that share an id cannot be told apart in the next run, so the id passes only when all of them do."""
    failed: dict[str, Failure] = {}
    for failure in failures:
        failed.setdefault(failure.id, failure)
    not_run = dict.fromkeys(name for name in skipped if name not in failed)
    good = dict.fromkeys(name for name in passed if name not in failed and name not in not_run)
    return {
        "failures": tuple(failed.values()),
        "skipped": tuple(not_run),
        "passed": tuple(good),
        "flaky": tuple(dict.fromkeys(name for name in flaky if name in good)),
    }


def failure_from(name: str, fault: Fault, paths: ProjectPaths, source: str = "", *, suite: str = "") -> Failure:
    stack, output = excerpt(fault.stack, STACK_CHARS), excerpt(fault.output, OUTPUT_CHARS, head=0)
    message = excerpt(fault.message, MESSAGE_CHARS) or excerpt(
        message_in(stack) or headline(output) or output.rpartition("\n")[2] or "failed with no message", MESSAGE_CHARS
    )
    frames = frames_in(stack, paths) or frames_in(message, paths) or frames_in(output, paths)
    stated = paths.name(clean(fault.file or "")) or None
    file, line = _place(frames, stated, fault.line, paths)
    return Failure(
        id=name,
        kind=fault.kind,
        message=message,
        error_type=excerpt(fault.error_type, 200) or error_type_in(message, stack or output),
        file=file,
        line=line,
        test_file=None if fault.breach else stated or (clean(suite) if is_script(suite) else None),
        stack=stack,
        frames=frames,
        output=output,
        source=source,
        detail={key: mask_value(_pruned(value, _MAX_DETAIL_DEPTH)) for key, value in fault.detail.items()},
        breach=fault.breach,
    )


def _place(
    frames: tuple[Frame, ...], file: str | None, line: int | None, paths: ProjectPaths
) -> tuple[str | None, int | None]:
    """The innermost frame in the project, else the place that the report states, else any frame outside libraries."""
    candidates = [frame for frame in frames if frame.in_project]
    if not (file and line and paths.locate(file)):
        candidates += [frame for frame in frames if not is_library(frame.file)]
    return (candidates[0].file, candidates[0].line) if candidates else (file, line)


def excerpt(text: str, chars: int, *, head: float = 0.5) -> str:
    """Clean text, shortened in the middle: traces put the cause at either end."""
    # The first cut is wide, so that it bounds the work and any secret that it splits falls in the second.
    return _cut(clean(_cut(text, 4 * chars, head)).replace("\r\n", "\n").strip(), chars, head)


def _cut(text: str, chars: int, head: float) -> str:
    start = int(chars * head)
    return text if len(text) <= chars else f"{text[:start]}\n…\n{text[start - chars + 3 :]}".lstrip()


def _pruned(value: Any, depth: int) -> Any:
    """A JSON value small and shallow enough for the log."""
    if isinstance(value, dict):
        return {key: _pruned(item, depth - 1) for key, item in islice(value.items(), 200)} if depth else "…"
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value[:200]] if depth else "…"
    if isinstance(value, int | float) and not abs(value) < 2**63:  # too large for the JSON writer, or NaN
        return str(value)
    return excerpt(value, MESSAGE_CHARS) if isinstance(value, str) and len(value) > MESSAGE_CHARS else value


def _clean_names(names: list[str]) -> list[str]:
    """In batches, which is many times faster than one by one, as most batches hold nothing like a secret."""
    batches = (
        "\n".join([name.replace("\n", " ") for name in names[at : at + 500]]) for at in range(0, len(names), 500)
    )
    return list(chain.from_iterable(clean(batch).split("\n") for batch in batches))
