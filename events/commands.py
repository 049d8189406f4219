"""When a person's command applies to a bug."""

from mendloop.events.base import InputError
from mendloop.events.model.bug import Bug
from mendloop.events.model.facts import HumanActed
from mendloop.events.model.state import State

OPEN_TO_AGENTS = ("explain",)  # the only command that a hook or an MCP client may give


def find_bug(state: State, name: str) -> Bug:
    """The bug that a person means by `B7`, `b7` or `7`."""
    if bug := state.bugs.get(f"B{name.strip().lstrip('Bb')}"):
        return bug
    known = {0: "there are none yet", 1: "there is only B1"}.get(len(state.bugs), f"there are B1 to B{len(state.bugs)}")
    raise InputError(f"no bug {name!r}: {known}")


def refusal(state: State, command: HumanActed) -> str:
    """Why the command cannot apply now; empty if it can."""
    if command.actor == "agent" and command.action not in OPEN_TO_AGENTS:
        return f"only a person can give `{command.action}`"
    if command.bug is None and command.action == "dismiss":
        return "" if any(state.live_here()) else "no bug is open; `mendloop run` finds today's failures"
    if command.bug is None:
        return "" if command.action in ("pause", "resume", "run", "end_run") else f"{command.action} needs a bug"
    if not (bug := state.bugs.get(command.bug)):
        return f"there is no bug {command.bug}"
    if command.action == "explain":
        return f"{bug.id} is closed ({bug.reason})" if bug.closed else ""
    if command.action == "commit" or (command.action == "dismiss" and not bug.closed):
        return ""
    attempt = bug.under_way
    if command.action == "cancel":
        return "" if attempt and attempt.stage == "editing" else f"no agent is at work on {bug.id}"
    if any(job.holds_tree and job.type == "revert_requested" for job in state.jobs_of(bug)):
        return f"the patch of {bug.id} is being taken back; try again in a moment"
    if attempt and attempt.stage == "editing":
        return f"a round of {bug.id} is under way; let it end, or stop its agent with `mendloop cancel {bug.id}`"
    if command.action == "undo":
        return _undo_refusal(state, bug)
    if attempt and not bug.waiting:
        return f"a round of {bug.id} is under way; let it end, or drop its patch with `mendloop undo {bug.id}`"
    return _refusal_at_rest(state, bug, command)


def _undo_refusal(state: State, bug: Bug) -> str:
    if not any(attempt.is_open or attempt.in_tree for attempt in bug.attempts):
        if bug.closed and (other := bug.closed.fixed_by):
            return f"{bug.id} was fixed by the patch for {other}; use `mendloop undo {other}`"
        return f"{bug.id} has no patch in the tree"
    if bug.landed and bug.branch != state.tree.branch:
        return f"the patch of {bug.id} landed on {bug.branch or 'the tree without git'}; go back there to undo it"
    if bug.landed and state.tree.operation:
        return f"a {state.tree.operation} is under way; finish or abort it first"
    return ""


def _refusal_at_rest(state: State, bug: Bug, command: HumanActed) -> str:
    """Why the command cannot apply to a bug for which no round is running; empty if it can."""
    if command.action == "correct":
        return "" if command.correction else "correct needs a category"
    if command.action == "fix" and bug.reason == "dismissed":
        owner = next(filter(None, map(state.owner, bug.tests)), None)
        return f"its tests now belong to {owner.id}" if owner else ""
    if bug.closed:
        return f"{bug.id} is closed ({bug.reason})"
    if command.action == "accept":
        return "" if can_be_accepted(bug) else f"{bug.id} has no patch to accept; `mendloop fix {bug.id}` asks for one"
    if bug.reason == "contested":
        return f"an edit that may be partly yours is in the tree; first `accept`, `undo` or `dismiss` {bug.id}"
    if command.action == "revert" and not (bug.search.cause and bug.search.cause.stands_alone):
        return f"no hunks are known whose taking back alone mends {bug.id}; `mendloop explain {bug.id}` says why"
    if command.instead and not (command.action == "answer" and bug.last_answer):
        return f"{bug.id} has no answer to change"
    return "the answer is empty" if command.action == "answer" and not command.text.strip() else ""


def can_be_accepted(bug: Bug) -> bool:
    if not (attempt := bug.latest) or attempt.taking_back:
        return False
    if attempt.stage == "landed":
        return bool(bug.under_way)
    return bool(attempt.patch or (attempt.result and attempt.result.whole))
