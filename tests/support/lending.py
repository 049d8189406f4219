"""A project whose checks and searches are offered, through a real Redis, to hosts that are threads of the test."""

import itertools
import threading
from contextlib import ExitStack, closing
from functools import partial

from mendloop.daemon.queue import broker, channel
from mendloop.daemon.queue.delivery import rq_queue
from mendloop.workers.jobs.check import check
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import CheckOrder
from mendloop.workers.remote.mirror import Mirror
from mendloop.workers.system.layout import Layout
from mendloop.workers.workspace.settings import WorkspaceSettings
from support.trees import Folder

# It prints TAP. A case is a shell condition, which may ask `away` whether it runs on another host.
RUNNER = """\
away() { case $PWD in */mirror/*) ;; *) return 1;; esac; }
. ./lib.sh
echo "TAP version 13"; n=0; code=0
while read -r name condition; do
  n=$((n + 1))
  if eval "$condition"; then echo "ok $n - $name"; else echo "not ok $n - $name"; code=1; fi
done < tests/cases.txt
echo "1..$n"; exit $code
"""
COMMAND = "sh tests/run.sh > {report}"
FILES = {
    "tests/run.sh": RUNNER,
    "lib.sh": "fee=7\n",
    "tests/cases.txt": 'fee [ "$fee" = 6 ]\nsteady true\n',
    ".gitignore": ".env\n*.db\nbuilt\n",
}
FIX = {"lib.sh": "fee=6\n"}


class Lender(ExitStack):
    def __init__(self, scratch, url):
        super().__init__()
        self.project, self.connection = Folder(scratch / "garage", FILES, git=True), broker.connect(url)
        self.layout, self.said = Layout(self.project.root), []
        self.offer, self._jobs = partial(channel.offer, self.connection), itertools.count()
        self.configure()

    def configure(self, setup=None, **remote):
        self.settings = WorkspaceSettings(setup=setup, remote={"name": "garage", **remote})

    def add_case(self, line):
        self.project.write({"tests/cases.txt": f"{self.project.read('tests/cases.txt')}{line}\n"})

    def add_host(self, name="garage"):
        mirror, ended = self.enter_context(Mirror(name, self.said.append)), threading.Event()
        key = rq_queue(channel.queue_name(name), self.connection).key

        def work():
            while not ended.is_set():
                if job := self.connection.blpop([key], 0.05):
                    with closing(channel.RedisChannel(self.connection, job[1].decode(), "away")) as taken:
                        mirror.serve(taken)

        (thread := threading.Thread(target=work, daemon=True)).start()
        self.callback(thread.join)
        self.callback(ended.set)
        return mirror

    def folder(self):
        (path := self.layout.jobs / f"{next(self._jobs)}-a").mkdir(parents=True)
        return JobFolder(path)

    def check(self, command=COMMAND, folder=None, **fields):
        known = {"scope": self.project.tree.scope, "settings": self.settings, "timeout_seconds": 60, "workspace": 0}
        return check(self.layout, folder or self.folder(), CheckOrder(commands=[command], **known | fields), self.offer)

    def order_for(self, edit, command=COMMAND):
        """The fields of a patch's check, with a baseline from home."""
        base, candidate, files = self.project.step(edit)
        before = self.check(command, snapshot=base)
        assert not before.host
        baseline = {run.source: run.blob for run in before.runs}
        return {"snapshot": candidate, "base": base, "baseline": baseline, "patched": files, "command": command}

    def try_patch(self, edit=FIX, command=COMMAND):
        return self.check(**self.order_for(edit, command))
