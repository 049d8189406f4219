"""`doctor`'s trial of the checks: whether a copy can prove a repair, and what the copies take on disk."""

from collections.abc import Iterator
from pathlib import Path

from mendloop.daemon.config import Config
from mendloop.daemon.setup.findings import Finding, fail, ok, warn
from mendloop.events.base import InputError
from mendloop.workers.checks.command import run_setup
from mendloop.workers.checks.suite import Suite
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace import cache, proof
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

_LIVE = "The agent still works in a copy. Its saves are forwarded to your tree, and taken back unless they pass."


def examine_workspace(root: Path, config: Config, scratch: Path) -> Iterator[Finding]:
    commands = config.policy().whole_check
    if config.workspace.live:
        yield warn("workspace", "repairs are proven live, in your tree, because workspace.live is set", _LIVE)
    elif commands:
        try:
            yield _try_a_copy(root, config, commands, scratch)
        except (OSError, InputError) as error:
            yield fail("workspace", f"no copy could be made: {clean(str(error))}")
    cache.prune(root)
    folder = cache.project_folder(root)
    own, every = (cache.size_bytes(path) / 1e6 for path in (folder, folder.parent))
    where = f"this project's copies take {own:,.0f} MB, and all projects' {every:,.0f} MB, in {folder.parent}"
    yield ok("disk", f"{where}\nYou may delete them at any time. Those unused for a week are pruned.")


def _try_a_copy(root: Path, config: Config, commands: tuple[str, ...], scratch: Path) -> Finding:
    tree = Tree(root, config.scope(config.policy().plan[-1]))
    project = Surroundings(tree, config.workspace.exclude)
    if project.too_large:
        return warn("workspace", f"repairs are proven live, in your tree, because {project.too_large}", _LIVE)
    seconds, snapshot = config.check_timeout_seconds, project.snapshot.content
    suite = Suite(
        root, scratch, commands, config.watch, seconds, config.ready, config.ready_timeout_seconds, design=config.design
    )
    with Workspace(tree, project, config.workspace, 0).leased() as workspace:
        workspace.check_out(snapshot)
        if problem := workspace.install(lambda command: run_setup(command, workspace, JobFolder(scratch), seconds)):
            return fail("workspace", problem, "It runs in the root of a copy of the project.")
        found, _ = proof.prove(workspace, snapshot, suite, suite.run(workspace))
    if found.works:
        return ok("workspace", f"repairs are proven in a copy: {found.why}")
    again = "" if found.conclusive else "\nNo test passed there, so this is tried again for each bug."
    return warn("workspace", f"repairs are proven live, in your tree, because {found.why}{again}", _LIVE)
