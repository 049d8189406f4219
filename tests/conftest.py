import pytest

from support.programs import private_path


@pytest.fixture(autouse=True, scope="session")
def private_workspaces(tmp_path_factory):
    """Copies go to a folder of the test run's, and do not include the virtualenv that runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("VIRTUAL_ENV", raising=False)
        yield


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only folder on PATH, so that no agent of this machine can be found."""
    folder = private_path(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(folder))
    return folder
