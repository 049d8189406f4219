"""Starting and stopping everything together, and floods."""

import os
import signal
import sys
from pathlib import Path

import pytest

from support.faults import FaultyMachine, family, is_alive, junit, needs_redis, result_json
from support.programs import private_path, write_files

pytestmark = needs_redis

PROCFILE = Path(__file__).parents[3] / "Procfile"
# Like several real ones, it exits when its input ends, and it needs a moment to tidy up.
DEV_SERVER = """\
import os, signal, sys, time
def tidy(*_):
    time.sleep(0.2)
    open("tidied", "w").close()
    os._exit(0)
signal.signal(signal.SIGTERM, tidy)
print("dev server listening", flush=True)
sys.stdin.read()
"""


@pytest.mark.slow
def test_ctrl_c_stops_the_dev_server_and_a_repair_in_a_project_that_shadows_our_imports(tmp_path):
    with FaultyMachine(tmp_path).with_bug() as project:
        packages = ("events", "workers", "daemon", "redis", "rq", "psutil", "mendloop")
        write_files(project.root, {f"{name}/__init__.py": "raise SystemExit('shadowed')" for name in packages})
        write_files(project.control, {"dev.py": DEV_SERVER, "1.sh": 'setsid sleep 600 & : > "$1/hangs"; sleep 600'})
        installed = [Path(sys.executable).with_name("mendloop")]
        up = project.start("up", "--", f"{sys.executable} {project.control}/dev.py; true", program=installed)
        project.drop("red")
        project.until((project.control / "hangs").exists)
        project.until(lambda: "dev server listening" in project.printed())
        started = family(up)

        os.killpg(up.pid, signal.SIGINT)
        assert up.wait(60) == 0
        project.until(lambda: not any(map(is_alive, started)) and not project.processes())
        assert (project.root / "tidied").exists()
        assert "shadowed" not in project.printed() and "Traceback" not in project.printed()
        assert project.cli("replay", "--verify").returncode == 0


@pytest.mark.parametrize("redis", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_honcho_starts_and_stops_the_same_parts(tmp_path, redis):
    with FaultyMachine(tmp_path, redis=redis) as project:
        programs = Path(sys.executable).parent
        private_path(tmp_path / "bin", programs / "mendloop")
        write_files(project.root, {"Procfile": PROCFILE.read_text()})
        honcho = project.start("start", program=[programs / "honcho"])
        assert ("RQ workers" if redis else "a local pool") in project.printed()
        project.drop("red")
        project.assert_sound()
        started = family(honcho)
        os.killpg(honcho.pid, signal.SIGINT)
        honcho.wait(60)
        project.until(lambda: not any(map(is_alive, started)))
        assert "SIGKILL" not in project.printed() and "Traceback" not in project.printed()


@pytest.mark.parametrize("runs", [100, pytest.param(2000, marks=pytest.mark.slow)])
def test_a_flood_of_run_folders(tmp_path, runs):
    with FaultyMachine(tmp_path) as project:
        (project.root / "integration/runs").mkdir(parents=True)
        project.drop("before-the-start")
        project.start("up")
        write_files(project.root / "integration/runs", {f"r{n}/result.json": result_json() for n in range(runs)})
        project.assert_sound()
        assert list(project.state.bugs) == ["B1"]
        assert not list(project.root.glob("integration/runs/*/history")), "no run is triaged twice"
        project.until(lambda: not list(project.layout.jobs.iterdir()))


def test_odd_files_are_read_or_refused_by_name_and_stop_nothing(tmp_path):
    with FaultyMachine(tmp_path) as project:
        (folder := project.root / "test-results").mkdir()
        project.start("up")
        (tmp_path / "outside.xml").write_text(junit("outside"))
        (folder / "outside.xml").symlink_to(tmp_path / "outside.xml")
        (folder / "broken.xml").write_text("<testsuite><testcase></testsuite>")
        os.mkfifo(folder / "pipe.xml")
        odd = folder / os.fsdecode(b"caf\xe9")
        try:
            write_files(odd, {"result.json": result_json("odd")})
        except OSError:
            pytest.skip("this file system takes only UTF-8 names")
        write_files(folder, {os.fsdecode(b"r\xe9sultat.json"): result_json("odder")})
        project.until(lambda: len(project.events("triage_finished")) == 2 and len(project.events("report_read")) == 4)

        refused = {path for event in project.events("report_read") for path in event["refused"]}
        assert refused == {"test-results/broken.xml"}
        assert sum(len(bug.tests) for bug in project.state.bugs.values()) == 2

        run = project.drop("trace-comes-late")
        project.triaged("trace-comes-late")
        (run / "http-trace.ndjson").write_text('{"case": "adds", "method": "GET", "url": "/sum", "status": 500}\n')
        project.until((run / "history").exists)
        assert not project.events("job_failed")
        assert project.cli("replay", "--verify").returncode == 0
