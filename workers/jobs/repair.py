"""The repair job: call the agent in a workspace, and record what it really changed there."""

import time
from dataclasses import dataclass
from functools import cache

import orjson

from mendloop.events.base import InputError
from mendloop.events.model.facts import RepairFinished
from mendloop.events.model.reply import Findings, Reply
from mendloop.events.model.snapshot import Patch
from mendloop.workers.agents.call import call_agent
from mendloop.workers.cause.taking_back import only_takes_back
from mendloop.workers.checks.command import JOB_VARIABLE, run_setup
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.orders import RepairOrder
from mendloop.workers.repair import candidate, fixed_root
from mendloop.workers.repair.forwarding import Forwarder
from mendloop.workers.repair.prompt import architect_request, repair_request
from mendloop.workers.repair.protocol import ProtocolError
from mendloop.workers.system import process
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import clean, mask_value
from mendloop.workers.system.text import decode
from mendloop.workers.tree import repository
from mendloop.workers.tree.merge import Conflict, merge
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.workspace.surroundings import Surroundings
from mendloop.workers.workspace.workspace import Workspace

OUTPUT_TAIL_BYTES = 200_000


@dataclass(frozen=True)
class Ending:
    reply: Reply | None
    problem: str = ""
    seconds: float = 0


def repair(layout: Layout, folder: JobFolder, order: RepairOrder) -> RepairFinished:
    if folder.must_not_start() or not repository.is_on(layout.root, order.branch):
        return RepairFinished(called=False)
    tree = Tree(layout.root, order.scope)
    try:
        workspace = Workspace(tree, Surroundings(tree, order.settings.exclude), order.settings, order.workspace)
    except (OSError, InputError) as error:
        return RepairFinished(called=False, setup_error=clean(str(error)))
    with workspace.leased():
        if problem := _prepare(workspace, folder, order):
            return RepairFinished(called=False, setup_error="" if folder.is_cancelled() else problem)
        if folder.must_not_start():
            return RepairFinished(called=False)
        return Round(layout, folder, order, tree, workspace).play()


def without_cause(layout: Layout, order: RepairOrder) -> RepairFinished:
    """For `revert`: the patch that takes the cause's hunks back. Nobody is called."""
    tree, cause = Tree(layout.root, order.scope), order.brief.cause
    if not (cause and cause.stands_alone):
        return RepairFinished(problem="Its cause is no longer known.")
    paths = tree.changed(cause.snapshot, cause.without)
    then, wanted, now = (tree.versions(snapshot, paths) for snapshot in (cause.snapshot, cause.without, order.base))
    try:
        files = {path: merge(then.get(path), now.get(path), wanted.get(path)) for path in paths}
    except Conflict:
        return RepairFinished(problem="Those lines have been edited since.")
    patch = candidate.make_patch(tree, order.base, tree.derive(order.base, files), Findings())
    reply = Reply(status="applied", summary="Take back the change that broke the tests", changed_files=tuple(paths))
    return RepairFinished(reply=reply, whole=patch, fix=patch, changed=tuple(paths), patch=patch.blob if patch else "")


def _prepare(workspace: Workspace, folder: JobFolder, order: RepairOrder) -> str:
    try:
        workspace.check_out(order.start)
        return workspace.install(lambda command: run_setup(command, workspace, folder, order.timeout_seconds))
    except (OSError, InputError) as error:
        return clean(str(error))


class Round:
    def __init__(self, layout: Layout, folder: JobFolder, order: RepairOrder, tree: Tree, workspace: Workspace) -> None:
        self._layout, self._folder, self._order, self._tree, self._workspace = layout, folder, order, tree, workspace
        self._before = workspace.tree.snapshot()
        self._fix_of = cache(self._fix_in)
        self._forwarder = None
        if order.forward:
            self._forwarder = Forwarder(tree, folder.writes, order.base, order.branch, self._fix_so_far)

    def play(self) -> RepairFinished:
        request, blobs = self._request(), Blobs(self._layout.blobs)
        sent = blobs.put(request)
        write_atomically(self._folder.started, b"", durable=True)
        result = RepairFinished()

        def with_new_dependencies() -> str | None:
            return result.fix.candidate if result.fix and result.fix.changes_dependencies else None

        with self._workspace.lent_to_agent(with_new_dependencies):
            persons_tree = self._tree.snapshot()
            ending = self._call(request)
            taken_back, left = self._forwarder.take_back() if self._forwarder else (None, ())
            self._workspace.require_intact()
            result = self._account(ending, persons_tree)
        output = clean(decode(process.tail(self._folder.output, OUTPUT_TAIL_BYTES)))
        return result.model_copy(
            update={
                "taken_back": result.taken_back or taken_back,
                "left_in_tree": left or result.left_in_tree,
                "request": sent,
                "output": blobs.put(output.encode()) if output else "",
            }
        )

    def _request(self) -> bytes:
        """The request, with paths that name the copy. A stack trace would else lead the agent to the person's files."""
        order = self._order
        request = (
            architect_request(order.brief) if order.role == "architect" else repair_request(self._layout, order.brief)
        )
        return orjson.dumps(self._workspace.to_copy.in_json(request.model_dump(mode="json")))

    def _call(self, request: bytes) -> Ending:
        workspace, settings, began = self._workspace, self._order.agent, time.monotonic()
        commands = {name: getattr(settings, name) for name in ("command", "prompt_command", "args", "env")}

        def while_it_works() -> bool:
            if self._forwarder:
                self._forwarder.look()
            return self._folder.is_cancelled() or not self._layout.root.is_dir()

        while_it_works()
        try:
            reply = call_agent(
                settings.model_copy(update=workspace.to_copy.in_json(commands)),
                request,
                root=workspace.root,
                folder=self._folder.path,
                commands=[workspace.to_copy(command) for command in self._order.brief.commands],
                env=lambda inherited: workspace.environment(inherited) | {JOB_VARIABLE: str(self._layout.root)},
                cancelled=while_it_works,
                real_diff=lambda: list(self._edits().files),
            )
        except ProtocolError as error:
            return Ending(None, clean(str(error)), time.monotonic() - began)
        return Ending(reply, seconds=time.monotonic() - began)

    def _edits(self, reply: Reply | None = None) -> candidate.Edits:
        named = filter(None, map(self._workspace.tree.relative, reply.changed_files if reply else ()))
        return candidate.edits_in(self._tree, self._workspace, self._before, self._order.written, set(named))

    def _fix_so_far(self) -> Patch | None:
        self._workspace.require_intact()
        return self._fix_of(self._workspace.tree.snapshot())

    def _fix_in(self, workspace_snapshot: str) -> Patch | None:
        order = self._order
        edited = self._tree.derive(order.start, self._edits().files)
        return candidate.patches(self._tree, order.base, edited, order.role, order.targets, order.intentions).fix

    def _account(self, ending: Ending, persons_tree: str) -> RepairFinished:
        """What the agent really changed, in its copy and in the person's tree, as the patches that can be tried."""
        order, tree, reply = self._order, self._tree, ending.reply
        edits, in_tree = self._edits(reply), fixed_root.TreeEdits()
        if reply and repository.is_on(tree.root, order.branch):
            untouched = not (edits.files or edits.ignored)
            in_tree = fixed_root.collect(
                tree, persons_tree, order.start, reply.changed_files, copy_is_untouched=untouched
            )
        edited = tree.derive(order.start, in_tree.files | edits.files)
        found = candidate.patches(tree, order.base, edited, order.role, order.targets, order.intentions)
        changed = tree.changed(order.start, edited)
        if reply:
            reply = Reply.model_validate(self._workspace.to_project.in_json(mask_value(reply.model_dump(mode="json"))))
        return RepairFinished(
            reply=reply,
            problem=ending.problem,
            whole=found.whole,
            fix=found.fix,
            with_tests=found.with_tests,
            changed=tuple(changed),
            patch=Blobs(self._layout.blobs).put(tree.patch(order.start, edited, changed)) if changed else "",
            ignored=(*found.left_out, *edits.ignored)[:100],
            takes_back_only=bool(found.fix and only_takes_back(tree, found.fix)),
            from_tree=in_tree.change,
            taken_back=in_tree.taken_back,
            left_in_tree=in_tree.left_in_tree,
            seconds=round(ending.seconds, 3),
        )
