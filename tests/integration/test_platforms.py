"""An old Redis, and what macOS does differently, played by stand-ins for its programs and calls."""

import fcntl
import socket

import pytest
from redis import Redis

from mendloop.daemon.queue import broker
from mendloop.events.base import InputError
from mendloop.workers.system import machine
from support.programs import write_program


@pytest.mark.parametrize(("version", "is_used"), [("6.0.16", False), ("6.2.0", True), ("10.0.1", True)])
def test_an_old_server_on_the_path_is_passed_over(tmp_path, monkeypatch, version, is_used):
    write_program(tmp_path / "redis-server", f"print('Redis server v={version} sha=00000000:0 bits=64')")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bool(broker.server_program()) == is_used


@pytest.mark.skipif(not broker.server_program(), reason="needs redis-server")
def test_an_old_server_that_is_configured_is_refused(tmp_path, monkeypatch):
    with broker.private_server(tmp_path) as url:
        broker.require_usable(url)
        monkeypatch.setattr(Redis, "info", lambda *_: {"redis_version": "6.0.16"})
        with pytest.raises(InputError, match=r"is version 6\.0\.16, and mendloop needs 6\.2"):
            broker.require_usable(url)


def test_a_host_with_no_boot_id_keeps_its_identity_when_its_name_changes(tmp_path, monkeypatch):
    write_program(tmp_path / "sysctl", "print('0B1F-77')")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(machine, "_BOOT_ID", tmp_path / "absent")
    monkeypatch.setattr(socket, "gethostname", lambda: "laptop.cafe.example")
    assert machine.host_identity() == "0B1F-77"


def test_a_full_sync_is_used_where_there_is_one(monkeypatch):
    calls = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda *arguments: calls.append(arguments))
    machine.sync_to_disk(7)
    assert calls == [(7, 51)]


def test_case_is_ignored_where_both_spellings_find_the_same_folder(tmp_path):
    (home := tmp_path / ".mendloop").mkdir()
    if not (other := tmp_path / ".MENDLOOP").exists():
        assert not machine.ignores_case(home)
        other.symlink_to(home)
    assert machine.ignores_case(home)
