import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.workers.triage import texts
from mendloop.workers.triage.citations import cite, cite_absence, digests, extract_evidence, why_unverified
from support.triaging import write

NOTES = "first line\r\nThe  Total is\r\n  wrong here\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("citation", "reason"),
    [
        ("a.txt: the total IS wrong", ""),
        ('a.txt:2: "the total is"', ""),
        ("a.txt:2: total is\nwrong", ""),
        ('a.txt: no match for "right"', ""),
        ("a.txt:1: total", "not on that line"),
        ("a.txt:0: first", "not on that line"),
        ("a.txt: invented", "not in the file"),
        ('a.txt: no match for "WRONG here"', "does contain"),
        ('a.txt: ""', "empty"),
        ("a.txt", "not of the form"),
        (".: first", "not a regular file"),
        ("a\0.txt: first", "not a regular file"),
    ],
)
def test_a_citation_verifies_or_says_why_not(tmp_path, encoding, citation, reason):
    found = why_unverified(write(tmp_path, {"a.txt": NOTES.encode(encoding)}), citation)
    assert reason in found and bool(found) == bool(reason)


def test_no_citation_leaves_the_project(tmp_path):
    write(tmp_path, {"outside.txt": NOTES, "project/a.txt": NOTES})
    root = tmp_path / "project"
    (root / "link.txt").symlink_to(tmp_path / "outside.txt")
    evidence = [f"{path}: first" for path in ("a.txt", "../outside.txt", "link.txt", root / "a.txt")]
    result = extract_evidence(root, evidence)
    assert not result["ok"]
    assert [entry["citation"] for entry in result["failed"]] == evidence[1:]


@pytest.mark.parametrize(
    ("content", "quote", "cited"),
    [
        ('<f m="a &lt; &quot;b&quot;"/>', 'a < "b"', "a &lt; &quot;b&quot;"),
        ('{"m": "got \\"x\\" back"}', 'got "x" back', 'got \\"x\\" back'),
        ("<f>the price was &#60;none&#62;</f>", "the price was <none>", "the price was"),
        (
            "login refused for password=hunter2222 ",
            "login refused for password=hunter2222",
            "login refused for password=",
        ),
        (
            "login refused for password=hunter2222 ",
            "login refused for password=[masked]",
            "login refused for password=",
        ),
    ],
)
def test_cite_uses_the_files_own_text_and_no_secret(tmp_path, content, quote, cited):
    assert cite(write(tmp_path, {"a": content}), "a", quote) == f"a: {cited}"


def test_what_is_untrue_is_not_cited(tmp_path):
    write(tmp_path, {"a.txt": NOTES})
    assert cite(tmp_path, "a.txt", "something else") is None
    assert cite(tmp_path, "a.txt", "wrong here", 1) == "a.txt: wrong here"
    assert cite_absence(tmp_path, "a.txt", "total") is None
    assert cite_absence(tmp_path, "a.txt", "sum") == 'a.txt: no match for "sum"'


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab é:'\"<\\\n", min_size=1, max_size=30).filter(str.strip))
def test_any_text_of_a_file_can_be_cited_truly(tmp_path_factory, quote):
    root = write(tmp_path_factory.mktemp("cite"), {"a": f"plain start {quote} plain end"})
    citation = cite(root, "a", f"start {quote}")
    assert citation and not why_unverified(root, citation)


def test_a_huge_file_is_read_only_at_its_ends_and_where_a_triager_was(tmp_path):
    with (tmp_path / "process.log").open("wb") as log:
        filler = b"filler\n" * 100_000
        for offset, text in ((0, filler), (500_000_000, b"api crashed\n" + filler), (10**9, b"api exited\n")):
            log.seek(offset)  # the gaps take no space
            log.write(filler + text)
    assert cite(tmp_path, "process.log", "api exited", 7) == "process.log: api exited"
    assert cite(tmp_path, "process.log", "api crashed") is None
    citation = cite(tmp_path, "process.log", "api crashed", offset=500_700_000)
    assert extract_evidence(tmp_path, [citation])["ok"]
    assert cite_absence(tmp_path, "process.log", "anything") is None
    assert sum(len(window.data) for window in texts.windows(tmp_path / "process.log")) < 2_000_000
    assert digests(tmp_path, [citation])["process.log"].startswith("1000700011:")


def test_a_digest_follows_the_file(tmp_path):
    for text in ("one", "other"):
        assert digests(write(tmp_path, {"a": text}), ["a: o"]) == {"a": hashlib.sha256(text.encode()).hexdigest()}
