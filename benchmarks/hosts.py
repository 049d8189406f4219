"""Twelve checks of patches whose tests mostly wait, one at a time on each host: three hosts against one.

The tests wait for 5 s. Two more workers on this machine stand in for the other hosts.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from _stage import MENDLOOP, report, running, write

from mendloop.daemon.queue import broker, channel
from mendloop.events.model.facts import CheckFinished
from mendloop.workers.jobs.check import check
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.remote.channel import Offer
from mendloop.workers.remote.settings import RemoteSettings
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.disk import PLAIN, Version
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.settings import WorkspaceSettings

CHECKS, WAIT_SECONDS = 12, 5
TESTS = f"""\
import time, unittest
import fees

class Fees(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(fees.FEE, 6)

    def test_slow_service(self):
        time.sleep({WAIT_SECONDS})
"""


def time_checks(root: Path, settings: WorkspaceSettings, offer: Offer) -> tuple[float, list[CheckFinished]]:
    """As many run at once as the rules would lease workspaces for."""
    write(root / "fees.py", "FEE = 7\n")
    write(root / "test_fees.py", TESTS)
    tree, layout, free = Tree(root), Layout(root), SimpleQueue[int]()
    base, commands = tree.snapshot(), (f"{sys.executable} -m unittest -v",)
    order = CheckOrder(scope=tree.scope, commands=commands, timeout_seconds=60, settings=settings, workspace=0)
    before = check(layout, JobFolder(layout.jobs), order.model_copy(update={"snapshot": base}))
    baseline = {run.source: run.blob for run in before.runs}
    for number in range(settings.parallel_on_all_hosts):
        free.put(number)

    def check_patch(number: int) -> CheckFinished:
        (folder := layout.jobs / str(number)).mkdir()
        candidate = tree.derive(base, {"fees.py": Version(PLAIN, b"FEE = 6  # patch %d\n" % number)})
        patch = {"snapshot": candidate, "base": base, "baseline": baseline, "patched": ("fees.py",)}
        workspace = free.get()
        result = check(layout, JobFolder(folder), order.model_copy(update={**patch, "workspace": workspace}), offer)
        free.put(workspace)
        return result

    began = time.perf_counter()
    with ThreadPoolExecutor(settings.parallel_on_all_hosts) as pool:
        results = list(pool.map(check_patch, range(CHECKS)))
    if not all(result.green and not result.passed_over for result in results):
        sys.exit(f"a check went wrong: {results}")
    return time.perf_counter() - began, results


def main(scratch: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(scratch / "home")
    os.environ.pop("VIRTUAL_ENV", None)
    with broker.private_server(scratch) as url, ExitStack() as hosts:
        offer = partial(channel.offer, broker.connect(url))
        alone, _ = time_checks(scratch / "one", WorkspaceSettings(), offer)
        for name in ("first", "second"):
            own = ["env", f"XDG_CACHE_HOME={scratch / name}", f"MENDLOOP_REDIS_URL={url}"]
            hosts.enter_context(running([*own, *MENDLOOP, "worker", "--for", "fees"], scratch, "Taking"))
        shared = WorkspaceSettings(remote=RemoteSettings(name="fees", parallel=2))
        together, results = time_checks(scratch / "three", shared, offer)
    measure = f"{CHECKS} checks on three hosts, {sum(bool(result.host) for result in results)} of them away"
    report(measure, f"{together:.1f} s", f"one host {alone:.1f} s", together / alone, "at most 0.45x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
