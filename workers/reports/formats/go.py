"""The event stream of `go test -json`, in which gotestsum may append reruns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from mendloop.workers.reports.case import WHOLE_RUN, Case, Fault, Status, joined, suite_failure
from mendloop.workers.reports.model import IncompleteError
from mendloop.workers.system.masking import clean

NAME = "go-json"

_FIELD = r'"(?:Time|ImportPath|Package|Test|Output|Elapsed)": ?(?:"(?>(?:[^"\\\n]|\\.)*)"|[\d.]++), ?'
SIGNATURE = re.compile(rf'^\{{ ?(?>(?:{_FIELD})*)"Action": ?"', re.MULTILINE)
_BUILD_FAILED = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")  # before Go 1.24, outside the JSON
_FRAMING = re.compile(r"^[ \t]*+(?:=== [A-Z]+ |--- [A-Z]+: |(?:FAIL|PASS|ok)\b|exit status ).*\n?", re.MULTILINE)
_ENDINGS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_PRINTED_ENDING = re.compile(r"--- (PASS|SKIP): (\S+) \(")


@dataclass
class _Execution:
    """One run of one package's test binary. A test that has started and not ended has no status."""

    tests: dict[str, Status | None] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)  # for a parent, the first subtest that failed
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: bool = False

    def fault(self, test: str) -> Fault:
        """The test's own output, else that of its first failed subtest, else the package's."""
        outputs = (
            _FRAMING.sub("", "".join(self.output[name])).strip() for name in (test, self.causes.get(test, ""), "")
        )
        return Fault(stack=next(filter(None, outputs), ""))

    def end(self, package: str, action: str) -> None:
        """Settle the tests that have no ending: a timeout or a crash gives none, and Go loses some among output."""
        # A race found after the last test fails the package in words only.
        self.failed = action == "fail" or any(line.startswith(f"FAIL\t{package}\t") for line in self.output[""])
        if unended := [test for test, status in self.tests.items() if not status]:
            output = "".join(chain.from_iterable(self.output.values()))
            printed = {test: _ENDINGS[word.lower()] for word, test in _PRINTED_ENDING.findall(output)}
            for test in unended:
                if self.failed or not test.startswith("Benchmark"):  # a benchmark never has one
                    self.tests[test] = "failed" if self.failed else printed.get(test, "failed")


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
            execution.end(package, action)
            _finish(package, execution, cases)
        elif not test:
            running.setdefault(package, _Execution())
        elif (action == "run" or action in _ENDINGS) and running[package].tests.get(test) != "failed":
            running[package].tests[test] = _ENDINGS.get(action)  # under -count, one failure is enough
            # After a panic or a benchmark, Go before 1.20 puts the package's ending on the last test.
            if action in _ENDINGS and "".join(running[package].output[test][-1:]).startswith(("ok  \t", "FAIL\t")):
                running[package].end(package, action)
                _finish(package, running.pop(package), cases)
    for package, execution in running.items():
        _finish(package, execution, cases)
    if running:
        if not any(case.status == "failed" for case in cases.values()):
            raise IncompleteError(f"incomplete: package {clean(next(iter(running)))[:200]} never finished")
        yield suite_failure(WHOLE_RUN, "ended early", Fault("the stream ends before every package has finished"))
    yield from cases.values()


def _finish(package: str, execution: _Execution, cases: dict[str, Case]) -> None:
    if execution.failed and "failed" not in execution.tests.values():
        cases.setdefault(package, suite_failure(package, "", execution.fault("")))
    for test in (test for test, status in reversed(execution.tests.items()) if status == "failed"):
        if parent := test.rpartition("/")[0]:
            execution.causes[parent] = execution.causes.get(test, test)
    for test, status in execution.tests.items():
        earlier = cases.get(name := joined(package, test))
        if earlier and earlier.status in ("failed", "flaky") and status != "failed":
            if status == "passed":
                earlier.status = "flaky"
        elif status:
            cases[name] = Case(name, status, package, execution.fault(test) if status == "failed" else None)
