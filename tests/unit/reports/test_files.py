"""Folders, files that are no reports, limits, and the command."""

import json
import os

import pytest
from typer.testing import CliRunner

from mendloop.daemon.cli.read import commands
from mendloop.workers.reports.limits import MAX_BYTES, STACK_CHARS, LimitError
from mendloop.workers.reports.model import IncompleteError, NotAReportError
from mendloop.workers.reports.paths import ProjectPaths
from mendloop.workers.reports.read import read_report
from mendloop.workers.reports.sniff import might_be_report
from support.report_samples import samples, suite

RED, GREEN = samples(red=True), samples(red=False)


def test_a_folder_is_one_run_in_which_a_failure_wins(read, tmp_path):
    read(GREEN["junit"], "out/a.xml"), read(RED["junit"], "out/deep/b.xml"), read("Tests run: 2", "out/a.txt")
    run = read_report(tmp_path / "out", tmp_path)
    assert (run.sources, run.total, run.passed) == (("out/a.xml", "out/deep/b.xml"), 4, ("s::adds",))
    assert [(failure.id, failure.source) for failure in run.failures] == [("s::rounds", "out/deep/b.xml")]


def test_one_cut_file_makes_its_folder_incomplete(read, tmp_path):
    read(GREEN["junit"], "out/a.xml")
    (tmp_path / "out/b.xml").write_text(GREEN["junit"][:70])
    with pytest.raises(IncompleteError, match=r"b\.xml"):
        read_report(tmp_path / "out", tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shot", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("coverage.xml", '<?xml version="1.0"?><coverage><class name="a"/></coverage>'),
        ("index.html", "<!DOCTYPE html><html><body>3 failed</body></html>"),
        (".last-run.json", {"status": "failed", "failedTests": ["a"]}),
        ("r/triage.json", {"run_id": "r", "failures": []}),
        ("r/process.log", "Error: no"),
        ("r/http-trace.ndjson", '{"body": "a <testsuite> b", "stats": 1}\n{"ts": 2'),
        ("error-context.md", "# Page snapshot"),
        ("binary/output.bin.idx", ""),
        ("stderr", ""),
    ],
)
def test_other_files_are_no_reports(read, name, content):
    read({"failures": []}, "r/result.json")
    with pytest.raises(NotAReportError):
        read(content, name)


def test_a_pipe_hangs_nothing(tmp_path):
    os.mkfifo(tmp_path / "report.xml")
    with pytest.raises(NotAReportError):
        read_report(tmp_path / "report.xml", tmp_path)


def test_a_link_out_of_the_project_is_read_only_on_request(read, tmp_path):
    read(RED["junit"], "outside.xml")
    (root := tmp_path / "project").mkdir()
    (root / "link.xml").symlink_to(tmp_path / "outside.xml")
    assert read_report(root / "link.xml", root).red
    for path in (root / "link.xml", root):
        with pytest.raises(NotAReportError):
            read_report(path, root, confined=True)


@pytest.mark.parametrize(
    "content",
    [
        "<testsuite>" * 200 + "</testsuite>" * 200,
        "<testsuite>" * 9000 + "</testsuite>" * 9000,
        '{"failures": ' + "[" * 100_000,
        "<testsuite>" + "<testcase/>" * 1_000_001,
        "<TestRun>" + "<UnitTestResult />" * 1_000_001,
        '{"Action":"pass"}\n' * 1_000_001,
        "1..1\n" + "ok\n" * 1_000_001,
        '{"failures": [' + "1," * 5_000_001,
    ],
    ids=["deep", "deeper", "deep json", "cases", "trx cases", "go cases", "tap cases", "values"],
)
def test_past_a_limit(read, content):
    with pytest.raises(LimitError, match="limit of"):
        read(content)


def test_a_huge_file_is_refused_unread(read, tmp_path):
    read(RED["junit"])
    os.truncate(tmp_path / "report", MAX_BYTES + 1)
    with pytest.raises(LimitError, match="bytes"):
        read_report(tmp_path / "report", tmp_path)


def test_a_long_trace_keeps_both_ends(read):
    [failure] = read(suite(f"<testcase><failure>first{' filler' * 50_000} last</failure></testcase>")).failures
    assert (failure.stack[:5], failure.stack[-4:], len(failure.stack)) == ("first", "last", STACK_CHARS)


def test_no_secret_survives_reading(read):
    secret = "https://bot:hunter2@example.com"
    run = read(suite(f'<testcase name="{secret}"><failure message="{secret}">{secret}</failure></testcase>'))
    assert "hunter2" not in run.model_dump_json()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("/home/runner/work/shop/shop/api/util.py", "api/util.py"),
        ("D:\\a\\shop\\web\\util.py", "web/util.py"),
        ("file:///app/main.py", "main.py"),
        ("org/shop/Pay.java", "src/main/java/org/shop/Pay.java"),
        ("util.py", None),
        ("/usr/lib/python3.12/main.py", None),
        ("/x/site-packages/api/util.py", None),
        ("/elsewhere/Pay.java", None),
    ],
)
def test_paths_from_other_machines(project, tmp_path, written, meant):
    project("api/util.py", "web/util.py", "main.py", "src/main/java/org/shop/Pay.java")
    assert ProjectPaths(tmp_path).locate(written) == meant


def test_what_the_watcher_can_tell_cheaply():
    names = ["a.PNG", "trace.zip", "a.xml.tmp", ".hidden", "triage.json", "a.xml~", "a.xml", "report", ".report.json"]
    assert list(filter(might_be_report, names)) == ["a.xml", "report", ".report.json"]


def test_the_command_prints_a_line_for_each_path(read, tmp_path, monkeypatch):
    read(RED["junit"])
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(commands, ["missing", "report", "--json"])
    missing, report = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, missing) == (2, {"path": "missing", "error": "cannot be read: No such file or directory"})
    assert (report["red"], report["failed"], report["failures"][0]["id"]) == (True, 1, "s::rounds")
    assert "s::rounds" in CliRunner().invoke(commands, ["report"]).stdout
