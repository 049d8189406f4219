"""What `cargo test` prints. Tests may print in between, so the list of failures at the end of each run decides."""

import re
from collections import Counter
from collections.abc import Iterator

from mendloop.workers.reports.case import Case, Fault, Status, joined, suite_failure, unlisted_failure
from mendloop.workers.reports.model import IncompleteError

NAME = "cargo"
SIGNATURE = re.compile(r"^running \d+ tests?$", re.MULTILINE)

_TARGET = re.compile(
    r"^ ++(?:Doc-tests (?P<documented>\S+)"
    r"|Running (?:(?P<unit>unittests )?(?P<source>\S+) \(|`)?[^\n]*?deps[/\\](?P<binary>\w+)-[0-9a-f]{16}\b.*)$",
    re.MULTILINE,
)
_RUNNING = re.compile(r"^running (\d{1,9}) tests?$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) m", re.M)
_MODE = r"(?: - should panic| - compile(?: fail)?)?"
_PROGRESS = re.compile(rf"(?:^test (.{{1,1000}}?)|test (\S{{1,1000}})){_MODE} ++\.\.\. (\w*)", re.MULTILINE)
_DETAILS = re.compile(r"^(?:failures|successes):$", re.MULTILINE)
_FAILED_NAMES = re.compile(r"^failures:\n((?>(?:    .+\n)+))\s*+\Z", re.MULTILINE)
_OUTPUT = re.compile(r"^---- (.+?)(?: stdout)? ----$", re.MULTILINE)
_PANIC = re.compile(r"^thread '([^'\n]+)' (?:\(\d+\) )?panicked at .*(?>(?:\n(?!test |thread '|FAILED$).+)*)", re.M)
_TARGET_FAILED = re.compile(r"^error: (?:doc)?test failed", re.MULTILINE)
_DOCTEST_LINE = re.compile(r"(?: -)? ?\(line (\d{1,9})\)$")
_NEXTEST = re.compile(r"^ ++Starting \d+ tests? across ", re.MULTILINE)


def recognises(text: str) -> bool:
    """False for quiet output, which names no passes, and for nextest's, which only quotes the output of failures."""
    return bool(SIGNATURE.search(text) and _PROGRESS.search(text)) and not _NEXTEST.search(text)


def read(text: str) -> Iterator[Case]:
    for suite, section in _targets(text):
        cases, unfinished = _runs(section)
        yield from _named_in(suite, cases)
        failed = _TARGET_FAILED.search(section)
        if unfinished and not failed and not any(case.status == "failed" for case in cases):
            raise IncompleteError("incomplete: the output ends before its `test result` line")
        if unfinished:
            yield suite_failure(suite, "ended early", Fault(_cause(unfinished), unfinished))
        elif suite and not SIGNATURE.search(section):  # it has a harness of its own, and passes or fails as a whole
            yield Case(suite, "failed" if failed else "passed", suite, Fault(stack=section), counted=False)


def _targets(text: str) -> Iterator[tuple[str, str]]:
    """Each test program's name and output. Cargo does not name packages, so the last crate named stands for one."""
    suite, crate, start = "", "", 0
    for target in _TARGET.finditer(text):
        yield suite, text[start : target.start()]
        if target["unit"]:
            crate = target["binary"]
        if target["documented"]:
            suite = f"{target['documented']} doc"
        else:
            suite = f"{crate} {target['source'] or target['binary']}".strip().replace("\\", "/")
        start = target.end()
    yield suite, text[start:]


def _runs(section: str) -> tuple[list[Case], str]:
    """The cases of each run of the harness, and the output of one that never ended."""
    cases: list[Case] = []
    position = 0
    while running := _RUNNING.search(section, position):
        summaries = _SUMMARY.finditer(section, running.end())
        summary = next((line for line in summaries if sum(map(int, line.groups())) == int(running[1])), None)
        if not summary:
            unfinished = section[running.start() :]
            return [*cases, *_cases(unfinished, finished=False)], unfinished
        found = list(_cases(section[running.end() : summary.start()], finished=True))
        cases += found
        if int(summary[2]) and not any(case.status == "failed" for case in found):
            cases.append(unlisted_failure())
        position = summary.end()
    return cases, ""


def _cases(run: str, *, finished: bool) -> Iterator[Case]:
    progress = _DETAILS.split(run, maxsplit=1)[0]
    statuses: dict[str, Status] = {}
    for name, name_amid_output, word in _PROGRESS.findall(progress):
        if word == "ignored":
            statuses[name or name_amid_output] = "skipped"
        elif word == "FAILED":
            statuses[name or name_amid_output] = "failed"
        elif finished or word == "ok":
            statuses[name or name_amid_output] = "passed"
    if listed := _FAILED_NAMES.search(run):
        statuses |= {line.strip(): "failed" for line in listed[1].splitlines()}
    parts = _OUTPUT.split(run[: listed.start()] if listed else run)
    uncaptured = {panic[1]: panic[0] for panic in _PANIC.finditer(progress)}
    printed = uncaptured | dict(zip(parts[1::2], parts[2::2], strict=True))
    for name, status in statuses.items():
        yield Case(name, status, fault=_fault(name, printed.get(name, "")) if status == "failed" else None)


def _fault(name: str, printed: str) -> Fault:
    """What a test printed before it panicked is its output."""
    panic = _PANIC.search(printed)
    output, stack = (printed[: panic.start()], printed[panic.start() :]) if panic else ("", printed)
    if doctest := _DOCTEST_LINE.search(name):
        return Fault(stack=stack, output=output, file=name.partition(" ")[0], line=int(doctest[1]))
    return Fault(stack=stack, output=output)


def _named_in(suite: str, cases: list[Case]) -> Iterator[Case]:
    """A doctest is named after its line, which any edit above it moves, so an item's examples are numbered instead."""
    examples: Counter[str] = Counter()
    for case in sorted(cases, key=lambda case: int(line[1]) if (line := _DOCTEST_LINE.search(case.id)) else 0):
        if (item := _DOCTEST_LINE.sub("", case.id)) != case.id:
            examples[item] += 1
            case.id = f"{item} (example {examples[item]})"
        if not case.fault or case.fault.kind == "test":
            case.id, case.suite = joined(suite, case.id), suite
        yield case


def _cause(unfinished: str) -> str:
    signal = re.search(r"\((signal: .*|exit (?:status|code): .*)\)$", unfinished, re.MULTILINE)
    return f"the test program ended before its last test ({signal[1] if signal else 'its output is cut off'})"
