"""The search job on real repositories, with unittest as the runner."""

import json
import subprocess
from dataclasses import replace

import pytest

from mendloop.events.model.state import SeenRuns
from mendloop.workers.cause.settings import SearchSettings
from mendloop.workers.checks.command import run_command
from mendloop.workers.checks.evidence import observe
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import SearchOrder, Sought
from mendloop.workers.jobs.search import search
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.snapshots import Tree
from support.programs import write_files
from support.project import PYTHON

CHECK = f"{PYTHON} -BS -m unittest -v"
FEES = "def fee(hours):\n    return hours * 3\n\n\ndef name():\n    return 'garage'\n\n\ndef size():\n    return 40\n"
BROKEN = FEES.replace("* 3", "* 4")
HEADER = "import os, unittest\nimport fees\n\n\nclass Fees(unittest.TestCase):\n"
TESTS = HEADER + "    def test_fee(self):\n        self.assertEqual(fees.fee(2), 6)\n"


class Project:
    def __init__(self, scratch, files=()):
        self.scratch, self.root, self.seen = scratch, scratch / "garage", []
        self.layout = Layout(self.root)
        self.write({"fees.py": FEES, "test_fees.py": TESTS, **dict(files)})
        self.git("init", "-qb", "main")
        self.commit("Start")

    def write(self, files):
        write_files(self.root, files)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.test", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def run_tests(self, by_check=True):
        self.layout.prepare()
        run = run_command(CHECK, root=self.root, folder=self.scratch, watch=(), timeout_seconds=60).result
        blob = observe(self.layout, run, CHECK).blob
        self.seen.insert(
            0, SeenRuns(0, Tree(self.root).snapshot(), "main", (blob,), self.git("rev-parse", "HEAD"), by_check)
        )
        return Sought(tests=[failure.id for failure in run.failures], kind="test", blob=blob, confirmations=2)

    def causes(self, **order):
        sought, folder = self.run_tests(), self.scratch / "job"
        folder.mkdir()
        fields = {"commands": [CHECK], "timeout_seconds": 60, "workspace": 0, "branch": "main", "proven": True}
        order = SearchOrder(scope=Scope(), seen=self.seen, **fields | {"bugs": [sought]} | order)
        return search(self.layout, JobFolder(folder), order).causes

    def cause(self, **order):
        (cause,) = self.causes(**order)
        return cause


def places(cause):
    return [(hunk.file, hunk.line, hunk.lines) for hunk in cause.hunks]


def test_one_hunk_among_others_in_a_file_with_crlf_and_the_tree_is_left_alone(tmp_path):
    project = Project(tmp_path, {".gitattributes": "*.py text eol=crlf\n"})
    edited = f"# Fees\n{BROKEN.replace('40', '50')}".replace("\n", "\r\n").encode()
    (project.root / "fees.py").write_bytes(edited)
    project.write({"notes.md": "a draft"})

    cause = project.cause()

    assert (cause.kind, cause.commit, places(cause)) == ("change", None, [("fees.py", 3, 1)])
    assert Tree(project.root).read(cause.without, "fees.py") == edited.replace(b"* 4", b"* 3")
    assert "+    return hours * 4" in Blobs(project.layout.blobs).text(cause.diff)
    assert (project.root / "fees.py").read_bytes() == edited


def test_a_commit_is_found_and_its_lines_are_those_of_today(tmp_path):
    project = Project(tmp_path)
    project.write({"fees.py": BROKEN.replace("40", "50")})
    guilty = project.commit("Raise the size")
    for number in range(3):
        project.write({"fees.py": "# A line\n" * (number + 1) + BROKEN.replace("40", "50")})
        project.commit("Comment")

    cause = project.cause()

    assert (cause.commit.id, cause.commit.subject, places(cause)) == (guilty, "Raise the size", [("fees.py", 5, 1)])


def test_tests_with_other_causes_get_their_own(tmp_path):
    more = "    def test_size(self):\n        self.assertEqual(fees.size(), 40)\n"
    project = Project(tmp_path, {"test_fees.py": TESTS + more})
    new = "    def test_name(self):\n        self.assertEqual(fees.name(), 'park')\n"
    project.write({"fees.py": BROKEN.replace("40", "50"), "test_fees.py": TESTS + more + new})

    found = {cause.tests[0].rpartition("_")[2]: (cause.kind, places(cause)) for cause in project.causes()}

    assert found == {
        "fee": ("change", [("fees.py", 2, 1)]),
        "size": ("change", [("fees.py", 10, 1)]),
        "name": ("new_test", []),
    }


def test_a_changed_test_is_a_new_one(tmp_path):
    project = Project(tmp_path)
    project.write({"test_fees.py": TESTS.replace("6", "7"), "fees.py": FEES.replace("40", "50")})
    assert project.cause().kind == "new_test"


@pytest.mark.parametrize(("order", "kind"), [({}, "no_change"), ({"ready": "true"}, "unknown")])
def test_code_that_passed_and_now_fails_is_not_blamed(tmp_path, order, kind):
    test = f"    def test_free(self):\n        self.assertFalse(os.path.exists({json.dumps(str(tmp_path / 'busy'))}))\n"
    project = Project(tmp_path, {"test_fees.py": HEADER + test})
    project.run_tests()
    (tmp_path / "busy").touch()
    project.write({"fees.py": BROKEN})
    assert project.cause(**order).kind == kind


def test_a_command_that_an_earlier_check_did_not_have_has_never_passed(tmp_path):
    project, command = Project(tmp_path), "cat missing.txt"
    project.run_tests()
    project.write({"notes.md": "a draft"})
    run = run_command(command, root=project.root, folder=project.scratch, watch=(), timeout_seconds=60).result
    blob = observe(project.layout, run, command).blob
    sought = Sought(tests=[run.failures[0].id], kind="command", blob=blob, confirmations=2)
    assert project.cause(commands=[CHECK, command], bugs=[sought]).kind == "unknown"


def test_an_unsteady_test_blames_nothing(tmp_path):
    tally = json.dumps(str(tmp_path / "tally"))
    test = f"    def test_luck(self):\n        open({tally}, 'a').write('x')\n"
    test += f"        self.assertNotIn(os.path.getsize({tally}), (1, 2, 4))\n"
    project = Project(tmp_path, {"test_fees.py": HEADER + test})
    project.write({"fees.py": BROKEN})

    cause = project.cause()

    assert (cause.kind, cause.hunks, "passes and fails" in cause.why) == ("unknown", (), True)


def test_a_spent_budget_says_how_far_the_search_came(tmp_path):
    project = Project(tmp_path)
    project.write({"fees.py": BROKEN.replace("40", "50"), "notes.md": "a draft"})

    cause = project.cause(budget=SearchSettings(runs=3))

    assert (cause.kind, len(cause.runs), {hunk.file for hunk in cause.hunks}) == ("unknown", 3, {"fees.py"})
    assert "search.runs" in cause.why


def test_a_newer_save_is_searched_instead(tmp_path):
    project = Project(tmp_path)
    project.write({"fees.py": BROKEN, "../newer.py": f"# Fees\n{BROKEN}"})
    save = f"mv {tmp_path}/newer.py {tmp_path}/garage/../garage/fees.py".replace("/garage", "/gar''age")

    cause = project.cause(commands=[f"{save} 2>/dev/null; {CHECK}"])

    assert places(cause) == [("fees.py", 3, 1)]


def without(project, cause):
    assert cause.stands_alone
    return Tree(project.root).read(cause.without, "fees.py").decode()


GUARDED = FEES.replace("    return hours", "    assert hours >= 0\n    return hours")


def test_lines_committed_since_the_last_pass_are_not_taken_for_the_persons_edit(tmp_path):
    project = Project(tmp_path)
    project.run_tests()
    project.write({"fees.py": GUARDED})
    project.commit("Guard")
    project.write({"fees.py": GUARDED.replace("* 3", "* 4")})
    (project.root / "fees.py").chmod(0o755)

    cause = project.cause()

    assert (cause.commit, places(cause), without(project, cause)) == (None, [("fees.py", 3, 1)], GUARDED)


def test_uncommitted_lines_beside_a_guilty_commits_stay(tmp_path):
    project = Project(tmp_path)
    project.write({"fees.py": BROKEN})
    guilty = project.commit("Break")
    project.write({"fees.py": GUARDED.replace("* 3", "* 4")})

    cause = project.cause()

    assert (cause.commit.id, places(cause), without(project, cause)) == (guilty, [("fees.py", 3, 1)], GUARDED)


def test_a_commit_is_named_though_the_test_is_not_committed(tmp_path):
    project = Project(tmp_path)
    project.git("rm", "-q", "--cached", "test_fees.py")
    project.git("commit", "-qm", "Untrack")
    project.run_tests()
    project.write({"fees.py": BROKEN})
    project.git("commit", "-qam", "Break")
    assert project.cause().commit.subject == "Break"


def test_a_commit_with_a_fault_of_its_own_is_not_blamed(tmp_path):
    project = Project(tmp_path)
    for subject, text in {
        "Typo": FEES + "(",
        "Mend": FEES,
        "Break": BROKEN,
        "A": BROKEN + "#",
        "B": BROKEN + "##",
    }.items():
        project.write({"fees.py": text})
        project.commit(subject)
    assert project.cause().commit.subject == "Break"


def test_a_test_that_needs_the_one_before_it_is_run_with_that(tmp_path):
    tests = "    def test_1(self):\n        fees.hours = 2\n    def test_2(self):\n"
    project = Project(
        tmp_path, {"test_fees.py": HEADER + tests + "        self.assertEqual(fees.fee(fees.hours), 6)\n"}
    )
    project.run_tests()
    project.write({"fees.py": BROKEN})
    assert places(project.cause()) == [("fees.py", 2, 1)]


def test_a_save_that_overtook_the_persons_own_run_is_not_the_environment(tmp_path):
    project = Project(tmp_path)
    project.run_tests(by_check=False)
    project.write({"fees.py": BROKEN})
    project.seen = [replace(project.seen[0], snapshot=Tree(project.root).snapshot())]
    assert project.cause().kind == "change"
