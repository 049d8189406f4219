"""TAP, the Test Anything Protocol, with subtests (indented or in braces) and YAML diagnostics."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from mendloop.workers.reports.case import (
    WHOLE_RUN,
    Case,
    Fault,
    Status,
    is_hook,
    is_script,
    joined,
    number_namesakes,
    suite_failure,
)
from mendloop.workers.reports.limits import MAX_CASES, MAX_DEPTH, require_within
from mendloop.workers.reports.model import IncompleteError
from mendloop.workers.reports.paths import ProjectPaths

NAME = "tap"
SIGNATURE = re.compile(r"^(?:TAP version \d|1\.\.\d++ *+(?:#|$)|(?:not )?ok (?:\d++(?: |$)|- )|Bail out!)", re.M)

_POINT = re.compile(r"(not ok|ok|skip(?= \d+ ))\b *+(\d++\b)? *+(?:- ?)?(.*)")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *+(?:#|$)")
_DIRECTIVE = re.compile(r"(?i)(?<![^ ])# *+(skip|todo\b|time=)")
_TAPE_FOOTER = re.compile(r"^# tests \d+\n# pass  \d", re.MULTILINE)
_TOTALS = re.compile(r"# (?:tests|pass|fail|Subtest)\b")
_YAML_KEY = re.compile(r"^(\w+):(?= |$)(?: [|>][+-]?$)?", re.MULTILINE)
_SHOWN = ("expected", "actual", "wanted", "found", "diff", "data", "location")


@dataclass(slots=True)
class _Point:
    name: str
    status: Status
    indent: int
    inner: list["_Point"] = field(default_factory=list)
    yaml: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # the comments and plain lines that follow it


def read(text: str, paths: ProjectPaths) -> Iterator[Case]:
    require_within(sum(map(text.count, ("\nok", "  ok ", "not ok"))), MAX_CASES, "test cases")
    points: list[_Point] = []
    braced: list[int] = []  # where in `points` each parent with an open brace is
    notes: list[str] = []
    plans: dict[int, int] = {}  # by indent
    yaml_indent: int | None = None
    bailed = heading = ""
    has_headings = bool(_TAPE_FOOTER.search(text)) and "# Subtest" not in text  # tape names tests in comments
    for raw in text.split("\n"):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if yaml_indent is not None and (indent >= yaml_indent or (not _POINT.match(line) and not _PLAN.match(line))):
            if line == "..." and indent == yaml_indent:
                yaml_indent = None
            else:
                points[-1].yaml.append(raw[yaml_indent:] if indent >= yaml_indent else raw)
            continue
        yaml_indent = None
        if raw == "ok" and plans.get(0) == len(points):  # prove's verdict on a whole file
            continue
        if found := _POINT.match(line):
            point = _point(found, indent, heading, len(points) + 1)
            while points and points[-1].indent > indent:  # indented subtests come before their parent
                point.inner.append(points.pop())
            point.inner.reverse()
            _hold_to_plan(point, plans)
            if is_script(point.name) and not point.inner:  # the output of a file that crashed comes before it too
                point.notes = notes[-100:]
            notes = point.notes
            if line.endswith(" {") and "# time=" in line:
                braced.append(len(points))
            points.append(point)
        elif line == "}" and braced and braced[-1] < len(points) and indent == points[braced[-1]].indent:
            parent = braced.pop()
            points[parent].inner = points[parent + 1 :]
            del points[parent + 1 :]
            _hold_to_plan(points[parent], plans)
        elif line == "---" and points and indent > points[-1].indent:
            yaml_indent = indent
        elif plan := _PLAN.match(line):
            plans[indent] = plans.get(indent, 0) + int(plan[1])
            notes = []
        elif line.startswith("Bail out!"):
            bailed = line
        elif has_headings and raw.startswith("# "):
            heading = line[2:]
        elif not _TOTALS.match(line):
            notes.append(line.removeprefix("#").removeprefix(" "))
    cases, planned = list(number_namesakes(_cases(points, (), paths))), plans.get(0)
    yield from cases
    if bailed:
        yield suite_failure(WHOLE_RUN, "bailed out", Fault(bailed))
    elif planned != len(points) or yaml_indent is not None or braced or any(point.indent for point in points):
        mismatch = f"{len(points)} tests ended, and the plan " + (
            "is missing" if planned is None else f"names {planned}"
        )
        if len(points) <= (planned or len(points)) and not any(case.status == "failed" for case in cases):
            raise IncompleteError(f"incomplete: {mismatch}")
        yield suite_failure(WHOLE_RUN, "plan", Fault(mismatch))


def _point(found: re.Match[str], indent: int, heading: str, position: int) -> _Point:
    name, *directive = _DIRECTIVE.split(found[3], maxsplit=1)
    excused = found[1] == "skip" or (directive and directive[0].lower() != "time=")  # Testem has a word of its own
    name = re.sub(r" in \d+ms$", "", name.strip()) or f"test {found[2] or position}"  # Bats can add a duration
    status: Status = "passed" if found[1] == "ok" else "failed"
    return _Point(joined(heading, name), "skipped" if excused else status, indent)


def _hold_to_plan(parent: _Point, plans: dict[int, int]) -> None:
    """Fail a passing test whose subtests fall short of their plan."""
    planned = sum(plans.pop(indent) for indent in list(plans) if indent > parent.indent)
    if parent.status == "passed" and len(parent.inner) < planned:
        parent.status = "failed"
        parent.notes.append(f"{len(parent.inner)} subtests ended, and the plan names {planned}")


def _cases(points: list[_Point], parents: tuple[str, ...], paths: ProjectPaths, todo: bool = False) -> Iterator[Case]:
    """Only tests without subtests are counted. A parent's failure is listed when it is its own."""
    require_within(len(parents), MAX_DEPTH, "levels of nesting")
    suite = joined(*parents)
    for point in points:
        is_file = not parents and is_script(point.name)
        name = paths.name(point.name) if is_file else point.name
        status = "skipped" if todo else point.status
        inner = list(_cases(point.inner, (*parents, name), paths, todo=status == "skipped"))
        hook_failed = "failureType: 'hookFailed'" in point.yaml
        yield from inner
        if status != "failed":
            yield Case(joined(suite, name), status, suite, counted=not inner and "type: 'suite'" not in point.yaml)
        elif (is_file and not inner) or is_hook(name):
            yield suite_failure(WHOLE_RUN, name, _fault(point), counted=True)
        elif hook_failed or not any(case.status == "failed" for case in inner):
            yield Case(joined(suite, name), status, suite, _fault(point), counted=not inner)


def _fault(point: _Point) -> Fault:
    notes = "\n".join(point.notes).strip()
    if not point.yaml:
        return Fault("" if notes else point.name, notes)
    fields = _fields("\n".join(point.yaml))
    if fields.get("error", "").startswith("name: "):  # Vitest nests the error
        fields |= _fields(re.sub(r"(?m)^ +(?=(?:name|message): )", "", fields.pop("error")))
    # Node lists its frames without the "at" by which they are known.
    frames = re.sub(r"(?m)^(?=\S+:\d+:\d+$)", "at ", fields.get("stack") or fields.get("at", ""))
    stack = "\n".join([frames, *(f"{key}: {fields[key]}" for key in _SHOWN if key in fields)])
    if "exitCode" in fields and notes:
        return Fault(output=notes, file=point.name)
    error_type = fields.get("name") or fields.get("type", "")
    message = fields.get("error") or fields.get("message") or point.name
    return Fault(message, stack, error_type if "Error" in error_type else "", output=notes)


def _fields(yaml: str) -> dict[str, str]:
    """Diagnostics are often not valid YAML, so they are split at their top-level keys and kept as text."""
    parts = _YAML_KEY.split(yaml)
    values = (re.sub(r"""(?s)^(['"])(.*)\1$""", r"\2", textwrap.dedent(value).strip()) for value in parts[2::2])
    return dict(zip(parts[1::2], values, strict=True))
