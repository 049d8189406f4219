"""Reading a large JUnit file, against junitparser loading and walking it. Needs `pip install junitparser`.

python benchmarks/reports.py

One case in a hundred fails. The figure is CPU time, the best of five processes.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
TOPICS = ("totals_add_up", "password_is_checked", "token_expires", "keys_are_sorted", "report_is_sent", "rounds_down")
TRACE = """def test_{n}():
&gt;       send(port={n})

tests/test_part.py:{n}:
_ _ _ _ _ _ _ _ _ _

    def send(port):
&gt;       raise ConnectionError(f"no answer on port {{port}}")
E       ConnectionError: no answer on port {n}

shop/mail.py:12: ConnectionError"""


def write_report(path: Path, cases: int, *, fail_every: int) -> Path:
    with path.open("w") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">\n')
        for n in range(cases):
            name = f"test_{TOPICS[n % len(TOPICS)]}[{n}]"
            failure = f'<failure message="ConnectionError: no answer on port {n}">{TRACE.format(n=n)}</failure>'
            body = "" if n % fail_every else failure
            file.write(f'<testcase classname="tests.test_part{n // 50}" name="{name}" time="0.01">{body}</testcase>\n')
        file.write("</testsuite></testsuites>\n")
    return path


def measure_here(reader: str, path: Path) -> None:
    """Print the processor seconds and the peak megabytes that reading adds to those of the imports."""
    from junitparser import JUnitXml

    from mendloop.workers.reports.read import read_report

    kilobytes, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    if reader == "mendloop":
        read_report(path, path.parent)
    else:
        [(case.classname, case.name, case.result) for suite in JUnitXml.fromfile(str(path)) for case in suite]
    print(time.process_time() - started, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - kilobytes) / 1024)


def measure(reader: str, path: Path) -> tuple[float, ...]:
    """The fastest of several fresh processes."""
    outputs = (subprocess.check_output([sys.executable, __file__, reader, path]) for _ in range(ROUNDS))
    return min(tuple(map(float, output.split())) for output in outputs)


def main(folder: Path) -> None:
    from mendloop.workers.reports.grouping import group
    from mendloop.workers.reports.read import read_report

    small, large = (write_report(folder / f"{cases}.xml", cases, fail_every=100) for cases in (10_000, 100_000))
    few, many, theirs = measure("mendloop", small), measure("mendloop", large), measure("junitparser", large)
    print(
        f"100,000 cases, 1% failing: {many[0]:.2f} s, {many[0] / theirs[0]:.2f} times junitparser's {theirs[0]:.2f} s"
    )
    print(f"10 times the cases: {many[0] / few[0]:.1f} times the time, {many[1] / few[1]:.1f} times the memory")
    started = time.process_time()
    bugs = group(read_report(write_report(folder / "red.xml", 5_000, fail_every=1), folder))
    print(f"5,000 failures with one cause: {len(bugs)} bug in {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_here(sys.argv[1], Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
