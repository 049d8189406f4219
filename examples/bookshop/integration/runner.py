"""Start both services, run suites of cases.json against them, and leave a run folder in integration/runs.

Usage: python3 integration/runner.py [SUITE ...]
Each service gets a free port, unless CATALOG_PORT or SHOP_PORT names one.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TextIO

ROOT = Path(__file__).resolve().parents[1]
UNITS = ("catalog", "shop")
sys.path.insert(0, str(ROOT))

from service import HOST, Json, call, now  # noqa: E402


def choose_ports() -> None:
    with ExitStack() as probes:
        for unit in UNITS:
            probe = probes.enter_context(socket.create_server((HOST, 0)))
            os.environ.setdefault(f"{unit.upper()}_PORT", str(probe.getsockname()[1]))


@contextmanager
def running(unit: str, log: TextIO) -> Iterator[threading.Event]:
    """Run a service with its output in the log. The event is set once it listens, or has ended."""
    command = [sys.executable, "-S", "-u", "-m", f"units.{unit}.code.app"]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    settled, stopping = threading.Event(), threading.Event()
    log.write(f"{now()} [runner] started {unit}, pid {process.pid}\n")

    def copy_output() -> None:
        for line in process.stdout or ():
            log.write(f"{now()} [{unit}] {line}")
            if line.startswith("listening"):
                settled.set()
        if not stopping.is_set():
            log.write(f"{now()} [runner] {unit} exited with code {process.wait()}\n")
        settled.set()

    reader = threading.Thread(target=copy_output)
    reader.start()
    with process:
        try:
            yield settled
        finally:
            stopping.set()
            process.terminate()
            reader.join()


def failure_of(case: Json) -> Json | None:
    method, path = ("POST", case["post"]) if "post" in case else ("GET", case["get"])
    line = call("runner", "shop", method, path, case.get("body"), {"case": case["case"], "step": 0})
    got = {"status": line["status"], **(line["response_body"] or {})}
    for name, wanted in {"status": case["status"], **case["expect"]}.items():
        if got.get(name) != wanted:
            return {
                "case": case["case"],
                "step": 0,
                "request": {"method": method, "path": path},
                "involves": UNITS,
                "got": {"status": line["status"], "body": line["response_body"]},
                "expected": {"status": case["status"], "body": case["expect"]},
                "message": f"expected {name} {wanted}, got {got.get(name)}",
                "at": now(),
            }
    return None


def main() -> int:
    suites = json.loads((ROOT / "integration/cases.json").read_text())
    if unknown := set(sys.argv[1:]) - set(suites):
        sys.exit(f"There is no suite {unknown.pop()}. The suites are {', '.join(suites)}.")
    cases = [case for name in sys.argv[1:] or suites for case in suites[name]]
    run = ROOT / "integration/runs" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    run.mkdir(parents=True)
    os.environ["TRACE_FILE"] = str(run / "http-trace.ndjson")
    choose_ports()
    with (run / "process.log").open("w") as log, ExitStack() as services:
        for settled in [services.enter_context(running(unit, log)) for unit in UNITS]:
            settled.wait(30)
        failures = [failure for case in cases if (failure := failure_of(case))]
    failed = {failure["case"] for failure in failures}
    passing = [case["case"] for case in cases if case["case"] not in failed]
    result = {
        "run_id": run.name,
        "suite": sys.argv[1] if len(sys.argv) == 2 else None,
        "ok": not failures,
        "total": len(cases),
        "passed": len(passing),
        "cases": passing,  # so that a green run of other cases closes no bug
        "failures": failures,
    }
    (run / "result.json").write_text(json.dumps(result, indent=2))
    for failure in failures:
        print(f"FAILED {failure['case']}: {failure['message']}")
    print(f"{len(passing)} of {len(cases)} cases passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
