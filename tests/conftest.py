import pytest

from support.programs import private_path


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only folder on PATH, so that no agent of this machine can be found."""
    folder = private_path(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(folder))
    return folder
