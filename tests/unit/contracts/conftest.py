import pytest

from mendloop.workers.reports.read import read_report
from support.cart_api import CONTRACT, har
from support.triaging import write


@pytest.fixture
def recorded(tmp_path):
    """Save calls as a HAR beside a contract, and read it."""

    saved = {}  # a contract that is not saved again is not validated again

    def save_and_read(*entries, contract=CONTRACT, files=()):
        given = {"calls.har": har(*entries), "docs/api.yaml": contract, **dict(files)}
        write(tmp_path, {name: text for name, text in given.items() if saved.get(name) != text})
        saved.update(given)
        return read_report(tmp_path / "calls.har", tmp_path, design=["docs/api.yaml"])

    return save_and_read
