"""A bug's patch, to read or to commit."""

from pathlib import Path

from mendloop.events.base import InputError
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.state import State
from mendloop.events.status import waiting_bugs
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.commit import NotCommittedError, commit
from mendloop.workers.tree.merge import Edit
from mendloop.workers.tree.repository import Repository
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.writing import edits_between, plan

SUBJECT_CHARACTERS = 72
MAX_NAMED_TESTS = 10
Step = tuple[str, str, tuple[str, ...]]
"""Two snapshots, and the files in which they differ."""


def patched_by(state: State, bug: Bug) -> Bug:
    """The bug whose patch is the fix for this one, which may be this one."""
    bug = state.leader(bug)
    return state.bugs[bug.closed.fixed_by] if bug.closed and bug.closed.fixed_by else bug


def _steps(bug: Bug) -> list[Step]:
    """The patch that is at stake, else all that has landed, else the last one that was tried."""
    if bug.landed and not (bug.latest and bug.latest.is_open and bug.latest.patch):
        return [(change.before, change.after, change.files) for attempt in bug.landed for change in attempt.in_tree]
    for attempt in reversed(bug.attempts):
        if patch := attempt.patch or (attempt.result and attempt.result.whole):
            return [(patch.base, patch.candidate, patch.files)]
    return []


def diff(root: Path, bug: Bug) -> bytes:
    """Empty if there is no patch. Its paths start at the top of the repository, where `git apply` looks for them."""
    tree, repository = Tree(root), Repository.find(root)
    prefix = repository.prefix if repository else ""
    return b"".join(tree.patch(old, new, files, prefix) for old, new, files in _steps(bug))


def save_proven(root: Path, state: State, folder: Path | None) -> dict[str, Path]:
    """Write each proven patch that waits for a person to a file, by bug. The default folder holds only these."""
    if not folder:
        folder = Layout(root).home / "patches"
        for outdated in folder.glob("B*.patch"):
            outdated.unlink()
    files = {}
    for bug in waiting_bugs(state):
        if bug.reason == "approval" and bug.latest and bug.latest.stage == "held" and _is_proven(bug.latest):
            files[bug.id] = folder / f"{bug.id}.patch"
            write_atomically(files[bug.id], diff(root, bug))
    return files


def commit_fix(root: Path, bug: Bug, branch: str | None) -> str:
    """Returns the commit's id."""
    if not (repository := Repository.find(root)):
        raise InputError(f"{root} is not in a git repository")
    waiting = bug.latest if bug.latest and bug.latest.is_open else None
    if waiting and not (branch and _is_proven(waiting)):
        other_way = ", or give --branch NAME" if _is_proven(waiting) else ""
        raise NotCommittedError(f"the patch of {bug.id} has not landed; `mendloop accept {bug.id}` first{other_way}")
    if not (attempt := waiting or next(reversed(bug.landed), None)):
        raise NotCommittedError(f"{bug.id} has no fix in the tree")
    tree = Tree.as_last_seen(root)
    edits: dict[str, list[Edit]] = {}
    for step in _steps(bug):
        for path, found in edits_between(tree, *step).items():
            edits.setdefault(path, []).extend(found)
    if not branch and plan(tree, edits).files:
        raise NotCommittedError(
            f"the fix for {bug.id} is not in your tree just now; bring it back, or give --branch NAME"
        )
    return commit(repository, edits, _message(bug, attempt), branch)


def _is_proven(attempt: Attempt) -> bool:
    return attempt.stage == "proven" or bool(attempt.judged and attempt.judged.rule == "needs_review")


def _message(bug: Bug, attempt: Attempt) -> str:
    """The commit message: the agent's summary, with its first line as the subject if that fits, and the tests."""
    summary = clean(attempt.result.reply.summary).strip() if attempt.result and attempt.result.reply else ""
    subject = " ".join(summary.partition("\n")[0].split()).removesuffix(".")
    body = [] if subject == summary.removesuffix(".") else [summary]
    if not subject or len(subject) > SUBJECT_CHARACTERS:
        subject, body = f"Fix {' '.join(bug.tests[0].split())}"[:SUBJECT_CHARACTERS], [summary]
    tests = "\n".join(f"- {test}" for test in bug.tests[:MAX_NAMED_TESTS])
    return "\n\n".join(filter(None, (subject, *body, f"Makes these tests pass:\n{tests}"))).replace("\0", "") + "\n"
