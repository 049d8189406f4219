"""When a person's command applies to a bug."""

from mendloop.events.base import InputError
from mendloop.events.v1.bug import Bug
from mendloop.events.v1.facts import HumanActed
from mendloop.events.v1.state import State


def find_bug(state: State, name: str) -> Bug:
    """The bug that a person means by `B7`, `b7` or `7`."""
    if bug := state.bugs.get(f"B{name.strip().lstrip('Bb')}"):
        return bug
    known = {0: "there are none yet", 1: "there is only B1"}.get(len(state.bugs), f"there are B1 to B{len(state.bugs)}")
    raise InputError(f"no bug {name!r}: {known}")


def refusal(state: State, command: HumanActed) -> str:
    """Why the command cannot apply now; empty if it can."""
    if command.bug is None:
        return "" if command.action in ("pause", "resume", "run", "end_run") else f"{command.action} needs a bug"
    if not (bug := state.bugs.get(command.bug)):
        return f"there is no bug {command.bug}"
    job = state.jobs.get(state.tree_job)
    if command.action == "cancel":
        running = job and job.type == "repair_requested" and job.bug == bug.id
        return "" if running else f"no agent is at work on {bug.id}"
    if bug.round:
        return f"a round of {bug.id} is under way; let it end, or stop its agent with `mendloop cancel {bug.id}`"
    if bug.undoing or (job and job.type == "revert_requested" and job.bug == bug.id):
        return f"the edits of {bug.id} are being taken back; try again in a moment"
    return _refusal_at_rest(state, bug, command)


def _refusal_at_rest(state: State, bug: Bug, command: HumanActed) -> str:
    match command.action:
        case "undo" if bug.fixed_by:
            return f"{bug.id} was fixed by the patch for {bug.fixed_by}; use `mendloop undo {bug.fixed_by}`"
        case "undo" | "dismiss" if above := _built_on(state, bug):
            return f"the unaccepted edit of {above.id} changes the same files; settle {above.id} first"
        case "undo":
            return "" if bug.unaccepted or bug.landed else f"{bug.id} has no edit in the tree"
        case "correct":
            return "" if command.correction else "correct needs a category"
        case "fix" if bug.closed == "dismissed":
            owner = next(filter(None, map(state.owner, bug.tests)), None)
            return f"its tests now belong to {owner.id}" if owner else ""
        case _ if bug.closed:
            return f"{bug.id} is closed ({bug.closed})"
        case "answer" if not command.text.strip():
            return "the answer is empty"
        case "accept" if not bug.edit:
            return f"{bug.id} has no patch to accept; `mendloop fix {bug.id}` asks the agent for one"
        case "dismiss" if bug.edit and (bug.contested or not all(change.named for change in bug.edit.changes)):
            return f"its edit may be partly yours; first `mendloop accept {bug.id}` or `mendloop undo {bug.id}`"
    return ""


def _built_on(state: State, bug: Bug) -> Bug | None:
    """A later edit to the same files. Taking that one back afterwards would bring this bug's edit back."""
    if not (edit := bug.edit):
        return None
    later = (other for other in state.unaccepted() if other.edit and other.edit.baseline_seq > edit.baseline_seq)
    return next((o for o in later if o.round or (o.edit and set(o.edit.files()) & set(edit.files()))), None)
