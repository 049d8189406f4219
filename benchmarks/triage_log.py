"""The cost of a verdict with a 1 GB process.log against one with a 10 MB log: python benchmarks/triage_log.py

Needs 1 GB free in the temporary folder. Exits 1 if time or peak memory is more than three times as high.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

SMALL_BYTES, LARGE_BYTES = 10_000_000, 1_000_000_000
LINES_PER_SECOND = 1_000
MAX_RATIO = 3
START = datetime(2026, 1, 1, tzinfo=UTC)
ROUTINE = "{} [ledger] INFO GET /entries?page=1 -> 200 (2ms) client=10.0.0.7 agent=poller/1.4\n"
FAULT = "{} [ledger] ERROR OSError: [Errno 28] No space left on device\n"


def write_project(root: Path, log_bytes: int) -> None:
    """The only line that explains the failure is in the middle of the log."""
    (run := root / "run").mkdir(parents=True)
    seconds = log_bytes // (len(ROUTINE.format(START.isoformat())) * LINES_PER_SECOND)
    stamps = [(START + timedelta(seconds=second)).isoformat() for second in range(seconds)]
    at = stamps[seconds // 2]
    with (run / "process.log").open("w") as log:
        for stamp in stamps:
            log.write(FAULT.format(stamp) * (stamp == at) + ROUTINE.format(stamp) * LINES_PER_SECOND)
    call = {"ts": at, "case": "post", "from": "test", "to": "ledger", "method": "POST", "url": "/entries"}
    failure = {"case": "post", "got": {"status": 500}, "expected": {"status": 201}, "at": at}
    (run / "http-trace.ndjson").write_text(json.dumps(call | {"status": 500}))
    (run / "result.json").write_text(json.dumps({"failures": [failure]}))
    (root / "units.json").write_text('[{"id": "ledger"}]')


def measure(root: Path) -> tuple[float, int, int]:
    """Seconds and peak memory in MB of the whole command, and milliseconds of the triage within it."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "mendloop.daemon", "triage", "run", "--json"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as process:
        assert process.stdout
        summary = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    if summary["category"] != "infra_flake" or not summary["evidence_verified"]:
        sys.exit(f"The line in the middle of the log was not found: {summary}")
    peak_mb = usage.ru_maxrss // (1024**2 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - began, peak_mb, summary["duration_ms"]


def main() -> int:
    costs = []
    for size in (SMALL_BYTES, LARGE_BYTES):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), size)
            costs.append(min(measure(Path(folder)) for _ in range(3)))
        print("{:>5} MB log: {:.2f} s, {} MB peak, triage itself {} ms".format(size // 1_000_000, *costs[-1]))
    ratios = [large / small for small, large in zip(*costs, strict=True)]
    print("ratios: time {:.2f}, memory {:.2f}, triage itself {:.2f}".format(*ratios))
    return int(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
