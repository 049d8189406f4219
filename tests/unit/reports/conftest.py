import json

import pytest

from mendloop.workers.reports.read import read_report


@pytest.fixture
def read(tmp_path):
    """Save text, bytes or a JSON value in an empty project, and read it as a report."""

    def save_and_read(content, name="report", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_report(path, tmp_path, **options)

    return save_and_read


@pytest.fixture
def project(tmp_path):
    """Add empty files to the project."""

    def add(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return add
