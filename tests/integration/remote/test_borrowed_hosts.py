"""Checks and searches on a host that has only what the job sends it, and may differ from the one at home."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mendloop.daemon.queue import channel
from mendloop.events.model.state import SeenRuns
from mendloop.workers.checks.evidence import load_run
from mendloop.workers.jobs.orders import SearchOrder, Sought
from mendloop.workers.jobs.search import search
from mendloop.workers.remote import host, mirror, objects
from mendloop.workers.remote.channel import HostError
from mendloop.workers.tree import disk
from mendloop.workers.tree.store import Store
from support.faults import Server, needs_redis
from support.lending import COMMAND, FIX, Lender
from support.project import eventually

pytestmark = needs_redis


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(channel, "BEAT_SECONDS", 0.05)
    with Server(tmp_path / "r", "--hz", 100) as server, Lender(tmp_path, server.url) as lender:
        lender.mirror = lender.add_host()
        yield lender


def everything_at(place):
    return Store(place.root).git("cat-file", "--batch-all-objects", "--batch")


def test_a_patch_is_checked_there_and_only_new_objects_travel(site):
    site.project.write({f"docs/{number}.md": f"page {number}" for number in range(20)})
    order = site.order_for(FIX)
    result = site.check(**order)
    assert (result.green, bool(result.host), result.passed_over, result.tree) == (True, True, (), order["snapshot"])
    # The candidate whole, then for the base its own top folder and lib.sh.
    assert [line.rpartition(" ")[2] for line in site.said] == ["27.", "2."]


def test_a_patch_that_breaks_a_test_is_blamed_there_as_at_home(site):
    site.add_case('kept [ -z "$extra" ]')
    result = site.try_patch({"lib.sh": "fee=6 extra=1\n"})
    assert (result.broken, bool(result.host)) == (("kept",), True)


@pytest.mark.parametrize(
    ("case", "edit", "failing"),
    [
        ("homely ! away", FIX, set()),
        ("foreign away", FIX, {"foreign"}),
        ("other true", FIX | {"tests/cases.txt": "fee true\nsteady true\nother true\nnew ! away\n"}, set()),
    ],
    ids=["fails only there", "passes only there", "a new test fails only there"],
)
def test_a_difference_that_is_the_hosts_is_settled_at_home(site, case, edit, failing):
    site.add_case(case)
    result = site.try_patch(edit)
    assert (result.host, result.failing(), result.broken) == ("", failing, ())
    [why] = result.passed_over
    assert "there" in why


def test_ignored_files_stay_unless_they_are_listed(site, monkeypatch):
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 1_000)
    site.project.write({".env": "KEY=first-secret\n", "people.db": "second-secret", "big.db": "third" * 1_000})
    site.add_case("settings [ -f .env ] && [ $(wc -c < big.db) = 5000 ]")
    order = site.order_for(FIX)
    assert not site.check(**order).host
    assert b"secret" not in everything_at(site.mirror)

    site.configure(files=[".env", "big.db"])
    assert site.check(**order).host
    assert b"first-secret" in everything_at(site.mirror)
    assert b"second-secret" not in everything_at(site.mirror)


def test_a_host_cannot_ask_for_a_file_that_was_left_out(site):
    without = site.project.snapshot()
    site.project.write({".env": "KEY=secret\n"})
    secret = site.project.tree.entries(site.project.snapshot())[".env"].split()[1]
    with pytest.raises(HostError, match="not in the snapshot"):
        objects.supply(None, site.project.tree.store, without, [secret])


def test_the_setup_prepares_its_workspace_once_and_commands_may_name_the_project(site, tmp_path):
    site.configure(setup=f'echo "$PWD" >> {tmp_path}/setups; touch built')
    site.add_case("prepared [ -f built ]")
    command = f"cd {site.project.root} && {COMMAND}"
    result = site.try_patch(command=command)
    assert (result.green, bool(result.host), result.runs[0].source) == (True, True, command)
    assert (tmp_path / "setups").read_text().count("/mirror/") == 1
    assert "mirror" not in load_run(site.layout, result.runs[0].blob).model_dump_json()


@pytest.mark.slow
def test_a_host_whose_setup_fails_is_passed_over(site):
    site.configure(setup="case $PWD in */mirror/*) echo no compiler; exit 1;; esac")
    result = site.try_patch()
    assert (result.green, result.host, result.setup_error) == (True, "", "")
    assert "no compiler" in result.passed_over[0]


def test_a_host_that_runs_other_source_than_the_snapshot_is_not_proven(site, tmp_path):
    (tmp_path / "installed.sh").write_text("fee=6\n")
    site.project.edit("tests/run.sh", ". ./lib.sh", f"if away; then . {tmp_path}/installed.sh; else . ./lib.sh; fi")
    result = site.try_patch({"lib.sh": "fee=8\n"})
    assert (result.failing(), result.host) == ({"fee"}, "")
    assert "not proven" in result.passed_over[0]


def test_an_answer_about_another_snapshot_is_not_used(site, monkeypatch):
    monkeypatch.setattr(site.mirror, "_answer", lambda *_: mirror.Ran(snapshot="0" * 40))
    result = site.try_patch()
    assert (result.green, result.host) == (True, "")
    assert "not about the snapshot" in result.passed_over[0]


@pytest.mark.slow
def test_a_host_with_another_version_gets_nothing(site, monkeypatch):
    monkeypatch.setattr(host, "VERSION", "99")
    assert "and this is 99" in site.try_patch().passed_over[0]
    assert not site.mirror.root.exists()


def test_a_host_for_another_project_gets_nothing(site):
    site.configure(name="bakery")
    result = site.try_patch()
    assert (result.green, result.host, result.passed_over, site.said) == (True, "", (), [])
    assert site.connection.keys("*bakery*") == []


@pytest.mark.parametrize("fault", ["cancel", "flush"])
def test_a_run_there_ends_when_its_job_is_cancelled_or_redis_forgets_it(site, tmp_path, fault):
    site.add_case(f"waits ! away || [ -e {tmp_path}/began ] || {{ touch {tmp_path}/began; sleep 600; }}")
    order, folder = site.order_for(FIX), site.folder()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(site.check, folder=folder, **order)
        eventually((tmp_path / "began").exists)
        folder.drop(even_if_started=True) if fault == "cancel" else site.connection.flushall()
        assert (job.result().dropped, job.result().green) == (fault == "cancel", fault == "flush")
    eventually(lambda: any("given up" in line for line in site.said))


@pytest.mark.slow
def test_without_hosts_no_more_checks_run_at_home_than_it_allows(site, tmp_path):
    site.configure(name="nobody", parallel=2)
    site.add_case(f"alone mkdir {tmp_path}/port && sleep 0.3 && rmdir {tmp_path}/port")
    order, together = site.order_for(FIX), threading.Barrier(3)

    def check(number):
        together.wait()
        return site.check(workspace=number, **order).green

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(check, range(3)))


def cause_of(site, seen=()):
    failed = site.check(snapshot=site.project.snapshot())
    sought = Sought(tests=sorted(failed.failing()), kind="test", blob=failed.runs[0].blob, confirmations=1)
    order = SearchOrder(
        scope=site.project.tree.scope,
        branch=site.project.git("branch", "--show-current").strip(),
        bugs=[sought],
        commands=[COMMAND],
        timeout_seconds=60,
        settings=site.settings,
        workspace=0,
        seen=seen,
        proven=True,
    )
    found = search(site.layout, site.folder(), order, site.offer)
    return found, found.causes[0]


def test_the_runs_of_a_search_are_made_there(site):
    site.project.write(FIX)
    site.project.commit()
    site.project.write({"lib.sh": "fee=9\n", "notes.md": "harmless"})
    found, cause = cause_of(site)
    assert (cause.kind, [hunk.file for hunk in cause.hunks], bool(found.host)) == ("change", ["lib.sh"], True)
    assert len(site.said) == len(cause.runs)


@pytest.mark.parametrize("there", ["away ||", "! away &&"], ids=["always passes there", "always fails there"])
def test_a_search_that_the_host_would_mislead_is_made_at_home(site, there):
    site.project.write(FIX | {"tests/cases.txt": f'fee {there} [ "$fee" = 6 ]\nsteady true\n'})
    site.project.commit()
    green = site.check(snapshot=site.project.snapshot())
    head = site.project.git("rev-parse", "HEAD").strip()
    site.project.write({"lib.sh": "fee=9\n"})
    found, cause = cause_of(site, [SeenRuns(0, green.tree, "", (green.runs[0].blob,), head, by_check=True)])
    assert (cause.kind, found.host, len(found.passed_over)) == ("change", "", 1)
