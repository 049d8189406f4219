"""A project with real mendloop processes in it, for tests that break things."""

import json
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest
from redis import Redis, RedisError

from mendloop.events.log import audit
from support.programs import MENDLOOP, private_path, write_files
from support.project import Project, eventually

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")

CHECK = """\
import json, pathlib, sys
import calc
failures = [] if calc.add(2, 3) == 5 else [{
    "case": "adds", "message": f"AssertionError: expected 5, got {calc.add(2, 3)}",
    "stack": 'Traceback (most recent call last):\\n  File "calc.py", line 2, in add\\nAssertionError: wrong sum',
}]
pathlib.Path(sys.argv[1]).write_text(json.dumps({"ok": not failures, "total": 1, "failures": failures}))
sys.exit(bool(failures))
"""
# On each call it runs the script that the test has put in the control folder under that call's number, if any.
AGENT = """\
import json, pathlib, subprocess, sys
control = pathlib.Path(sys.argv[1])
with (control / "calls").open("a+") as calls:
    calls.write("x")
    script = control / f"{calls.tell()}.sh"
if script.exists():
    subprocess.run(["sh", script, control], stdout=sys.stderr)
source = pathlib.Path("calc.py")
source.write_text(source.read_text().replace("a - b", "a + b"))
print(json.dumps({"status": "applied", "summary": "Add.", "changed_files": ["calc.py"]}))
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def result_json(case="adds"):
    return json.dumps({"ok": False, "total": 1, "failures": [{"case": case, "message": "expected 5, got -1"}]})


def junit(case):
    return f'<testsuite><testcase classname="c" name="{case}"><failure message="no {case}"/></testcase></testsuite>'


class FaultyMachine(Project, ExitStack):
    """All that it starts carries a mark in its environment, and is ended with the `with` block."""

    def __init__(self, scratch, config="", *, root=None, redis=True):
        ExitStack.__init__(self)
        self.control, self._mark = scratch / "control", f"MENDLOOP_CHILD_{uuid.uuid4().hex}"
        self.control.mkdir(parents=True)
        path = private_path(scratch / "bin", "setsid", *["redis-server"] * redis)
        env = {"PATH": str(path), "HOME": str(scratch), "LANG": "C.UTF-8", self._mark: "1"}
        Project.__init__(self, self.control, root or scratch / "project", env)
        self.configure(config)
        self._spawned = []
        self.callback(lambda: [process.wait() for process in self._spawned])
        self.callback(self.kill_everything)

    def configure(self, config):
        write_files(self.root, {"mendloop.toml": f"{config}\n[web]\nenabled = false\n"})

    def with_bug(self, more=""):
        """Give it a wrong `add`, a check that finds it, and an agent that mends it."""
        write_files(self.control, {"agent.py": AGENT})
        write_files(self.root, {"calc.py": "def add(a, b):\n    return a - b\n", "check.py": CHECK})
        agent = f"{sys.executable} -S {self.control}/agent.py {self.control}"
        self.configure(
            f'{more}\ncheck = "{sys.executable} -S check.py {{report}}"\n'
            f'[repair]\ncommand = "{agent}"\nauto = true\nquiet_seconds = 0\n'
        )
        return self

    def with_gated_triager(self):
        """Give it a triager that waits for as long as the control folder has a file called hold."""
        script = f"echo $PPID >> {self.control}/triagers; while [ -e {self.control}/hold ]; do sleep 0.05; done; exit 1"
        self.configure(f"[triage]\ncommand = '{script}'\n")
        return self

    def hold_a_triage(self, name):
        """Drop a run, and return the worker that is in the middle of its triage."""
        write_files(self.control, {"hold": "", "triagers": ""})
        self.drop(name)
        return psutil.Process(int(self.until((self.control / "triagers").read_text).split()[0]))

    def let_go(self):
        (self.control / "hold").unlink()

    # Processes.

    def spawn(self, *command, env=()):
        with self.output.open("ab") as printed:
            process = psutil.Popen(
                list(map(str, command)),
                cwd=self.root,
                env=self.env | dict(env),
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
        self._spawned.append(process)
        return process

    def start(self, *arguments, program=MENDLOOP, env=()):
        """Returns once it is watching."""
        before = self.printed().count(" ready ")
        process = self.spawn(*program, *arguments, env=env)
        self.until(lambda: self.printed().count(" ready ") > before or process.poll() is not None)
        assert process.poll() is None, self.printed()
        return process

    def processes(self, word=""):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                line = " ".join(process.cmdline())
                # Redis overwrites its environment with its title.
                ours = line.startswith(f"{self.env['PATH']}/redis-server") or self._mark in process.environ()
                if ours and word in line and is_alive(process):
                    found.append(process)
        return found

    def workers(self):
        return self.processes("mendloop.daemon worker")

    def kill_everything(self, also=()):
        known = [*also, *(member for process in self._spawned for member in family(process))]
        while processes := [*self.processes(), *filter(is_alive, known)]:
            for number in (signal.SIGSTOP, signal.SIGKILL):
                send(processes, number)
            time.sleep(0.02)

    # Reports and the log.

    def drop(self, name, case="adds"):
        return write_files(self.root / "integration/runs" / name, {"result.json": result_json(case)})

    @property
    def agent_calls(self):
        return len((self.control / "calls").read_text())

    def triaged(self, *names):
        waiting = [self.root / "integration/runs" / name / "triage.json" for name in names]
        for file in waiting:
            self.until(file.exists)
        self.until(lambda: not self.state.jobs)

    def assert_sound(self):
        """Every run that was dropped was taken once and triaged, and the log verifies."""
        runs = [folder.name for folder in self.root.glob("integration/runs/*")]
        self.triaged(*runs)
        read = (event["run"] for event in self.events("report_read"))
        assert Counter(run["folder"] for run in read if run) == {f"integration/runs/{name}": 1 for name in runs}
        assert len(self.events("report_seen")) == len(runs)
        assert audit.verify(self.layout.log).derived
        assert "Traceback" not in self.printed()


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


class Server(ExitStack):
    """A Redis that the test owns. It always has a unix socket, whatever else the options add."""

    def __init__(self, folder, *options, wrapper=(), password=None):
        super().__init__()
        folder.mkdir(exist_ok=True)
        socket, settings = folder / "r.sock", folder / "redis.conf"
        settings.write_text(f"requirepass {password}\n" if password else "")
        self._command = [*wrapper, "redis-server", settings, "--port", "0", "--unixsocket", socket, "--save", ""]
        self._command += ["--dir", folder, *options]
        self.url, self.client = f"unix://{socket}", Redis.from_url(f"unix://{socket}", password=password)
        self.callback(self.kill)
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "redis-server did not start"
        with suppress(RedisError):
            return self.client.ping()
        return False

    def kill(self):
        self.process.kill()
        self.process.wait()
