"""`status` and `show`, for a terminal."""

from rich.console import Console

from mendloop.daemon.present.narrator import next_commands
from mendloop.daemon.present.terminal import out, say, shorten
from mendloop.daemon.present.wording import restore_command
from mendloop.events.v1 import status
from mendloop.events.v1.bug import Bug, Round
from mendloop.events.v1.rules import limits
from mendloop.events.v1.rules.limits import count, listing
from mendloop.events.v1.state import State
from mendloop.workers.system.blobs import Blobs

MAX_LIVE = 30
MAX_CLOSED = 5
MAX_TESTS = 10
SUMMARY_CHARACTERS = 110
_STYLES = {"completed": "green", "closed": "green", "blocked": "yellow", "waiting": "yellow", "pending": "dim"}
_PHASE_MARKS = {"completed": "✓", "blocked": "?", "active": "▸", "pending": "·"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_REPLY_FIELDS_SHOWN_ELSEWHERE = {"status", "summary", "changed_files", "protocol_version"}


def print_status(state: State, *, daemon: bool | None = None, every: bool = False, console: Console = out) -> None:
    overall = status.overall(state)
    notes = [count(len(state.jobs), "job") + " pending"] * bool(state.jobs) + ["paused"] * bool(state.paused)
    notes += [] if daemon is None else ["mendloop is running" if daemon else "mendloop is not running"]
    say((overall, f"bold {_STYLES.get(overall, 'cyan')}"), (f"  {', '.join(notes)}".rstrip(), "dim"), console=console)
    width = max(len(phase.id) for phase in state.policy.plan)
    for phase in state.policy.phases:
        where = status.phase_state(state, phase.id)
        say(
            (f"  {_PHASE_MARKS[where]} {phase.id:<{width}}  {phase.title}", _STYLES.get(where, "cyan")), console=console
        )
    closed = [bug for bug in state.bugs.values() if bug.closed and (every or not bug.fixed_by)]
    live = [state.bugs[name] for name in state.live]
    shown = [*closed, *live] if every else [*closed[-MAX_CLOSED:], *live[:MAX_LIVE]]
    for bug in shown:
        say("  ", *_headline(bug), shorten(bug.summary, SUMMARY_CHARACTERS), console=console)
        if bug.waiting:
            say(_indented(bug.waiting.question, 8), console=console)
    if hidden := len(state.bugs) - len(shown):
        say((f"  and {hidden:,} more: mendloop status --all", "dim"), console=console)
    if limits.troubled(state):
        say((f"  {limits.trouble(state)}", "yellow"), console=console)
    say(("next: ", "dim"), next_step(state, daemon), console=console)


def next_step(state: State, daemon: bool | None) -> str:
    if state.paused:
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
    reason = bug.closed or (bug.waiting.reason if bug.waiting else "")
    where = f"{bug.state}{': ' * bool(reason)}{reason}"
    return (f"{bug.id:<5} ", "bold"), (f"{where:<24} ", _STYLES.get(bug.state, "cyan"))


def print_bug(bug: Bug, blobs: Blobs) -> None:
    say(*_headline(bug), bug.summary)
    _section(f"Tests ({len(bug.tests):,})", [*bug.tests[:MAX_TESTS], *["…"] * (len(bug.tests) > MAX_TESTS)])
    for assessment in filter(None, (bug.assessment, bug.exhaustion)):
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
    for one in bug.rounds:
        _print_round(one, blobs)
    _section("Answers", [answer for _, answer in bug.answers])
    for revert in bug.reverts:
        if revert.files and not revert.conflicts and blobs.path(revert.patch).is_file():
            rows = [f"patch: {blobs.path(revert.patch)}", f"to reverse that: {restore_command(revert)}"]
            _section(f"Rewritten by mendloop: {listing(revert.files)}", rows)
    if bug.waiting:
        _section("Question", [bug.waiting.question])
    commands = next_commands(bug)[1:] or [f"mendloop undo {bug.id}"] * bool(bug.landed)
    say(("\nnext: ", "dim"), "  |  ".join([*commands, f"mendloop why {bug.id}"]))


def _print_round(one: Round, blobs: Blobs) -> None:
    from mendloop.workers.system.masking import mask

    title = "Design patch" if one.request.role == "architect" else f"Round {one.request.round}"
    rows = [one.judged.why] if one.judged else []
    if one.result and (reply := one.result.reply):
        rows.append(f"agent ({reply.status}): {reply.summary}")
        extras = reply.model_dump(mode="json", exclude_defaults=True, exclude=_REPLY_FIELDS_SHOWN_ELSEWHERE)
        rows += [f"{name}: {value}" for name, value in extras.items()]
    rows += [
        f"protected: {path} ({why})" for path, why in (one.result.findings.protected if one.result else {}).items()
    ]
    if one.result and (unnamed := [path for path in one.result.changed if path not in one.result.named]):
        rows.append(f"changed, but not named by the agent: {listing(unnamed, 10)}")
    rows += [f"not run, as repair.allow does not admit it: {command}" for command in one.skipped]
    if one.result and one.result.patch and not blobs.path(one.result.patch).exists():
        rows.append("its patch is older than retention_days, and has been pruned")
    _section(f"{title}: {one.judged.outcome if one.judged else 'under way'}", rows or ["mendloop output -f"])
    for row in mask(blobs.text(one.result.patch)).split("\n")[:-1] if one.result else ():
        say((f"    {row.removesuffix(chr(13))}", _DIFF_STYLES.get(row[:1], "dim")))


def _section(title: str, rows: list[str]) -> None:
    if rows:
        say((f"\n{title}", "bold"))
        say(_indented("\n".join(rows), 2))


def _indented(text: str, width: int) -> str:
    return "\n".join(" " * width + row for row in text.split("\n"))
