"""A bug as a person needs it to decide: its question, the patch at stake, and the commands that would apply."""

from typing import Any, get_args

from mendloop.daemon.present.next_steps import choices
from mendloop.events.commands import refusal
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.facts import BugAction, HumanActed
from mendloop.events.model.question import Question
from mendloop.events.model.state import State
from mendloop.events.status import activity, bug_summary
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import mask

MAX_TESTS = 3
MAX_PATCH_CHARACTERS = 40_000


def row(bug: Bug) -> dict[str, Any]:
    """As `status --json` gives it, but a bug may have thousands of tests."""
    return bug_summary(bug) | {"tests": bug.tests[:MAX_TESTS], "test_count": len(bug.tests), "opened_at": bug.opened_at}


def case(layout: Layout, state: State, bug: Bug) -> dict[str, Any]:
    blobs, question = Blobs(layout.blobs), Question.parse(bug.waiting.question if bug.waiting else "")
    at_stake = _at_stake(bug)
    patches = [attempt.patch for attempt in at_stake if attempt.patch]
    patch = "".join(blobs.text(part.blob) for part in patches)
    return row(bug) | {
        "cause_diff": _start_of(blobs.text(bug.search.cause.diff) if bug.search.cause else ""),
        "root_cause": bug.verdict.root_cause if bug.verdict else None,
        "activity": activity(state, bug),
        "asked": bug.waiting.seq if bug.waiting else None,
        "prompt": question.prompt,
        "options": [str(option) for option in question.options],
        "choices": choices(bug),
        "patch": _start_of(patch),
        "patch_is_cut": len(patch) > MAX_PATCH_CHARACTERS,
        "findings": patches[-1].findings.model_dump(mode="json") if patches else None,
        "proof": _proof(at_stake[-1]) if at_stake else None,
        "failed_accept": _failed_accept(bug),
        "can_commit": can_commit(bug),
        "last_answer": _last_answer(bug),
    }


def _at_stake(bug: Bug) -> list[Attempt]:
    """The attempt that waits for `accept`, or those of a closed bug that have landed."""
    if bug.latest and "accept" in choices(bug):
        return [bug.latest]
    return bug.landed if bug.closed else []


def can_commit(bug: Bug) -> bool:
    """Whether its fix has landed and is not yet committed. Outside a repository a bug has no branch, and cannot be."""
    return bool(bug.closed and bug.branch and bug.landed and bug.latest_ruling("commit") < bug.landed[-1].id)


def _start_of(patch: str) -> str:
    return mask(patch[:MAX_PATCH_CHARACTERS].rpartition("\n")[0])  # half a secret would not be masked


def _proof(attempt: Attempt) -> dict[str, Any]:
    """The state forgets the runs behind a judgement. The page finds them in the log, by the attempt."""
    judged = attempt.judged
    return {"attempt": attempt.id, "why": mask(judged.why) if judged and judged.outcome == "accepted" else ""}


def _failed_accept(bug: Bug) -> str:
    """Why a patch that the person has just accepted did not land."""
    attempt, ruling = bug.latest, bug.rulings[-1] if bug.rulings else None
    if not (attempt and ruling and bug.waiting) or ruling.action != "accept" or attempt.stage == "landed":
        return ""
    return mask(attempt.why or bug.waiting.question)


def _last_answer(bug: Bug) -> dict[str, Any] | None:
    if bug.closed or not (answer := bug.last_answer):
        return None
    question = Question.parse(answer.answered.question if answer.answered else "")
    return {"text": answer.text, "options": [str(option) for option in question.options]}


def allowed(state: State, bug: Bug) -> list[str]:
    """The commands that the controller would not refuse now."""
    filled = {"bug": bug.id, "text": "any", "correction": {"category": "impl_bug"}}
    commands = (HumanActed.model_validate({"action": action, **filled}) for action in get_args(BugAction))
    return [command.action for command in commands if not refusal(state, command)]
