"""TAP, the Test Anything Protocol, with indented subtests and YAML diagnostics."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from mendloop.workers.reports.case import SCRIPT, WHOLE_RUN, Case, Fault, Status, joined, suite_failure
from mendloop.workers.reports.limits import MAX_DEPTH, require_within
from mendloop.workers.reports.model import IncompleteError
from mendloop.workers.reports.paths import ProjectPaths

NAME = "tap"

_SIGNATURE = re.compile(r"^(?:TAP version \d+ *$|1\.\.\d+ *(?:#.*)?$|(?:not )?ok \d+(?: |$)|Bail out!)", re.MULTILINE)
_POINT = re.compile(r"(not )?ok(?: +(\d+)\b| |$) *(?:- )?(.*)")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *(?:#.*)?$")
_DIRECTIVE = re.compile(r"(?i)(?<![^ ])# *+(skip|todo\b|time=)")
_TAPE_FOOTER = re.compile(r"^# tests \d+\n# pass  \d+", re.MULTILINE)
_SHOWN = ("expected", "actual", "wanted", "found", "diff", "data", "at", "location")
_YAML_KEY = re.compile(r"^(\w+):(?: [|>][+-]?$)?", re.MULTILINE)


@dataclass
class _Point:
    name: str
    status: Status
    indent: int
    inner: list["_Point"]
    notes: list[str] = field(default_factory=list)


def recognises(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read(text: str, paths: ProjectPaths) -> Iterator[Case]:
    points: list[_Point] = []
    planned: int | None = None
    bailed = heading = ""
    has_headings = bool(_TAPE_FOOTER.search(text))  # tape names a test in a comment above its assertions
    yaml_indent: int | None = None
    for raw in text.split("\n"):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if yaml_indent is not None and (indent >= yaml_indent or not line):
            if line == "..." and indent == yaml_indent:
                yaml_indent = None
            else:
                points[-1].notes.append(raw[yaml_indent:])
            continue
        yaml_indent = None
        if point := _POINT.match(line):
            inner = []  # subtests come before the point that sums them up
            while points and points[-1].indent > indent:
                inner.append(points.pop())
            name, *directive = _DIRECTIVE.split(point[3], maxsplit=1)
            excused = directive and directive[0] != "time="
            status: Status = "skipped" if excused else "failed" if point[1] else "passed"
            name = joined(heading, name.strip() or f"test {point[2] or len(points) + 1}")
            points.append(_Point(name, status, indent, inner[::-1]))
        elif line == "---" and points and indent > points[-1].indent:
            yaml_indent = indent
        elif not indent and (plan := _PLAN.match(line)):
            planned = (planned or 0) + int(plan[1])
        elif line.startswith("Bail out!"):
            bailed = line
        elif line.startswith("# ") and has_headings and "# Subtest" not in text[:1000]:
            heading = line[2:]
        elif line.startswith("#") and points and not line.startswith("# Subtest"):
            points[-1].notes.append(line)
    cases = list(_cases(points, (), paths))
    yield from cases
    if bailed:
        yield suite_failure(WHOLE_RUN, "bailed out", Fault(bailed))
    elif planned != len(points) or yaml_indent is not None or any(point.indent for point in points):
        said = f"{len(points)} tests ran, and the plan " + ("is missing" if planned is None else f"names {planned}")
        if len(points) <= (planned or len(points)) and not any(case.status == "failed" for case in cases):
            raise IncompleteError(f"incomplete: {said}")
        yield suite_failure(WHOLE_RUN, "plan", Fault(said))


def _cases(points: list[_Point], parents: tuple[str, ...], paths: ProjectPaths, todo: bool = False) -> Iterator[Case]:
    require_within(len(parents), MAX_DEPTH, "levels of nesting")
    for point in points:
        is_file = not parents and SCRIPT.search(point.name) and " " not in point.name
        name = paths.name(point.name) if is_file else point.name
        status = "skipped" if todo else point.status
        inner = list(_cases(point.inner, (*parents, name), paths, todo=status == "skipped"))
        yield from inner
        if status != "failed":
            yield Case(joined(*parents, name), status, joined(*parents), counted=not inner)
        elif is_file and not inner:  # Node names a file only when it fails outside its tests
            yield suite_failure(WHOLE_RUN, name, _fault(point), counted=True)
        elif not any(case.status == "failed" for case in inner):
            yield Case(joined(*parents, name), status, joined(*parents), _fault(point), counted=not inner)


def _fault(point: _Point) -> Fault:
    """Diagnostics are often not valid YAML, so they are split at their top-level keys and kept as text."""
    said = "\n".join(note for note in point.notes if not note.startswith("#"))
    parts = _YAML_KEY.split(said)
    fields = {key: textwrap.dedent(value).strip() for key, value in zip(parts[1::2], parts[2::2], strict=True)}
    message, error_type = (
        fields.get(keys[0]) or fields.get(keys[1], "") for keys in (("error", "message"), ("name", "type"))
    )
    comments = "\n".join(note.lstrip("# ") for note in point.notes if note.startswith("#"))
    # Node lists its frames without the "at" by which they are known.
    frames = re.sub(r"(?m)^(?=\S+:\d+:\d+$)", "at ", fields.get("stack", ""))
    return Fault(
        message=re.sub(r"""(?s)^(['"])(.*)\1$""", r"\2", message) or (point.name if said or not comments else ""),
        stack="\n".join([frames, *(f"{key}: {fields[key]}" for key in _SHOWN if key in fields)]) if said else comments,
        error_type=error_type.strip("'\"") if "Error" in error_type else "",
    )
