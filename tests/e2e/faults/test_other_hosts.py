"""A worker on another host. Both hosts are network namespaces of the test's own, joined by a veth pair."""

import os
import shutil
import signal
import subprocess
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from support.faults import FaultyMachine, Server, needs_redis, send
from support.programs import MENDLOOP, write_files

IP, ADDRESS = shutil.which("ip"), "192.0.2.1"
pytestmark = [needs_redis, pytest.mark.skipif(os.geteuid() or not IP, reason="needs root and ip")]


def ip(line):
    return subprocess.run([IP, *line.split()], capture_output=True, check=True)


@pytest.fixture
def hosts():
    home, away = (f"mendloop-{uuid.uuid4().hex[:8]}" for _ in range(2))
    with ExitStack() as made:
        try:
            for name in (home, away):
                ip(f"netns add {name}")
                made.callback(ip, f"netns delete {name}")
            ip(f"-n {home} link add wire type veth peer name wire netns {away}")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"may not make network namespaces: {error.stderr.decode()}")
        for name, address in ((home, ADDRESS), (away, "192.0.2.2")):
            ip(f"-n {name} address add {address}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        yield SimpleNamespace(
            home=[IP, "netns", "exec", home],
            away=[IP, "netns", "exec", away],
            wire=lambda state: ip(f"-n {away} link set wire {state}"),
        )


def tls_options(folder):
    folder.mkdir()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=queue -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), f"subjectAltName=IP:{ADDRESS}", *files], check=True)
    options = ["--tls-port", 6380, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    return options, certificate


@pytest.fixture
def site(tmp_path, hosts):
    """The daemon at home, with no worker, and a Redis that wants a password, with and without TLS."""
    password = uuid.uuid4().hex
    options, certificate = tls_options(tmp_path / "r")
    options += ["--port", 6379, "--bind", ADDRESS]
    with Server(tmp_path / "r", *options, wrapper=hosts.home, password=password), FaultyMachine(tmp_path) as project:
        plain = f"redis://:{password}@{ADDRESS}:6379/0"
        secure = f"rediss://:{password}@{ADDRESS}:6380/0?ssl_ca_certs={certificate}"
        (elsewhere := tmp_path / "mounted").mkdir()
        # `ip netns exec` gives its command mounts of its own, so this one ends with the worker.
        script = f'{shutil.which("mount")} --bind "$1" "$2" && cd / && shift 2 && exec "$@"'
        remote = [*hosts.away, "sh", "-c", script, "sh", project.root, elsewhere, *MENDLOOP]

        def worker(url):
            return project.spawn(*remote, "worker", "--project", elsewhere, env={"MENDLOOP_REDIS_URL": url})

        def daemon(url):
            return project.start("daemon", program=[*hosts.home, *MENDLOOP], env={"MENDLOOP_REDIS_URL": url})

        yield SimpleNamespace(project=project, plain=plain, secure=secure, worker=worker, daemon=daemon)

        lines = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
        assert not any(password in line for line in lines)
        files = (path for folder in (project.root, project.control) for path in folder.rglob("*") if path.is_file())
        assert not [path for path in files if password.encode() in path.read_bytes()]


def test_a_worker_joins_over_tls_and_is_cut_off_in_the_middle_of_a_job(site, hosts):
    project = site.project.with_gated_triager()
    config = (project.root / "mendloop.toml").read_text().replace("echo ", f"env > {project.control}/env; echo ")
    write_files(project.root, {"mendloop.toml": config})
    site.daemon(site.secure)
    worker, refused = site.worker(site.secure), site.worker(f"redis://:not-this-one@{ADDRESS}:6379/0")
    assert project.hold_a_triage("cut-off").pid == worker.pid
    hosts.wire("down")
    project.let_go()
    project.triaged("cut-off")
    project.drop("meanwhile")
    project.until(lambda: project.state.jobs)
    hosts.wire("up")
    project.assert_sound()
    assert not project.events("job_failed")
    assert refused.wait(60) == 2
    assert f"Redis at {ADDRESS}:6379 refused the password" in project.printed()
    assert "not-this-one" not in project.printed()


def test_another_host_reads_paths_as_at_home_and_leaves_the_tree_alone(site, hosts):
    project = site.project.with_bug()
    site.daemon(site.plain)
    site.worker(site.plain)
    trace = f'Traceback (most recent call last):\n  File "{project.root}/calc.py", line 2, in add\nTypeError: no\n'
    write_files(project.root, {"failures/crash.log": trace})
    project.until(lambda: project.events("triage_finished") and project.events("check_requested"))
    assert project.state.bugs["B1"].verdict.suspect_files == ("calc.py",)
    project.drop("later")
    project.until((project.root / "integration/runs/later/triage.json").exists)
    assert not project.events("check_finished")
    assert "mounted" not in project.layout.log.read_text()

    project.spawn(*hosts.home, *MENDLOOP, "worker", env={"MENDLOOP_REDIS_URL": site.plain})
    project.until(lambda: project.events("check_finished"))
    project.until(lambda: not project.state.jobs)


@pytest.mark.slow
def test_the_job_of_a_frozen_worker_goes_to_another(site):
    project = site.project.with_gated_triager()
    site.daemon(site.plain)
    site.worker(site.plain)
    send([frozen := project.hold_a_triage("frozen")], signal.SIGSTOP)
    project.let_go()
    other = site.worker(site.secure)
    project.triaged("frozen")
    assert [event["error"] for event in project.events("job_failed")] == ["its worker is frozen, stuck or cut off"]

    other.kill()
    send([frozen], signal.SIGCONT)
    project.drop("thawed")
    project.assert_sound()
    assert len(project.events("triage_finished")) == 2
    project.until(lambda: not list(project.layout.jobs.iterdir()))
