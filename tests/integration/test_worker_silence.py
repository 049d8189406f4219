"""A claimed job whose worker is alive but gets nowhere, and the URLs that workers are given."""

import itertools
import threading
from types import SimpleNamespace

import pytest

from mendloop.daemon.config import Config
from mendloop.daemon.loop.controller import Controller
from mendloop.daemon.loop.dispatch import SILENT_LOOKS, Dispatcher
from mendloop.daemon.loop.journal import Journal
from mendloop.daemon.queue import broker
from mendloop.events.base import InputError
from mendloop.events.model.facts import ReportRead, ReportSeen
from mendloop.workers.jobs import perform
from mendloop.workers.system.layout import Layout
from support.project import eventually


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A controller for which an hour passes at every look, and a worker that is stuck in a read until it is freed."""
    layout, freed = Layout(tmp_path), threading.Event()
    monkeypatch.setattr(perform.read, "read", lambda *_: freed.wait() and ReportRead())
    monkeypatch.setattr(perform, "BEAT_SECONDS", 0.01)
    delivery = SimpleNamespace(send=lambda jobs: None, waiting=lambda: None)
    dispatcher = Dispatcher(layout, delivery, itertools.count(step=3600).__next__)
    controller = Controller(Journal.open(layout), dispatcher, Config(), attended=True, look=lambda *_: None)
    controller.step([ReportSeen(files={"test-results/junit.xml": "1:1"})])
    controller.dispatch()
    [job] = controller.state.jobs.values()
    worker = threading.Thread(target=perform.perform, args=(tmp_path, job.name), daemon=True)

    def look():
        controller.step()
        controller.dispatch()
        return list(controller.state.jobs.values())

    yield SimpleNamespace(job=job, folder=dispatcher.folder(job), worker=worker, freed=freed, look=look)
    freed.set()
    controller.journal.close()


def test_a_slow_job_that_shows_signs_of_life_is_left_alone(site):
    site.worker.start()
    for _ in range(2 * SILENT_LOOKS):
        eventually(lambda last=site.folder.pulse(): site.folder.pulse() != last)  # noqa: B008
        assert site.look() == [site.job]
    site.freed.set()
    site.worker.join()
    assert site.look() == []


def test_a_stuck_job_is_asked_for_again_and_its_late_result_is_dropped(site, monkeypatch):
    monkeypatch.setattr(perform, "STUCK_SECONDS", 0.05)
    site.worker.start()
    eventually(lambda: site.folder.progress() == "running")
    [again] = eventually(lambda: [job for job in site.look() if job != site.job])
    assert (again.paths, again.tries_left) == (site.job.paths, site.job.tries_left - 1)
    site.freed.set()
    site.worker.join()
    assert not site.folder.path.exists()


def test_a_job_that_nobody_has_taken_waits_for_ever(site):
    assert all(site.look() == [site.job] for _ in range(2 * SILENT_LOOKS))


def test_an_order_that_cannot_be_read_fails_the_job_and_not_the_worker(site):
    site.folder.order.write_text('{"kind": "from a later version"}')
    site.worker.run()
    assert "another version" in site.folder.result.read_text()


@pytest.mark.parametrize("url", ["redis://u:sword%2Ffish@queue:1/0", "rediss://queue:1/0?password=swordfish"])
def test_a_url_is_shown_without_its_password(url):
    assert broker.describe(url) == "Redis at queue:1"


@pytest.mark.parametrize(
    "url",
    ["redis://:sword/fish@queue", "redis://sword:1#fish@queue", "redis://:sword@queue?fish=1", "redis://:sword@["],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="not valid") as refusal:
        broker.describe(url)
    assert "sword" not in str(refusal.value).replace("password", "")
