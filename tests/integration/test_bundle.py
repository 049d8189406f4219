"""A real bug's bundle, as it was made and after someone has been at it."""

import hashlib
import json
import zipfile

import pytest

from mendloop.daemon.api import bundle
from mendloop.daemon.loop.journal import Journal
from mendloop.events.base import InputError
from mendloop.events.model.facts import HumanActed
from support.faults import FaultyMachine

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with FaultyMachine(tmp_path_factory.mktemp("made"), redis=False).with_bug() as project:
        (project.control / "1.sh").write_text(f"echo using {SECRET}; echo '# key {SECRET}' >> calc.py")
        assert project.cli("run").returncode == 0
        assert project.cli("bundle", "B1", "-o", project.control / "B1.zip").returncode == 0
        yield project


@pytest.fixture
def files(made):
    with zipfile.ZipFile(made.control / "B1.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(files, folder):
    with zipfile.ZipFile(folder / "edited.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return folder / "edited.zip"


def first(files, folder):
    return next(name for name in files if name.startswith(folder))


def test_it_verifies_with_no_project_and_says_what_it_cannot_vouch_for(made, files, tmp_path):
    with FaultyMachine(tmp_path) as elsewhere:
        done = elsewhere.cli("bundle", "--verify", made.control / "B1.zip")
        assert done.returncode == 0 and "verified B1" in done.stdout
        assert f"cannot vouch for {first(files, 'patches')}" in done.stdout
        assert not elsewhere.layout.home.exists()
        files[first(files, "runs")] += b" "
        assert elsewhere.cli("bundle", "--verify", packed(files, tmp_path)).returncode == 1


def test_it_holds_the_evidence_and_the_patch_and_no_secret(files):
    assert b"+    return a + b" in files[first(files, "patches")]
    assert b"expected 5, got -1" in files[first(files, "evidence")]
    assert b'"reason":"fixed"' in files["story.ndjson"].splitlines()[-1]
    assert not [name for name, data in files.items() if SECRET.encode() in data]


def test_any_file_that_is_edited_or_removed_is_noticed(files, tmp_path):
    assert bundle.verify(packed(files, tmp_path)).files >= 4
    for name in files.keys() - {"manifest.json"}:
        with pytest.raises(bundle.TamperedError):
            bundle.verify(packed(files | {name: files[name] + b" "}, tmp_path))
        with pytest.raises((bundle.TamperedError, InputError)):
            bundle.verify(packed({other: data for other, data in files.items() if other != name}, tmp_path))
    with pytest.raises(bundle.TamperedError, match="was added"):
        bundle.verify(packed(files | {"patches/better.diff": b""}, tmp_path))


def test_any_event_that_is_edited_is_noticed(files, tmp_path):
    lines = files["events.ndjson"].splitlines(keepends=True)
    for number, line in enumerate(lines):
        edited = [*lines[:number], line.replace(b'"at":"2', b'"at":"3'), *lines[number + 1 :]]
        with pytest.raises(bundle.TamperedError):
            bundle.verify(packed(files | {"events.ndjson": b"".join(edited)}, tmp_path))


def test_a_forged_decision_is_noticed_though_the_chain_and_the_head_were_made_to_fit(files, tmp_path):
    head, lines = "", []
    for event in map(json.loads, files["events.ndjson"].splitlines()):
        event |= {"prev": head} | ({"reason": "flaky"} if event["type"] == "bug_closed" else {})
        lines.append(json.dumps(event).encode())
        head = hashlib.sha256(lines[-1]).hexdigest()
    files["events.ndjson"] = b"\n".join([*lines, b""])
    files["manifest.json"] = json.dumps(json.loads(files["manifest.json"]) | {"head": head})
    with pytest.raises(bundle.TamperedError, match="the rules give one with reason = 'fixed'"):
        bundle.verify(packed(files, tmp_path))


def test_a_file_that_is_passed_off_as_masked_changes_the_fingerprint(files, tmp_path):
    honest, name = bundle.verify(packed(files, tmp_path)), first(files, "evidence")
    manifest = json.loads(files["manifest.json"])
    manifest["masked"][name] = hashlib.sha256(b"other").hexdigest()
    forged = bundle.verify(packed(files | {name: b"other", "manifest.json": json.dumps(manifest)}, tmp_path))
    assert forged.files == honest.files - 1
    assert forged.manifest.fingerprint != honest.manifest.fingerprint


def test_what_is_not_a_bundle_is_refused(made, tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes((made.control / "B1.zip").read_bytes()[:-100])
    for file in (cut, packed({"other": b""}, tmp_path)):
        with pytest.raises(InputError, match="is not a bundle"):
            bundle.verify(file)


def test_a_secret_in_the_log_itself_needs_consent(made, tmp_path):
    with FaultyMachine(tmp_path) as project:
        project.layout.prepare()
        project.layout.log.write_bytes(made.layout.log.read_bytes())
        journal = Journal.open(project.layout)
        journal.record(HumanActed(action="answer", bug="B1", text=SECRET, refused="it is closed"))
        journal.commit()
        journal.close()
        with pytest.raises(InputError, match=f"line {journal.state.seq} .* secret"):
            bundle.pack(project.layout, "B1", tmp_path / "B1.zip")
        assert not (tmp_path / "B1.zip").exists()
        bundle.pack(project.layout, "B1", tmp_path / "B1.zip", unmasked_log=True)
        assert bundle.verify(tmp_path / "B1.zip").manifest.pruned
