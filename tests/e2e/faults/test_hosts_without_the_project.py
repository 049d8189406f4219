"""`worker --for` on hosts that are network namespaces, in which an empty folder hides the project."""

import os
import shutil
import signal
import subprocess
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from mendloop.events.log import audit
from support.faults import CHECK, FaultyMachine, Server, is_alive, needs_redis
from support.programs import MENDLOOP, write_files

IP = shutil.which("ip")
pytestmark = [needs_redis, pytest.mark.skipif(os.geteuid() or not IP, reason="needs root and ip")]
# A host with HOLD set stops in the middle of a check, and says there which process it is and what it can see.
HELD = """\
import os, pathlib, time
if hold := os.environ.get("HOLD"):
    pathlib.Path(hold + ".tmp").write_text(f"{os.getpid()} {os.listdir(os.environ['HIDDEN'])} {os.path.exists('.env')}")
    os.rename(hold + ".tmp", hold)
    time.sleep(600)
"""


def ip(line):
    subprocess.run([IP, *line.split()], capture_output=True, check=True)


@pytest.fixture
def site(tmp_path):
    """The daemon and Redis at home, with a wire to each of two other hosts."""
    home, *others = (f"mendloop-{uuid.uuid4().hex[:8]}" for _ in range(3))
    with ExitStack() as made:
        try:
            for name in (home, *others):
                ip(f"netns add {name}")
                made.callback(ip, f"netns delete {name}")
                ip(f"-n {name} link set lo up")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"may not make network namespaces: {error.stderr.decode()}")
        for number, other in enumerate(others):
            ip(f"-n {home} link add wire{number} type veth peer name wire{number} netns {other}")
            for name, end in ((home, 1), (other, 2)):
                ip(f"-n {name} address add 192.0.2.{4 * number + end}/30 dev wire{number}")
                ip(f"-n {name} link set wire{number} up")
        at_home, password = [IP, "netns", "exec", home], uuid.uuid4().hex
        listening = ("--port", 6379, "--bind", "192.0.2.1", "192.0.2.5")
        made.enter_context(Server(tmp_path / "r", *listening, wrapper=at_home, password=password))
        project = made.enter_context(FaultyMachine(tmp_path)).with_bug()
        config = (project.root / "mendloop.toml").read_text() + '[workspace.remote]\nname = "calc"\n'
        write_files(project.root, {"mendloop.toml": config, "check.py": HELD + CHECK})
        write_files(project.root, {".gitignore": ".env\n", ".env": "KEY=1\n"})

        def queue(number):
            return {"MENDLOOP_REDIS_URL": f"redis://:{password}@192.0.2.{4 * number + 1}:6379/0"}

        def worker(number, **env):
            # `ip netns exec` gives its command mounts of its own, so this one ends with the worker.
            hide = f'cd / && {shutil.which("mount")} -t tmpfs none "$HIDDEN" && exec "$@"'
            env |= queue(number) | {"HIDDEN": str(project.root), "HOME": str(tmp_path / f"host-{number}")}
            before = project.printed().count("Taking jobs for calc")
            away = [IP, "netns", "exec", others[number], "sh", "-c", hide, "sh"]
            started = project.spawn(*away, *MENDLOOP, "worker", "--for", "calc", env=env)
            project.until(lambda: project.printed().count("Taking jobs for calc") > before)
            return started

        yield SimpleNamespace(
            project=project,
            worker=worker,
            up=lambda: project.start("up", program=[*at_home, *MENDLOOP], env=queue(0)),
            cut_off=lambda number: ip(f"-n {others[number]} link set wire{number} down"),
        )
        assert password not in project.printed() + project.layout.log.read_text()


@pytest.mark.parametrize("fault", ["killed", pytest.param("cut off", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_the_check_of_a_lost_worker_goes_to_another_host(site, tmp_path, fault):
    project, hold = site.project, tmp_path / "hold"
    first = site.worker(0, HOLD=str(hold))
    site.up()
    project.drop("red")
    project.until(hold.exists)
    process_id, sees = hold.read_text().split(" ", 1)
    assert sees == "[] False"
    check, second = psutil.Process(int(process_id)), site.worker(1)
    first.send_signal(signal.SIGKILL) if fault == "killed" else site.cut_off(0)

    project.until(lambda: project.state.is_green)
    project.until(lambda: not is_alive(check))
    [moved] = [event for event in project.events("check_finished") if event["passed_over"]]
    assert moved["host"].endswith(f":{second.pid}")
    assert [why.split(":")[1] for why in moved["passed_over"]] == [str(first.pid)]
    assert (project.agent_calls, project.state.bugs["B1"].reason, project.events("job_failed")) == (1, "fixed", [])
    [completed] = project.events("phase_completed")
    assert not any(event["host"] for event in project.events("check_finished") if event["seq"] in completed["because"])
    assert audit.verify(project.layout.log).derived
