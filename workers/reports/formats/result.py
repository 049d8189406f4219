"""result.json, from the integration runner of a multi-service project. It lists failures, and may name its passes."""

from pathlib import PurePosixPath
from typing import Any

from mendloop.workers.reports.case import CASE_PREFIX, Case, Fault, number_of, text_of
from mendloop.workers.reports.model import Claim, ReportError, Run
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.tally import tally
from mendloop.workers.system.masking import clean

NAME = "result-json"

_DETAIL = ("case", "step", "request", "involves", "got", "expected", "at")


def recognises(report: dict[str, Any]) -> bool:
    return isinstance(report.get("failures"), list)


def read(report: dict[str, Any], source: str, paths: ProjectPaths) -> Run:
    cases = [_case(entry, number) for number, entry in enumerate(report["failures"], 1)]
    failed = len({case.id for case in cases})
    total, passed, skipped = (_count(report, key) for key in ("total", "passed", "skipped"))
    named = _passing_cases(report, {case.id for case in cases})
    if named is not None and passed is None:
        passed = len(named)
    ok = None if report.get("ok") is None else str(report["ok"]).lower() in ("true", "1")
    unaccounted = total is not None and passed is not None and passed + failed + (skipped or 0) < total
    unexplained = not cases and (ok is False or (unaccounted and not ok))
    if unexplained:
        message = text_of(report.get("error") or report.get("message")) or "the run failed, and lists no failed case"
        cases.append(Case(f"{CASE_PREFIX}(run)", "failed", fault=Fault(message, kind="collection")))
    folder = PurePosixPath(source).parent
    in_run_folder = PurePosixPath(source).name == "result.json"
    claim = Claim(
        ok=bool(ok) and not cases,
        total=total,
        complete=not (unaccounted or unexplained),
        suite=clean(text_of(report.get("suite")))[:200],
        lists_cases=named is not None,
    )
    return tally(NAME, [*cases, *(named or ())], source, paths).model_copy(
        update={
            "folder": str(folder) if in_run_folder else None,
            "run_id": clean(text_of(report.get("run_id")))[:200] or (folder.name if in_run_folder else ""),
            "total": failed + (passed or 0) if total is None else max(total, failed),
            "failed": failed,
            "skipped_count": skipped or 0,
            "names_passes": claim.lists_cases,
            "claim": claim,
        }
    )


def _passing_cases(report: dict[str, Any], failed: set[str]) -> list[Case] | None:
    """The passes that `cases` names. None unless it is a list of names, since a runner may use the key otherwise."""
    names = report.get("cases")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return None
    return [Case(CASE_PREFIX + name, "passed") for name in names if CASE_PREFIX + name not in failed]


def _count(report: dict[str, Any], key: str) -> int | None:
    value = report.get(key)
    count = len(value) if isinstance(value, list) else number_of(value)
    if count is None and value is not None and not isinstance(value, bool):
        raise ReportError(f'"{key}" must be a whole number')
    return count


def _case(entry: Any, number: int) -> Case:
    if not isinstance(entry, dict):
        entry = {"case": entry, "message": entry}
    entry = {**entry, "expected": entry.get("expected", entry.get("expect"))}
    detail = {key: _with_numeric_status(entry[key]) for key in _DETAIL if entry.get(key) is not None}
    if isinstance(involves := detail.get("involves"), str):
        detail["involves"] = involves.replace(",", " ").split()
    if (step := number_of(detail.get("step"))) is not None:
        detail["step"] = step
    message, stack = text_of(entry.get("message")), text_of(entry.get("stack"))
    if not message and not stack and "got" in detail:
        message = f"expected {detail.get('expected')}, got {detail['got']}"
    name = text_of(entry.get("case", entry.get("name"))) or f"unnamed {number}"
    return Case(CASE_PREFIX + name, "failed", fault=Fault(message, stack, detail=detail))


def _with_numeric_status(value: Any) -> Any:
    if isinstance(value, dict) and (status := number_of(value.get("status"))) is not None:
        return {**value, "status": status}
    return value
