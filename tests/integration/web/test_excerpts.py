"""A citation in its surrounding lines."""

import pytest

from mendloop.daemon.api.excerpts import excerpt
from mendloop.workers.triage.citations import digests

LINES = ["rate = 1", "a", "b", "c", "d", 'password = "hunter2hunter2"; Rate   = 1  # é', "e", "f", "g", "h"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_cited_line_is_marked_and_secrets_beside_it_are_masked(tmp_path, encoding, newline):
    (tmp_path / "a.py").write_bytes(newline.join(LINES).encode(encoding))
    shown = excerpt(tmp_path, "a.py:6: rate = 1", digests(tmp_path, ["a.py: rate"]))
    assert (shown["first_line"], shown["line"], shown["changed"]) == (3, 6, False)
    assert (shown["before"], shown["quote"]) == ('b\nc\nd\npassword = "[masked]"; ', "Rate   = 1")
    assert shown["after"] == "  # é\ne\nf\ng"


def test_a_key_block_that_begins_far_above_is_masked(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{'Ab1' * 20}\n" * 30 + "-----END PRIVATE KEY-----\n"
    (tmp_path / "a.log").write_text(f"{key}cannot listen\n")
    assert excerpt(tmp_path, "a.log: cannot listen", {})["before"].startswith("[masked]\n[masked]\n")


def test_a_quote_that_is_gone_stands_alone(tmp_path):
    (tmp_path / "a.py").write_text("rate = 1\n")
    cited = digests(tmp_path, ["a.py: rate"])
    (tmp_path / "a.py").write_text("rate = 2\n")
    shown = excerpt(tmp_path, "a.py:1: rate = 1", cited)
    assert (shown["quote"], shown["first_line"], shown["changed"]) == ("rate = 1", None, True)


@pytest.mark.parametrize("path", ["../outside.txt", "link.txt"])
def test_nothing_outside_the_project_is_shown(tmp_path, path):
    (tmp_path / "outside.txt").write_text("above\nquote\nbelow\n")
    (root := tmp_path / "project").mkdir()
    (root / "link.txt").symlink_to(tmp_path / "outside.txt")
    shown = excerpt(root, f"{path}: quote", {})
    assert (shown["before"], shown["after"]) == ("", "")
