"""From a dropped report to its verdict, one at a time and in a burst, beside stock watchfiles and RQ. Then at rest.

Run folders of a two-service project, with trace and log, are moved into a watched folder, and timed until each has its
triage.json: the median of 40 single drops, then 1,000 at once. The references are default watchfiles handing
`os.getpid` to a stock `rq worker`, and that worker on 1,000 such jobs. At rest is 30 s of `up` and all its children,
with the page not opened. Memory is PSS.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from _stage import (
    MENDLOOP,
    cpu_share,
    logged,
    make_project,
    make_run,
    megabytes,
    report,
    running,
    timed,
    wait_for,
    write,
)
from rq import Queue
from watchfiles import watch

from mendloop.daemon.queue import broker

DROPS, STREAMS, BURST, IDLE_SECONDS = 40, 15, 1_000, 30


@contextmanager
def stock_worker(scratch: Path) -> Iterator[Queue]:
    rq = str(Path(sys.executable).with_name("rq"))
    with broker.private_server(scratch) as url, running([rq, "worker", "--url", url], scratch, "Listening"):
        yield Queue(connection=broker.connect(url))


def reference_latency(scratch: Path, queue: Queue) -> float:
    (folder := scratch / "watched").mkdir()
    stop, jobs, times = threading.Event(), [], []

    def hand_on() -> None:
        for _ in watch(folder, stop_event=stop):
            jobs.append(queue.enqueue(os.getpid))

    (thread := threading.Thread(target=hand_on)).start()
    for number in range(DROPS):
        time.sleep(0.3 + number % 7 / 100)
        jobs.clear()
        began = time.perf_counter()
        (folder / str(number)).touch()
        wait_for(lambda: jobs and jobs[0].get_status() == "finished")
        times.append(time.perf_counter() - began)
    stop.set()
    thread.join()
    return statistics.median(times)


def reference_rate(queue: Queue) -> float:
    began = time.perf_counter()
    jobs = queue.enqueue_many([Queue.prepare_data(os.getpid) for _ in range(BURST)])
    wait_for(lambda: jobs[-1].get_status() == "finished", 0.05)
    return BURST / (time.perf_counter() - began)


def drop(root: Path, numbers: range) -> float:
    """Seconds from moving finished run folders in until each has its triage.json."""
    staged = [make_run(root.parent / "staged" / f"run-{number:05}", number) for number in numbers]
    time.sleep(0.3 + numbers[0] % 7 / 100)
    began = time.perf_counter()
    for folder in [folder.rename(root / "integration/runs" / folder.name) for folder in staged]:
        wait_for((folder / "triage.json").exists, 0.002 if len(numbers) == 1 else 0.05)
    return time.perf_counter() - began


def burst_rate(root: Path, workers: int) -> float:
    make_project(root)
    with ExitStack() as parts:
        parts.enter_context(running([*MENDLOOP, "broker"], root, "listens"))
        parts.enter_context(running([*MENDLOOP, "daemon"], root, "ready"))
        for _ in range(workers):
            parts.enter_context(running([*MENDLOOP, "worker"], root, "Taking"))
        drop(root, range(5))
        return BURST / drop(root, range(5, 5 + BURST))


def drop_stream(root: Path, number: int) -> float:
    """Seconds from closing a TAP file until its verdict is in the log."""
    time.sleep(0.3 + number % 7 / 100)
    verdicts = logged(root, "triage_finished")
    write(root / f"test-results/{number}.tap", f"TAP version 13\nnot ok 1 - case {number}\n1..1\n")
    return timed(lambda: wait_for(lambda: logged(root, "triage_finished") > verdicts))


def main(scratch: Path) -> None:
    with stock_worker(scratch) as queue:
        stock_latency, stock_rate = reference_latency(scratch, queue), reference_rate(queue)
    make_project(root := scratch / "one")
    with running([*MENDLOOP, "up"], root, "ready") as up:
        latency = statistics.median(drop(root, range(number, number + 1)) for number in range(DROPS))
        stream = statistics.median(drop_stream(root, number) for number in range(STREAMS))
        time.sleep(3)
        share, memory = cpu_share(psutil.Process(up.pid), IDLE_SECONDS), megabytes(psutil.Process(up.pid))
    for measure, ours, target in (("Report dropped to triage.json", latency, 0.6), ("TAP file to verdict", stream, 2)):
        report(
            measure, f"{ours * 1e3:.0f} ms", f"{stock_latency * 1e3:.0f} ms", ours / stock_latency, f"at most {target}x"
        )
    print(f"Idle, all processes: {share:.2%} of a core, {memory:.0f} MB PSS (target 0.4% and 130 MB)")
    for workers in (1, 2):
        rate = burst_rate(scratch / f"burst-{workers}", workers)
        measure = f"Runs triaged in a burst, {workers} worker(s)"
        report(measure, f"{rate:.0f}/s", f"{stock_rate:.0f}/s", rate / stock_rate, "at least 1x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
