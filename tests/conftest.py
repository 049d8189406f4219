import os
import shutil
import tempfile

import pytest

from support.programs import private_path


def pytest_configure(config):
    """Workspaces go to a folder of this run's, and do not include the virtualenv that runs the tests."""
    cache = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="mendloop-test-cache-")
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    os.environ.pop("VIRTUAL_ENV", None)


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only folder on PATH, so that no agent of this machine can be found."""
    folder = private_path(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(folder))
    return folder
