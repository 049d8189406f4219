"""`status` and `show`, for a terminal."""

from mendloop.daemon.api.details import findings, patch_blob, shown_attempts, ways_back
from mendloop.daemon.present.causes import print_cause
from mendloop.daemon.present.next_steps import command_line, next_commands
from mendloop.daemon.present.terminal import first_rows, say, say_diff, shorten
from mendloop.events import status
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.state import State
from mendloop.events.phrases import count, listing
from mendloop.events.rules import limits
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import mask

MAX_LIVE = 30
MAX_CLOSED = 5
MAX_TESTS = 10
SUMMARY_CHARACTERS = 110
_STYLES = {"completed": "green", "closed": "green", "blocked": "yellow", "waiting": "yellow", "pending": "dim"}
_PHASE_MARKS = {"completed": "✓", "blocked": "?", "active": "▸", "pending": "·"}
_REPLY_FIELDS_SHOWN_ELSEWHERE = {"status", "summary", "changed_files", "protocol_version"}


def print_status(state: State, *, daemon: bool | None = None, every: bool = False) -> None:
    overall, notes = status.overall(state), []
    if state.jobs:
        notes.append(f"{count(len(state.jobs), 'job')} pending")
    if state.paused:
        notes.append("paused")
    if daemon is not None:
        notes.append("mendloop is running" if daemon else "mendloop is not running")
    say((overall, f"bold {_STYLES.get(overall, 'cyan')}"), (f"  {', '.join(notes)}".rstrip(), "dim"))
    width = max(len(phase.id) for phase in state.policy.plan)
    for phase in state.policy.phases:
        where = status.phase_state(state, phase.id)
        say((f"  {_PHASE_MARKS[where]} {phase.id:<{width}}  {phase.title}", _STYLES.get(where, "cyan")))
    leaders = [bug for bug in state.bugs.values() if not bug.same_as]
    closed = [bug for bug in leaders if bug.closed and (every or not bug.closed.fixed_by)]
    live = [state.bugs[name] for name in state.live]
    shown = [*closed, *live] if every else [*closed[-MAX_CLOSED:], *live[:MAX_LIVE]]
    for bug in shown:
        _print_in_brief(state, bug)
    if hidden := len(leaders) - len(shown):
        say((f"  and {hidden:,} more: mendloop status --all", "dim"))
    if state.tree.operation:
        say((f"  A {state.tree.operation} is under way.", "yellow"))
    if limits.troubled(state) and not status.waiting_bugs(state):
        say((f"  {limits.trouble(state)}", "yellow"))
    say(("next: ", "dim"), next_step(state, daemon))


def _print_in_brief(state: State, bug: Bug) -> None:
    tests = f"  ({len(bug.tests):,} tests)" if len(bug.tests) > 1 else ""
    say("  ", *_headline(bug), shorten(bug.summary, SUMMARY_CHARACTERS), (tests, "dim"))
    cause, question = bug.search.cause, bug.waiting.question if bug.waiting else ""
    if cause and cause.kind != "unknown" and not bug.closed and cause.why not in question:
        say(_indented(cause.why, 8))
    if bug.waiting:
        say(_indented(question, 8))
    elif activity := status.activity(state, bug):
        say((_indented(f"{activity[0].upper()}{activity[1:]}.", 8), "dim"))


def next_step(state: State, daemon: bool | None) -> str:
    if state.paused or limits.troubled(state):
        return "mendloop resume"
    if waiting := status.waiting_bugs(state):
        return "  |  ".join(next_commands(waiting[0]))
    if not state.policy.commands(state.active_phase.id):
        return "mendloop init  (no check command is set, so nothing can be proven green)"
    if state.muted and status.overall(state) == "blocked":
        return f"mendloop fix {next(iter(state.muted.values()))}  (it was dismissed, and keeps the check red)"
    if daemon:
        return "mendloop log -f"
    return "mendloop up" if status.overall(state) == "completed" else "mendloop run  |  mendloop up"


def _headline(bug: Bug) -> tuple[str | tuple[str, str], ...]:
    where = f"{bug.state}: {bug.reason}" if bug.reason else bug.state
    return (f"{bug.id:<5} ", "bold"), (f"{where:<24} ", _STYLES.get(bug.state, "cyan"))


def print_bug(bug: Bug, blobs: Blobs) -> None:
    say(*_headline(bug), bug.summary)
    if cause := bug.search.cause:
        say("")
        print_cause(cause, blobs)
    _section(f"Tests ({len(bug.tests):,})", first_rows(bug.tests, MAX_TESTS))
    for assessment in filter(None, (bug.diagnosis.assessment, bug.diagnosis.exhaustion)):
        verdict = assessment.verdict
        details = {
            "class": verdict.failure_class,
            "units": listing([unit for unit in verdict.affected_units if unit != "."], 10),
            "look at": listing(verdict.suspect_files, 5),
            "proposal": verdict.proposed_sdd_patch.text if verdict.proposed_sdd_patch else "",
            "like": listing([past.id for past in assessment.similar]),
        }
        rows = [verdict.root_cause, *(f"{name}: {value}" for name, value in details.items() if value)]
        _section(f"Verdict: {verdict.category} at {verdict.confidence:.2f}, by {assessment.triager}", rows)
        _section("Evidence", list(verdict.evidence))
    for attempt in shown_attempts(bug):
        _print_round(attempt, blobs)
    _section("Answers", [answer.text for answer in bug.answers])
    _section("To get back what mendloop took out of your tree", ways_back(bug))
    if bug.waiting:
        _section("Question", [bug.waiting.question])
    commands = next_commands(bug)[1:]  # the first is `show`, which this is
    if bug.landed and not commands:
        commands = [command_line(action, bug.id) for action in ("diff", "commit", "undo")]
    say(("\nnext: ", "dim"), "  |  ".join([*commands, f"mendloop why {bug.id}"]))


def _print_round(attempt: Attempt, blobs: Blobs) -> None:
    title = {"architect": "Design patch", "revert": "Revert"}.get(
        attempt.request.role, f"Round {attempt.request.round}"
    )
    rows = [attempt.why] if attempt.why else []
    if attempt.result and (reply := attempt.result.reply):
        rows.append(f"agent ({reply.status}): {reply.summary}")
        extras = reply.model_dump(mode="json", exclude_defaults=True, exclude=_REPLY_FIELDS_SHOWN_ELSEWHERE)
        rows += [f"{name}: {value}" for name, value in extras.items()]
    rows += [f"protected: {path} ({why})" for path, why in findings(attempt).protected.items()]
    if attempt.result and attempt.result.ignored:
        cause = "only tests may change" if attempt.request.role == "tests" else "git ignores it"
        rows.append(f"left out, as {cause}: {listing(attempt.result.ignored, 10)}")
    if attempt.result and attempt.result.from_tree:
        rows.append(f"written in your own tree, not in the copy: {listing(attempt.result.from_tree.files, 10)}")
    rows += [f"not run, as repair.allow does not admit it: {command}" for command in attempt.skipped]
    blob = patch_blob(attempt)
    if blob and not blobs.path(blob).exists():
        rows.append("its patch is older than retention_days, and has been pruned")
    outcome = f"{attempt.outcome}, " if attempt.outcome not in (None, attempt.stage) else ""
    _section(f"{title}: {outcome}{attempt.stage}", rows or ["mendloop output -f"])
    say_diff(mask(blobs.text(blob)))


def _section(title: str, rows: list[str]) -> None:
    if rows:
        say((f"\n{title}", "bold"))
        say(_indented("\n".join(rows), 2))


def _indented(text: str, width: int) -> str:
    return "\n".join(" " * width + row for row in text.split("\n"))
