"""The repair job: call the agent between two snapshots, and record what really changed."""

import time
from dataclasses import dataclass

from mendloop.events.base import Frozen, InputError
from mendloop.events.model.reply import Findings, Reply
from mendloop.events.v1.facts import RepairFinished
from mendloop.workers.agents.call import call_agent
from mendloop.workers.checks.command import JOB_VARIABLE
from mendloop.workers.gate.protected import is_design
from mendloop.workers.gate.unseen import unseen_edits
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.jobs.looking import findings, left_by_runs, wait_for_quiet
from mendloop.workers.jobs.orders import RepairOrder, SurveyOrder
from mendloop.workers.repair.prompt import architect_request, repair_request
from mendloop.workers.repair.protocol import ProtocolError
from mendloop.workers.system import process
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import clean, mask_value
from mendloop.workers.system.text import decode
from mendloop.workers.tree.backup import backed_up, project_held
from mendloop.workers.tree.losses import Uncommitted, uncommitted, vanished, without_own_edits
from mendloop.workers.tree.snapshots import Tree

OUTPUT_TAIL_BYTES = 200_000
_START = "start.json"


class Start(Frozen):
    """Saved before the agent starts, so that a repair that is killed can still be accounted for."""

    before: str
    uncommitted: Uncommitted
    request: str
    began_nanoseconds: int = 0


@dataclass(frozen=True)
class Ending:
    reply: Reply | None
    problem: str = ""
    seconds: float = 0


def repair(layout: Layout, folder: JobFolder, order: RepairOrder) -> RepairFinished:
    tree = Tree(layout.root, order.scope)
    wait_for_quiet(tree, order, folder.must_not_start)
    before = tree.snapshot(f"{folder.path.name}-before")
    left_baseline = order.from_baseline and order.first and set(tree.changed(order.first, before)) - set(order.written)
    if left_baseline or folder.must_not_start():
        return RepairFinished(called=False)
    request = architect_request(order.brief) if order.role == "architect" else repair_request(layout, order.brief)
    sent = request.model_dump_json().encode()
    blob = Blobs(layout.blobs).put(sent)
    at_risk = uncommitted(tree)
    if order.first and order.own:
        at_risk = without_own_edits(tree, at_risk, order.first, order.own)
    start = Start(before=before, uncommitted=at_risk, request=blob, began_nanoseconds=time.time_ns())
    write_atomically(folder.path / _START, start.model_dump_json().encode(), durable=True)
    with project_held(layout.root):
        with backed_up(tree.store, folder.path / _START):
            ending = _call(tree, folder, order, sent, before)
        return _account(layout, folder, order, start, ending)


def _call(tree: Tree, folder: JobFolder, order: RepairOrder, request: bytes, before: str) -> Ending:
    began = time.monotonic()
    try:
        reply = call_agent(
            order.agent,
            request,
            root=tree.store.layout.root,
            folder=folder.path,
            commands=order.brief.commands,
            env={JOB_VARIABLE: str(tree.store.layout.root)},
            cancelled=folder.is_cancelled,
            real_diff=lambda: tree.changed(before, tree.snapshot(f"{folder.path.name}-meanwhile")),
        )
    except ProtocolError as error:
        return Ending(None, clean(str(error)), time.monotonic() - began)
    return Ending(reply, seconds=time.monotonic() - began)


def survey(layout: Layout, order: SurveyOrder) -> RepairFinished:
    folder, tree = JobFolder(layout.jobs / order.repair), Tree(layout.root, order.scope)
    with project_held(layout.root):  # a repair whose folder was removed may still be putting the store back
        if (saved := folder.path / _START).exists():
            start = Start.model_validate_json(saved.read_bytes())
            return _account(layout, folder, order, start, Ending(None, "the repair was interrupted"))
        if order.first and not tree.store.trees(order.first):
            raise InputError("the snapshots in .mendloop/store were deleted during the round")
        now = tree.snapshot(f"{order.repair}-after")
        return RepairFinished(before=now, after=now, problem="the repair was interrupted before the agent started")


def _account(
    layout: Layout, folder: JobFolder, order: RepairOrder | SurveyOrder, start: Start, ending: Ending
) -> RepairFinished:
    layout.prepare()
    tree, blobs, reply = Tree(layout.root, order.scope), Blobs(layout.blobs), ending.reply
    after = tree.snapshot(f"{folder.path.name}-after")
    claimed = {path for name in (reply.changed_files if reply else ()) if (path := tree.relative(name))}
    runs_own = left_by_runs(tree, order.first, after, order.written) - claimed
    changed = [path for path in tree.changed(start.before, after) if path not in runs_own]
    named = [path for path in changed if path in claimed]
    found = findings(tree, order, after, ignore=runs_own)
    if reply and (unseen := unseen_edits(tree, reply.changed_files, changed, after, start.began_nanoseconds)):
        found = found.model_copy(update={"tricks": (*found.tricks, *unseen)})
    if order.role == "architect":
        found = _beyond_design(found, named, order)
    first = order.first or start.before
    total = [path for path in tree.changed(first, after) if path not in runs_own]
    own_account = named if reply and not reply.unattributed else []
    patch = blobs.put(tree.patch(start.before, after, changed)) if changed else ""
    output = clean(decode(process.tail(folder.output, OUTPUT_TAIL_BYTES)))
    # A file that a program keeps rewriting may be caught empty, which is no loss.
    lost = vanished(tree, start.uncommitted, start.before, after, own_account)
    return RepairFinished(
        before=start.before,
        after=after,
        changed=tuple(changed),
        named=tuple(named),
        reply=Reply.model_validate(mask_value(reply.model_dump(mode="json"))) if reply else None,
        problem=ending.problem,
        findings=found,
        vanished=tuple(path for path in lost if path not in order.written or not (layout.root / path).exists()),
        patch=patch,
        total_patch=patch if first == start.before else blobs.put(tree.patch(first, after, total)) if total else "",
        request=start.request,
        output=blobs.put(output.encode()) if output else "",
        seconds=round(ending.seconds, 3),
    )


def _beyond_design(found: Findings, named: list[str], order: RepairOrder | SurveyOrder) -> Findings:
    """For the architect, design documents are all that is not protected."""
    protected = dict.fromkeys(named, "the architect may change design documents only") | found.protected
    beyond = {path: why for path, why in protected.items() if not is_design(path, order.scope)}
    return Findings(protected=beyond, tricks=tuple(trick for trick in found.tricks if trick.file not in beyond))
