"""What the watcher takes from real folders, and that it takes nothing twice."""

import os
import shutil
import time
import uuid

import pytest

from mendloop.daemon.watch import watcher as watching
from mendloop.daemon.watch.watcher import Watcher
from mendloop.events.model.state import State
from support.faults import junit, result_json
from support.programs import write_files
from support.project import eventually


class Watching:
    def __init__(self, root):
        self.root, self.folder, self.state, self.taken = root, root / "test-results", State(), []
        self.watcher = Watcher(root, lambda: None)

    def look(self):
        for fact in self.watcher.news(self.state, ["test-results", "failures"]):
            self.state.seen.update(fact.files)
            self.taken.append(fact)

    def news(self):
        """What is taken from now until a marker has been taken and nothing is settling, by name."""
        marker = f"marker-{uuid.uuid4().hex[:8]}.xml"
        write_files(self.root / "failures", {marker: junit("marker")})
        eventually(lambda: self.look() or (f"failures/{marker}" in self.state.seen and not self.watcher.busy))
        taken, self.taken = [fact for fact in self.taken if f"failures/{marker}" not in fact.files], []
        self.late = [fact.late for fact in taken]
        return [sorted(path.removeprefix("test-results/") for path in fact.files) for fact in taken]

    def write(self, files):
        write_files(self.folder, files)

    def restart(self):
        self.watcher.close()
        self.watcher = Watcher(self.root, lambda: None)


@pytest.fixture
def eye(tmp_path):
    eye = Watching(tmp_path)
    eye.folder.mkdir()
    assert eye.news() == []
    yield eye
    eye.watcher.close()


def test_what_arrived_while_it_was_down_is_taken_once_and_oldest_first(eye):
    eye.write({"seen.xml": junit("a")})
    assert eye.news() == [["seen.xml"]]
    eye.restart()
    eye.write({"new.xml": junit("b"), "old.xml": junit("c")})
    os.utime(eye.folder / "old.xml", (1e9, 1e9))
    time.sleep(0.05)
    assert eye.news() == [["old.xml"], ["new.xml"]]
    eye.restart()
    assert eye.news() == []


def test_a_folder_that_is_wiped_and_made_again_with_the_same_bytes(eye):
    for _ in range(5):
        shutil.rmtree(eye.folder)
        eye.write({"deep/junit.xml": junit("a")})
        assert eye.news() == [["deep/junit.xml"]]


@pytest.mark.parametrize("skew_seconds", [0, -3600])
@pytest.mark.parametrize(("name", "text"), [("junit.xml", junit("a")), ("run/result.json", result_json())])
def test_a_slow_writer_is_waited_for(eye, monkeypatch, name, text, skew_seconds):
    monkeypatch.setattr("mendloop.daemon.watch.arrivals.CUT_OFF_SECONDS", 600)
    monkeypatch.setattr(watching.time, "time", lambda real=time.time: real() + skew_seconds)
    for size in range(0, len(text), 30):
        eye.write({name: text[:size]})
        time.sleep(0.06)
        eye.look()
    eye.write({name: text})
    eventually(lambda: eye.look() or eye.taken)
    assert [stamp.partition(":")[0] for fact in eye.taken for stamp in fact.files.values()] == [str(len(text))]


def test_a_file_that_stays_cut_off_is_taken_and_then_taken_whole(eye, monkeypatch):
    monkeypatch.setattr("mendloop.daemon.watch.arrivals.CUT_OFF_SECONDS", 0.1)
    for text in (junit("a")[:30], junit("a")):
        eye.write({"junit.xml": text})
        assert eye.news() == [["junit.xml"]]


def test_a_file_for_each_class_is_one_run(eye):
    names = [f"surefire-reports/TEST-shop.Case{number}.xml" for number in range(10, 40)]
    eye.write({name: junit(name) for name in names})
    assert eye.news() == [names]


def test_a_trace_that_comes_late_is_taken_however_often_the_log_has_grown(eye):
    eye.write({"run/process.log": "up\n"})
    assert eye.news() == []
    eye.write({"run/result.json": result_json()})
    assert (eye.news(), eye.late) == ([["run/process.log", "run/result.json"]], [False])
    for lines in range(watching.MAX_LATE + 1):
        eye.write({"run/process.log": "more\n" * (lines + 1)})
        assert len(eye.news()) == (lines < watching.MAX_LATE)
    eye.write({"run/http-trace.ndjson": "{}\n"})
    assert (eye.news(), eye.late) == ([["run/http-trace.ndjson", "run/process.log"]], [True])


def test_links_and_pipes_add_nothing(eye):
    eye.write({"run-1/result.json": result_json(), "one.xml": junit("a")})
    write_files(eye.root, {"elsewhere/other.xml": junit("b")})
    links = {"latest": "run-1", "latest.xml": "one.xml", "loop": ".", "gone.xml": "nowhere", "out": "../elsewhere"}
    for name, target in links.items():
        (eye.folder / name).symlink_to(target)
    os.mkfifo(eye.folder / "pipe.xml")
    assert sorted(eye.news()) == [["one.xml"], ["run-1/result.json"]]
    eye.write({"latest/result.json": result_json("again")})
    eventually(lambda: eye.look() or eye.taken)
    assert eye.news() == [["run-1/result.json"]]
    eye.restart()
    assert eye.news() == []


def test_a_watched_folder_may_be_a_link(eye):
    eye.folder.rename(eye.root / "real")
    eye.folder.symlink_to("real")
    for name in ("a.xml", "deep/b.xml"):
        write_files(eye.root / "real", {name: junit("a")})
        assert eye.news() == [[name]]


@pytest.mark.parametrize("draft", [".run-1", "run-1.tmp"])
def test_a_run_that_is_renamed_into_place_is_taken_under_its_real_name(eye, draft):
    eye.write({f"{draft}/result.json": result_json()})
    assert eye.news() == []
    (eye.folder / draft).rename(eye.folder / "run-1")
    assert eye.news() == [["run-1/result.json"]]


def test_a_name_that_is_not_utf8_stops_nothing(eye):
    try:
        eye.write({os.fsdecode(b"caf\xe9.xml"): junit("a")})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert eye.news() == [["caf%E9.xml"]]
    eye.write({"plain.xml": junit("b")})
    assert eye.news() == [["plain.xml"]]


@pytest.mark.parametrize("name", ["junit.xml", "run/result.json"])
def test_a_report_that_is_still_empty_is_not_taken(eye, monkeypatch, name):
    monkeypatch.setattr("mendloop.daemon.watch.arrivals.CUT_OFF_SECONDS", 0)
    eye.write({name: ""})
    assert eye.news() == []
    eye.write({name: result_json()})
    eventually(lambda: eye.look() or eye.taken)
    assert eye.news() == [[name]]


def test_a_copy_of_the_project_takes_only_what_is_new(eye, tmp_path_factory):
    eye.write({"old.xml": junit("a")})
    assert eye.news() == [["old.xml"]]
    eye.root = shutil.copytree(eye.root, tmp_path_factory.mktemp("other") / "copy", copy_function=shutil.copy)
    eye.folder = eye.root / "test-results"
    eye.write({"new.xml": junit("b")})
    for taken in ([["new.xml"]], []):
        eye.restart()
        assert eye.news() == taken
    eye.write({"old.xml": junit("a")})
    eye.restart()
    assert eye.news() == [["old.xml"]]
