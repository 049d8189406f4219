"""One line of plain words for each event."""

from mendloop.daemon.guard.headline import headline
from mendloop.daemon.present.format_1 import as_current
from mendloop.daemon.present.line import Line, Tone
from mendloop.daemon.present.next_steps import restore_command
from mendloop.events.model import decisions, facts
from mendloop.events.model.envelope import Envelope
from mendloop.events.model.judgement import AgentSeen, ChangeJudged
from mendloop.events.phrases import count, listing
from mendloop.workers.system.layout import HOME_NAME

MAX_SUMMARY_CHARACTERS = 300
_CHECKS = {
    "phase": "checking phase {phase}",
    "save": "running the tests that your save affects",
    "baseline": "confirming the failure",
    "rerun": "running the check again",
    "focused": "running the focused commands with the patch",
    "verify": "running the whole check with the patch",
    "new_tests": "running the agent's new tests with the patch",
    "control": "running the check without the patch",
    "confirm": "confirming the fix",
}
_ACTIONS = {
    "fix": "asked for a fix",
    "revert": "asked to take back its cause",
    "intended": "said that the change was meant",
    "explain": "asked for its cause",
    "answer": "answered",
    "correct": "corrected the verdict",
    "accept": "accepted the patch",
    "dismiss": "dismissed it",
    "undo": "asked to undo its patch",
    "commit": "committed its fix",
    "cancel": "cancelled the repair",
    "pause": "paused checks and repairs",
    "resume": "resumed",
    "run": "began a run",
}
_ROUND_TONES: dict[str, Tone] = {"accepted": "good", "refused": "bad", "held": "quiet", "void": "quiet"}
_CLOSINGS = {
    "fixed": "fixed",
    "flaky": "closed as flaky: it passed on a rerun",
    "external": "closed: it no longer fails, and no agent's patch did that",
    "dismissed": "dismissed",
}


def describe(event: Envelope) -> Line:
    current = as_current(event) if event.v == 1 else event
    if isinstance(current, Line):
        return current
    return _request(current) or _decision(current) or _test_results(current) or _tree_writes(current) or _fact(current)


def _fact(event: Envelope) -> Line:
    match event:
        case facts.Configured(policy=policy):
            phases = count(len(policy.plan), "phase")
            return Line("note", "config", f"{phases}, automatic repair {'on' if policy.auto else 'off'}")
        case ChangeJudged() | AgentSeen():
            return _notice(event)
        case facts.LogUpgraded():
            return Line("note", "log", "goes on in format 2, with its state carried over")
        case facts.TreeSeen(tree=tree):
            where = f" on {tree.branch}" if tree.branch else ""
            if tree.operation:
                return Line(
                    "note", "git", f"a {tree.operation} is under way{where}; no agent is called, and nothing lands"
                )
            return Line("quiet", "git", f"your tree is {tree.content[:12] or 'as you left it'}{where}")
        case facts.PassesFound():
            return Line("quiet", "tests", f"passed: {listing(event.tests)}")
        case facts.JobFailed():
            return Line("bad", "job", f"job {event.job} failed: {event.error}")
        case facts.ReportSeen():
            files = event.folder or listing([*event.files])
            return Line("quiet", "report", f"saw more of {files}" if event.late else f"saw {files}")
        case facts.ReportsGone():
            return Line("quiet", "report", f"forgot {count(len(event.paths), 'deleted file')}")
        case facts.HumanActed(refused=refused) if refused:
            return Line("quiet", event.bug or "you", f"{event.action} was refused: {refused}")
        case facts.HumanActed(action="run", policy=policy) if policy:
            return Line("note", "run", f"mode {policy.mode} {event.text}".strip())
        case facts.HumanActed(action="end_run"):
            return Line("quiet", "run", "ended")
        case facts.HumanActed(action="dismiss", bug=None):
            return Line("note", "all", "you put today's failures aside as known")
        case facts.HumanActed():
            text = f"you {_ACTIONS[event.action]}"
            if detail := event.correction.category if event.correction else event.text:
                text += f": {detail}"
            return Line("note", event.bug or "all", text)
    return Line("quiet", "clock", "a deadline came due")


def _notice(event: ChangeJudged | AgentSeen) -> Line:
    if isinstance(event, ChangeJudged):
        return Line("good" if event.judgement.ok else "bad", "gate", headline(event.judgement))
    match event.moment:
        case "gave_up" | "not_judged":
            return Line("ask", "hook", event.why)
        case "blocked":
            return Line("note", "hook", f"{event.agent} is sent back to its work")
        case "started":
            return Line("quiet", "hook", f"{event.agent} has begun a conversation")
        case "prompted":
            return Line("quiet", "hook", f"{event.agent} is at work")
    return Line("quiet", "hook", f"{event.agent} has stopped")


def _test_results(event: Envelope) -> Line | None:
    match event:
        case facts.ReportRead(refused=refused) if refused:
            causes = [cause if cause.startswith(path) else f"{path}: {cause}" for path, cause in refused.items()]
            return Line("bad", "report", f"refused {listing(causes)}" + (f"; {_run(event.run)}" if event.run else ""))
        case facts.ReportRead(run=run):
            if not run:
                return Line("quiet", "report", "not a test report")
            return Line(_tone_of_report(run), "report", f"{run.source}: {_run(run)}")
        case facts.TriageFinished():
            return _verdicts(event)
        case facts.SearchFinished(causes=causes):
            runs = count(sum(len(cause.runs) for cause in causes), "run")
            return Line("quiet", "cause", f"the search has ended after {runs} ({event.seconds:.1f} s)")
        case facts.CheckFinished(dropped=True):
            return Line("quiet", "check", "dropped")
        case facts.CheckFinished(setup_error=error) | facts.RepairFinished(setup_error=error) if error:
            return Line("bad", "copy", error)
        case facts.CheckFinished(unparsed=files) if files:
            return Line("note", "save", f"{listing(files)} does not parse yet")
        case facts.CheckFinished(proof=proof) if proof and not proof.works:
            return Line("note", "copy", f"checks run live, in your tree, because {proof.why}")
        case facts.CheckFinished(runs=()):
            return Line("quiet", "check", "no test is affected")
        case facts.CheckFinished(runs=runs):
            again = f"{count(event.reused.tests, 'test')} run again, the rest as before; " if event.reused else ""
            took = f"({again}{event.seconds:.1f} s)"
            if event.moved:
                took += f", but {listing(event.moved)} changed meanwhile"
            if red := [_run(run) for run in runs if run.red]:
                return Line("bad", "check", f"red: {'; '.join(red)} {took}")
            total = sum(run.total for run in runs)
            size = count(total, "test") if total else count(len(runs), "command")
            return Line("note" if event.moved else "good", "check", f"green, {size} {took}")
    return None


def _tone_of_report(run: facts.Observation) -> Tone:
    if run.source.startswith(f"{HOME_NAME}/"):  # it is a crash, which the server has printed already
        return "quiet"
    if run.red:
        return "bad"
    return "good" if run.total else "note"


def _verdicts(event: facts.TriageFinished) -> Line:
    texts = {}
    for bug, assessment in event.assessments.items():
        verdict = assessment.verdict
        texts[bug] = f"{verdict.category} ({verdict.confidence:.2f}): {verdict.root_cause}"
    if not texts:
        return Line("quiet", "triage", f"nothing new; wrote {event.triage_ref}")
    if len(texts) == 1:
        return Line("note", *texts.popitem())
    return Line("note", "triage", "\n".join(f"{bug}: {text}" for bug, text in texts.items()))


def _tree_writes(event: Envelope) -> Line | None:
    match event:
        case facts.RepairFinished(called=False):
            return Line("quiet", "agent", "not called")
        case facts.RepairFinished(request="", seconds=0):  # a `revert`, for which no agent is called
            return Line(
                "quiet", "cause", event.problem or f"the patch that takes it back is in {listing(event.changed)}"
            )
        case facts.RepairFinished():
            return Line("note", "tree" if event.from_tree else "agent", _round(event))
        case facts.LandFinished(change=change) if change:
            return Line("quiet", "tree", f"wrote {listing(change.files)}")
        case facts.LandFinished():
            return Line("quiet", "tree", "nothing was written")
        case facts.RevertFinished(conflicts=conflicts) if conflicts:
            return Line("bad", "tree", f"nothing was changed, because later edits overlap in {listing(conflicts)}")
        case facts.RevertFinished(files=files) if files:
            way_back = restore_command(event.safety, files)
            return Line("note", "tree", f"took back the change to {listing(files)}; to reverse that: {way_back}")
        case facts.RevertFinished():
            return Line("note", "tree", "nothing of it is in your tree")
    return None


def _round(event: facts.RepairFinished) -> str:
    summary = f"{event.reply.status}: {event.reply.summary}"[:MAX_SUMMARY_CHARACTERS] if event.reply else event.problem
    text = f"{summary} [{listing(event.changed) or 'no change'}] ({event.seconds:.1f} s)"
    if event.from_tree:
        files = listing(event.from_tree.files)
        text += f"\nThe agent worked in your own tree, not in the copy, so the files it names are its patch: {files}."
    if event.from_tree and (change := event.taken_back):
        text += f"\nThey are out until it is proven; to reverse that: {restore_command(change.before, change.files)}"
    return text


def _request(event: Envelope) -> Line | None:
    match event:
        case decisions.ReadRequested():
            return Line("quiet", "report", f"reading {listing(event.paths)}")
        case decisions.TriageRequested():
            bugs = [case.bug for case in event.cases if case.bug]
            return Line("quiet", "triage", f"triaging {listing(bugs) or 'the run'}")
        case decisions.CheckRequested():
            skipped = f"; skipped, as not allowed: {listing(event.skipped)}" if event.skipped else ""
            place = " in your tree" if event.workspace is None else " in a copy"
            tone: Tone = "quiet" if event.saved_since and not event.bug else "work"
            return Line(tone, event.bug or "check", _CHECKS[event.purpose].format(phase=event.phase) + place + skipped)
        case decisions.SearchRequested():
            return Line("quiet", "cause", f"searching for what broke {listing(event.bugs)}")
        case decisions.RepairRequested(role="revert"):
            return Line("work", event.bug, "taking back its cause, in a copy first")
        case decisions.RepairRequested():
            step = "calling the architect" if event.role == "architect" else f"round {event.round}: calling the agent"
            forwarded = ", with its saves forwarded to your tree" if event.holds_tree else ""
            return Line("work", event.bug, f"{step} in a copy{forwarded}")
        case decisions.LandRequested(rule="try_in_tree"):
            return Line("work", event.bug, f"trying the patch in your tree: {listing(event.patch.files)}")
        case decisions.LandRequested():
            return Line("quiet", event.bug, f"merging the patch into {listing(event.patch.files)}")
        case decisions.RevertRequested(interrupted=""):
            return Line("work", event.bug, "taking the patch out of your tree")
        case decisions.RevertRequested():
            return Line("work", event.bug, "taking back whatever the interrupted job wrote in your tree")
        case decisions.JobDropped():
            unless = "" if event.even_if_started else ", unless it has started"
            return Line("quiet", "job", f"dropping job {event.job}{unless}")
    return None


def _decision(event: Envelope) -> Line | None:
    match event:
        case decisions.CheckScheduled():
            return Line("quiet", "check", "is due")
        case decisions.WorkspaceDistrusted():
            cause = f"{listing(event.tests)} failed in your tree and not in a copy"
            return Line("note", "copy", f"phases are checked in your tree from now on, because {cause}")
        case decisions.BugOpened(split_from=str(other)):
            return Line("note", event.bug, f"takes {listing(event.tests)} from {other}, as the cause is another")
        case decisions.CauseFound(cause=cause):
            runs = f" ({count(len(cause.runs), 'run')})" if cause.runs else ""
            is_news = cause.kind in ("change", "no_change") or (cause.kind == "unknown" and cause.hunks)
            return Line("note" if is_news else "quiet", event.bug, cause.why + runs)
        case decisions.BugClosed(same_as=str(leader)):
            return Line("quiet", event.bug, f"has the same cause as {leader}, and follows it")
        case decisions.BugOpened(failure=failure) if failure.from_log:
            return Line("bad", event.bug, f"opened for a crash: {event.summary}")
        case decisions.BugOpened():
            return Line("bad", event.bug, f"opened for {event.tests[0]}: {event.summary}")
        case decisions.BugMoved():
            return Line("note", event.bug, f"fails on {event.branch} too, and goes on there")
        case decisions.VerdictCorrected():
            return Line("quiet", event.bug, f"is now {event.assessment.verdict.category}")
        case decisions.BugEscalated(reason="other_branch"):
            return Line("quiet", event.bug, event.question)
        case decisions.BugEscalated(reason="in_progress"):
            return Line("note", event.bug, f"waits: {event.question}")
        case decisions.AttemptMoved(rule="patch_landed"):
            return Line("good", event.bug, f"{event.why} To take it back: mendloop undo {event.bug}")
        case decisions.AttemptMoved():
            is_routine = event.wait or event.rule in ("begin_checks", "accept_patch", "undo_patch", "keep_unproven_out")
            return Line("quiet" if is_routine else "note", event.bug, event.why)
        case decisions.BugExtended():
            return Line("note", event.bug, "more tests fail in the same way")
        case decisions.BugEscalated():
            return Line("ask", event.bug, f"needs you ({event.reason}): {event.question}")
        case decisions.BugResumed():
            return Line("note", event.bug, "is live again" if event.rule == "reopen_bug" else "goes on")
        case decisions.BugClosed():
            by = f" by the patch for {event.fixed_by}" if event.fixed_by else ""
            return Line("note" if event.reason == "dismissed" else "good", event.bug, _CLOSINGS[event.reason] + by)
        case decisions.RoundJudged():
            name = f"round {event.round}" if event.round else "the patch is"
            return Line(_ROUND_TONES[event.outcome], event.bug, f"{name} {event.outcome}: {event.why}")
        case decisions.PhaseStarted():
            return Line("quiet" if event.phase == "main" else "note", event.phase, "phase started")
        case decisions.PhaseCompleted():
            return Line("good", event.phase, "phase completed")
    return None


def _run(run: facts.Observation) -> str:
    if not run.red:
        return f"green, {count(run.total, 'test')}" if run.total else "no tests in it, which proves nothing"
    if run.total and run.groups and run.groups[0].kind == "test":
        return f"{run.failed:,} of {count(run.total, 'test')} failed"
    return run.groups[0].summary if run.groups else "failed"
