"""The event stream of `go test -json`, in which gotestsum may append reruns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from mendloop.workers.reports.case import WHOLE_RUN, Case, Fault, Status, joined, suite_failure
from mendloop.workers.reports.model import IncompleteError

NAME = "go-json"

SIGNATURE = re.compile(r'^\{ ?(?:"(?:Time|ImportPath)": ?"[^"\n]*", ?)?"Action": ?"', re.MULTILINE)
_BUILD_FAILED = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")  # before Go 1.24, outside the JSON
_FRAMING = re.compile(r"^[ \t]*+(?:=== [A-Z]+ |--- [A-Z]+: |(?:FAIL|PASS|ok)\b|exit status ).*\n?", re.MULTILINE)
_ENDINGS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


@dataclass
class _Execution:
    """One run of one package's test binary. A test that has started and not ended has no status."""

    tests: dict[str, Status | None] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)  # for a parent, the first subtest that failed
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def fault(self, test: str) -> Fault:
        """A parent fails with its subtest, and has nothing of its own to say."""
        said = (_FRAMING.sub("", "".join(self.output[name])).strip() for name in (test, self.causes.get(test, ""), ""))
        return Fault(stack=next(filter(None, said), ""))


def read(text: str) -> Iterator[Case]:
    running: dict[str, _Execution] = defaultdict(_Execution)
    builds: dict[str, list[str]] = defaultdict(list)
    cases: dict[str, Case] = {}
    noise: list[str] = []
    lines = text.strip().split("\n")
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line)
            action, package, test = event["Action"], event.get("Package", ""), event.get("Test", "")
        except (ValueError, LookupError, TypeError):
            if SIGNATURE.match(line) or (line.startswith("{") and number == len(lines)):
                raise IncompleteError(f"incomplete: the event on line {number} is cut off") from None
            if broken := _BUILD_FAILED.match(line):
                cases[broken[1]] = suite_failure(broken[1], "", Fault(stack="\n".join([*noise[-50:], line])))
            noise.append(line)
            continue
        if action == "build-output":
            builds[event["ImportPath"]].append(event["Output"])
        elif action == "build-fail":  # listed apart only until a package names it as the cause of its own failure
            build = event["ImportPath"]
            cases[f"build {build}"] = suite_failure(WHOLE_RUN, build, Fault(stack="".join(builds[build])))
        elif action == "output":
            running[package].output[test].append(event.get("Output", ""))
        elif action in _ENDINGS and not test:
            execution = running.pop(package, _Execution())
            cases.pop(f"build {event.get('FailedBuild')}", None)
            execution.output[""][:0] = builds.get(event.get("FailedBuild"), ())
            _finish(package, execution, cases, failed=action == "fail")
        elif not test:
            running.setdefault(package, _Execution())
        elif (action == "run" or action in _ENDINGS) and running[package].tests.get(test) != "failed":
            running[package].tests[test] = _ENDINGS.get(action)  # under -count, one failure is enough
            # After a panic or a benchmark, Go before 1.20 puts the package's ending on the last test.
            if action in _ENDINGS and "".join(running[package].output[test][-1:]).startswith(("ok  \t", "FAIL\t")):
                _finish(package, running.pop(package), cases, failed=action == "fail")
    for package, execution in running.items():
        _finish(package, execution, cases, failed=False)
    if running:
        if not any(case.status == "failed" for case in cases.values()):
            raise IncompleteError(f"incomplete: package {next(iter(running))} never finished")
        yield suite_failure(WHOLE_RUN, "ended early", Fault("the stream ends before every package has finished"))
    yield from cases.values()


def _finish(package: str, execution: _Execution, cases: dict[str, Case], *, failed: bool) -> None:
    if failed:  # a timeout or a crash gives the running tests no ending of their own
        execution.tests = {test: status or "failed" for test, status in execution.tests.items()}
        if "failed" not in execution.tests.values():
            cases.setdefault(package, suite_failure(package, "", execution.fault("")))
    for test in (test for test, status in reversed(execution.tests.items()) if status == "failed"):
        if parent := test.rpartition("/")[0]:
            execution.causes[parent] = execution.causes.get(test, test)
    for test, status in execution.tests.items():
        earlier = cases.get(name := joined(package, test))
        if earlier and earlier.status in ("failed", "flaky") and status != "failed":
            earlier.status = "flaky" if status == "passed" else earlier.status
        elif status:
            cases[name] = Case(name, status, package, execution.fault(test) if status == "failed" else None)
