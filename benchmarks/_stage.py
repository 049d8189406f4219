"""What the benchmarks share: a small two-service project, its run folders, and processes that end with a block."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MENDLOOP = [sys.executable, "-P", "-m", "mendloop.daemon"]
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
DESIGN = """\
# stock

`GET /stock/{sku}` answers 200 with `{"sku": "tea", "count": 3}`, or 404 `{"error": "unknown_sku"}`.

# gateway

`GET /items/{sku}` asks stock, and passes on its answer: 200 or 404.
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_project(root: Path) -> Path:
    """Returns the folder that takes run folders."""
    stock = {"method": "GET", "path": "/stock/{sku}", "responses": {"200": {}, "404": {}}}
    contracts = {
        "stock": {"provides": [stock]},
        "gateway": {"provides": [stock | {"path": "/items/{sku}"}], "consumes": [stock]},
    }
    for unit, contract in contracts.items():
        write(root / f"units/{unit}/contract.json", json.dumps(contract))
        write(root / f"units/{unit}/code/server.py", "def get(sku):\n    return COUNTS[sku]\n")
    write(root / "units.json", json.dumps([{"id": unit, "path": f"units/{unit}"} for unit in contracts]))
    write(root / "sdd/design.md", DESIGN)
    (runs := root / "integration/runs").mkdir(parents=True)
    return runs


def make_run(folder: Path, number: int) -> Path:
    """A red run with its trace and log. Twenty different cases take turns to fail."""
    case, at = f"unknown-item-{number % 20}", "2026-01-01T10:00:00.000Z"
    failure = {
        "case": case,
        "step": 1,
        "request": {"method": "GET", "path": "/items/x"},
        "involves": ["gateway", "stock"],
        "got": {"status": 500},
        "expected": {"status": 404},
        "message": "expected status 404, got 500",
        "at": at,
    }
    hops = [("gateway", "stock", "/stock/x"), ("runner", "gateway", "/items/x")]
    calls = (
        {"ts": at, "case": case, "step": 1, "from": a, "to": b, "method": "GET", "url": url, "status": 500}
        for a, b, url in hops
    )
    write(folder / "http-trace.ndjson", "".join(f"{json.dumps(call)}\n" for call in calls))
    write(folder / "process.log", f"{at} [stock] listening\n{at} [gateway] listening\n{at} [stock] KeyError: 'x'\n")
    write(folder / "result.json", json.dumps({"run_id": folder.name, "ok": False, "failures": [failure]}))
    return folder


def download(name: str, version: str, folder: Path) -> Path:
    """A release's source, from PyPI."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", name, f"{name}=={version}"]
    subprocess.run(pip, cwd=folder, check=True, capture_output=True)
    shutil.unpack_archive(folder / f"{name}-{version}.tar.gz", folder)
    return folder / f"{name}-{version}"


def wait_for(condition: Callable[[], object], step_seconds: float = 0.002) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("the benchmark is stuck")
        time.sleep(step_seconds)


@contextmanager
def running(command: list[str], cwd: Path, says: str = "") -> Iterator[subprocess.Popen[bytes]]:
    """From when the command has printed `says` until the block ends."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MENDLOOP_", "MONITORING_ALERT_"))}
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=output, stderr=output)
        try:
            wait_for(lambda: says.encode() in Path(output.name).read_bytes())
            yield process
        finally:
            process.terminate()
            process.wait()


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def commit_all(root: Path) -> None:
    git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.test", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=root, check=True)


def logged(root: Path, event_type: str) -> int:
    """How many such events the project's log holds."""
    return (root / ".mendloop/events.ndjson").read_bytes().count(b'"type":"%s"' % event_type.encode())


def cpu_share(up: psutil.Process, seconds: float) -> float:
    """What a process and its children use of one core."""

    def busy() -> float:
        seconds = 0.0
        for process in (up, *up.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):  # then its parent has its time
                seconds += sum(process.cpu_times()[:4])
        return seconds

    before = busy()
    time.sleep(seconds)
    return (busy() - before) / seconds


def megabytes(up: psutil.Process) -> float:
    return sum(process.memory_full_info().pss for process in [up, *up.children(recursive=True)]) / 1e6


def report(measure: str, ours: str, reference: str, ratio: float, target: str) -> None:
    print(f"{measure}: {ours}; reference {reference}; {ratio:.2f}x (target {target})", flush=True)
