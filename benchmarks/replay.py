"""Replay of a million events, beside orjson and the eventsourcing library, and start-up on a long log.

The real rules write the logs. Replay parses, checks the chain and evolves; it and `orjson.loads` are the best of three.
The eventsourcing library loads the same events from SQLite into an aggregate that only keeps the last. Start-up is the
median of seven, from a checkpoint, with 100 bugs in both logs.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import psutil
from _history import write_history, write_repairs
from _stage import MENDLOOP, megabytes, report, running, timed
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

from mendloop.events.log.replay import Replay

EVENTS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000


class Project(Aggregate):
    """Does the least that an aggregate can: it keeps the last event's content."""

    @event("Recorded")
    def record(self, line: dict[str, Any]) -> None:
        self.last = line


def load_lines(log: Path) -> None:
    with log.open("rb") as file:
        for line in file:
            orjson.loads(line)


def replay_in_tenths(log: Path) -> tuple[list[float], float]:
    """Seconds for each tenth of the log, and the megabytes that the process grew by."""
    replay, process = Replay(), psutil.Process()
    before = process.memory_info().rss
    tenths = [timed(lambda n=n: replay.catch_up(log, EVENTS * n // 10)) for n in range(1, 11)]
    return tenths, (process.memory_info().rss - before) / 1e6


def library_replay(log: Path, database: Path) -> float:
    application = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(database)})
    project = Project()
    with log.open("rb") as file:
        while lines := list(islice(file, 10_000)):
            for line in lines:
                project.record(orjson.loads(line))
            application.save(project)
    return timed(lambda: application.repository.get(project.id))


def start_up(root: Path) -> tuple[float, float]:
    def status() -> None:
        subprocess.run([*MENDLOOP, "status", "--json"], cwd=root, stdout=subprocess.DEVNULL, check=True)

    def daemon() -> float:
        began = time.perf_counter()
        with running([*MENDLOOP, "daemon"], root, "ready"):
            return time.perf_counter() - began

    return statistics.median(timed(status) for _ in range(7)), statistics.median(daemon() for _ in range(7))


def with_repairs(root: Path) -> None:
    log = write_repairs(root, EVENTS // 100).log
    loads = min(timed(lambda: load_lines(log)) for _ in range(3))
    ours = min(timed(lambda: Replay().catch_up(log)) for _ in range(3))
    report(f"Replay of {EVENTS // 100:,} repairs", f"{ours:.1f} s", f"orjson {loads:.1f} s", ours / loads, "at most 5x")
    with running([*MENDLOOP, "up"], root, "ready") as up:
        time.sleep(3)
        print(f"All processes with those bugs: {megabytes(psutil.Process(up.pid)):.0f} MB PSS (target 200 MB)")


def main(scratch: Path) -> None:
    with_repairs(scratch / "repairs")
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        shapes = {"many": (EVENTS, EVENTS // 100), "long": (EVENTS, 100), "short": (1_000, 100)}
        made = {name: pool.submit(write_history, scratch / name, *shape) for name, shape in shapes.items()}
        many, long, short = (future.result() for future in made.values())
        loads = min(timed(lambda: load_lines(many.log)) for _ in range(3))
        tenths, grown = min(
            (pool.submit(replay_in_tenths, many.log).result() for _ in range(3)), key=lambda r: sum(r[0])
        )
        _, few = pool.submit(replay_in_tenths, long.log).result()
        library = pool.submit(library_replay, many.log, scratch / "events.db").result()
    ours, size = sum(tenths), many.log.stat().st_size / 1e6
    report(f"Replay of {EVENTS:,} events", f"{ours:.1f} s", f"orjson {loads:.1f} s", ours / loads, "at most 5x")
    report("Speed of that replay", f"{ours:.1f} s", f"eventsourcing {library:.1f} s", library / ours, "at least 3x")
    print(f"Its memory, on {size:.0f} MB: {grown:.0f} MB with {EVENTS // 100:,} bugs, {few:.0f} MB with 100")
    first, last = (f"{tenth * 1e7 / EVENTS:.1f} µs" for tenth in (tenths[0], tenths[-1]))
    report("Cost of an event in the last tenth", last, f"first tenth {first}", tenths[-1] / tenths[0], "flat")
    for measure, at_long, at_short in zip(
        ("status", "Daemon start"), start_up(long.root), start_up(short.root), strict=True
    ):
        report(
            f"{measure} at {EVENTS:,} events",
            f"{at_long:.2f} s",
            f"at 1,000 {at_short:.2f} s",
            at_long / at_short,
            "at most 1.5x",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
