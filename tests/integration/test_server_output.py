"""From what a server prints to reports."""

import os
import pty
import subprocess
import sys
import time

import pytest

from mendloop.daemon.watch import server_output
from mendloop.daemon.watch.crashes import CrashWatcher
from mendloop.events.model.state import State
from mendloop.workers.reports.read import read_report
from mendloop.workers.system.layout import Layout

PYTHON = """\
Traceback (most recent call last):
  File "{root}/stats.py", line 2, in mean
    return sum(numbers) // len(numbers)
ZeroDivisionError: division by zero
"""
NODE = "TypeError: numbers is not iterable\n    at mean ({root}/stats.js:3:18)\n    at next (node:internal/x:1:1)\n"
GO = """\
2026/01/02 10:00:00 http: panic serving 127.0.0.1:5: runtime error: integer divide by zero
goroutine 5 [running]:
panic({0x6b85a0?, 0x980860?})
\t/usr/lib/go/src/runtime/panic.go:860 +0x13a
main.mean({0x1f0b?, 0x70997f?})
\t{root}/stats.go:8 +0x86
"""


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    monkeypatch.setattr(server_output, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(server_output, "PARSE_SHARE", 1)
    for name in ("stats.py", "stats.js", "stats.go"):
        (tmp_path / name).write_text("\n" * 9)
    return CrashWatcher(Layout(tmp_path), lambda: None)


def crashes(watcher, root):
    seen = list(watcher.news(State()))
    while watcher.next_look_seconds() < float("inf"):
        time.sleep(max(0, watcher.next_look_seconds()))
        seen += watcher.news(State())
    return [read_report(root / path, root).failures[0] for fact in seen for path in fact.files]


def printing(watcher, root, text, piece_bytes=7):
    data = text.replace("{root}", str(root)).encode()
    for start in range(0, len(data), piece_bytes):
        watcher.dev_server.feed(data[start : start + piece_bytes])
    return crashes(watcher, root)


@pytest.mark.parametrize(
    ("output", "file", "request_line"),
    [
        (
            f'Internal Server Error: /mean\n{PYTHON}[02/Jan] "GET /mean?of= HTTP/1.1" 500 9\n',
            "stats.py",
            "GET /mean?of=",
        ),
        (f'INFO: 1.2.3.4:5 - "POST /a HTTP/1.1" \x1b[91m500\x1b[0m\nERROR: in app\n{PYTHON}', "stats.py", "POST /a"),
        (prefixed("web-1  | ", PYTHON).replace("\n", "\r\n"), "stats.py", ""),
        (prefixed("\x1b[34m[api]\x1b[39m ", f"GET /mean 500 3.1 ms - 9\n{NODE}"), "stats.js", "GET /mean"),
        (f" ⨯ {NODE} GET /mean 500 in 12ms\n", "stats.js", "GET /mean"),
        (GO, "stats.go", ""),
    ],
)
def test_a_crash_is_one_report_however_often_it_repeats(watcher, tmp_path, output, file, request_line):
    (crash,) = printing(watcher, tmp_path, output * 3)
    assert (crash.file, request_line in crash.message) == (file, True)
    assert not printing(watcher, tmp_path, output)


@pytest.mark.parametrize(
    "output",
    [
        PYTHON.replace("ZeroDivisionError: division by zero", "KeyboardInterrupt"),
        f"WARNING the cache is away, going on without it\n{PYTHON}",
        f'{PYTHON}"GET /mean HTTP/1.1" 200 9\n',
        "stats.py changed, reloading.\n" + PYTHON.replace("in mean", "in <module>"),
        PYTHON.replace("{root}", "/usr/lib/python3.11"),
        NODE.replace("TypeError", "(node:7) DeprecationWarning"),
    ],
)
def test_noise_is_none(watcher, tmp_path, output):
    assert not printing(watcher, tmp_path, output)


def test_a_crash_is_found_in_a_flood(watcher, tmp_path):
    flood = "GET /fine 200 1 ms\n" * 200_000
    assert len(printing(watcher, tmp_path, f"{flood}ERROR in app\n{PYTHON}{flood}", 1 << 16)) == 1


def test_a_secret_is_not_stored(watcher, tmp_path):
    printing(watcher, tmp_path, PYTHON.replace("division by zero", "password=hunter2hunter2"))
    (stored,) = Layout(tmp_path).crashes.iterdir()
    assert "hunter2" not in stored.read_text()


def test_a_log_file_is_followed_from_its_end_and_through_rotation(watcher, tmp_path):
    log = tmp_path / "server.out"
    log.write_text(PYTHON.replace("{root}", str(tmp_path)))
    watcher.follow(["server.out", "missing.log"])
    assert not crashes(watcher, tmp_path)
    log.rename(tmp_path / "server.out.1")
    log.write_text(NODE.replace("{root}", str(tmp_path)))
    watcher.follow(["server.out", "missing.log"])
    assert [crash.file for crash in crashes(watcher, tmp_path)] == ["stats.js"]


RELAY = r"""
import subprocess, sys
from mendloop.daemon.watch.relay import Relay
relay = Relay(lambda data: None)
server = "import os; os.write(1, b'\\x1b[31m\\xff%d\\n' % os.isatty(1)); os.write(2, b'no newline')"
subprocess.run([sys.executable, "-c", server], stdout=relay.stdout, stderr=relay.stderr)
relay.start()
relay.close()
"""


def test_the_streams_pass_unchanged_and_apart():
    done = subprocess.run([sys.executable, "-c", RELAY], capture_output=True)
    assert (done.stdout, done.stderr) == (b"\x1b[31m\xff0\n", b"no newline")


def test_on_a_terminal_the_server_has_one_too():
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", RELAY], stdout=terminal, stderr=terminal, check=True)
    shown = b""
    while not shown.endswith(b"newline"):
        shown += os.read(screen, 100)
    assert shown == b"\x1b[31m\xff1\r\nno newline"
