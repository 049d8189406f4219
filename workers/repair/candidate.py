"""From what an agent left in its workspace to the patches that the gate can choose among."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mendloop.events.model.decisions import Role
from mendloop.events.model.reply import Findings
from mendloop.events.model.snapshot import Patch
from mendloop.workers.cause.taking_back import Intention, undone_intentions
from mendloop.workers.gate.inspect import inspect
from mendloop.workers.gate.new_tests import only_adds_tests
from mendloop.workers.gate.protected import is_design, is_source, updates_tests
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import clean
from mendloop.workers.tree import repository
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.writing import Files
from mendloop.workers.tree.written import by_test_runs
from mendloop.workers.workspace import dependencies
from mendloop.workers.workspace.workspace import Workspace


@dataclass(frozen=True)
class Edits:
    files: Files
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Patches:
    whole: Patch | None = None  # all that the agent changed
    fix: Patch | None = None  # without its changes to protected files
    with_tests: Patch | None = None  # the fix, and the tests that the agent only added
    left_out: tuple[str, ...] = ()  # files that are in none of them, so that not even `accept` brings them in


def edits_in(tree: Tree, workspace: Workspace, before: str, written: Collection[str], named: Collection[str]) -> Edits:
    """What has changed in the workspace, but for what git ignores and, unless it is named, what test runs write."""
    now = workspace.tree.snapshot()
    changed = workspace.tree.changed(before, now)
    changed = sorted(set(changed) - (by_test_runs(tree, before, changed, written) - set(named)))
    old, new = workspace.tree.versions(before, changed), workspace.tree.versions(now, changed)
    too_large = {path for path, version in (*old.items(), *new.items()) if not version.kept}
    left_out = repository.ignored(tree, changed) | too_large
    files = {
        path: _as_in_project(workspace, old.get(path), new[path]) if path in new else None
        for path in changed
        if path not in left_out
    }
    return Edits(files, tuple(sorted(left_out)))


def _as_in_project(workspace: Workspace, old: Version | None, new: Version) -> Version:
    """Without the workspace's own path, and with the line ends that the file had, which many tools lose."""
    data = new.data
    if b"\0" in data:
        return new
    if bytes(workspace.folder) in data:
        data = os.fsencode(workspace.to_project(os.fsdecode(data)))
    had_crlf = old and 0 < old.data.count(b"\r\n") == old.data.count(b"\n")
    crlf = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    # Where the line ends are all that changed, that is the edit.
    return Version(new.mode, crlf if old and had_crlf and crlf != old.data else data)


def make_patch(tree: Tree, base: str, candidate: str, findings: Findings) -> Patch | None:
    if not (paths := tree.changed(base, candidate)):
        return None
    manifests = list(filter(dependencies.is_manifest, paths))
    old, new = tree.versions(base, manifests), tree.versions(candidate, manifests)
    return Patch(
        base=base,
        candidate=candidate,
        files=tuple(paths),
        blob=Blobs(tree.store.layout.blobs).put(tree.patch(base, candidate, paths)),
        changes_dependencies=any(dependencies.differ(path, old.get(path), new.get(path)) for path in manifests),
        findings=findings,
    )


def patches(
    tree: Tree, base: str, candidate: str, role: Role, hints: Sequence[str], intentions: Sequence[Intention] = ()
) -> Patches:
    """The fix has the base's tests and harness, so that those judge the candidate's source."""
    if base == candidate:
        return Patches()
    paths = tree.changed(base, candidate)
    found = _findings(tree, base, candidate, role, hints)
    undone = tuple(undone_intentions(tree, base, candidate, intentions))
    found = Findings(protected=found.protected, tricks=undone if role == "tests" else (*undone, *found.tricks))
    old, new = tree.versions(base, paths), tree.versions(candidate, paths)

    def without(left_out: Collection[str], protected: Mapping[str, str]) -> Patch | None:
        kept = tree.derive(candidate, {path: old.get(path) for path in left_out})
        return make_patch(tree, base, kept, Findings(protected=dict(protected), tricks=found.tricks))

    if role == "tests":
        source = tuple(path for path in paths if not updates_tests(path, found.protected.get(path)))
        found = Findings(tricks=tuple(trick for trick in undone if trick.file not in source))
        updated = without(source, {})
        return Patches(updated, updated, left_out=source)
    whole = without((), found.protected)
    fix = without(found.protected, {}) if found.protected else whole
    tests = [path for path, why in found.protected.items() if only_adds_tests(why, old.get(path), new.get(path))]
    if role == "architect" or not fix or not any(map(is_source, tests)):
        return Patches(whole, fix)
    return Patches(whole, fix, without(found.protected.keys() - tests, {}))


def _findings(tree: Tree, base: str, candidate: str, role: Role, hints: Sequence[str]) -> Findings:
    if role == "architect":
        beyond = (path for path in tree.changed(base, candidate) if not is_design(path, tree.scope))
        return Findings(protected=dict.fromkeys(beyond, "the architect may change design documents only"))
    found = inspect(tree, base, candidate, hints)
    tricks = tuple(trick.model_copy(update={"code": clean(trick.code)[:200]}) for trick in found.tricks)
    return Findings(protected=found.protected, tricks=tricks)
