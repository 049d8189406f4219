"""One line of plain words for each event, and the commands that a person can type next."""

import shlex
from typing import Literal, NamedTuple

from mendloop.events.model.envelope import Envelope
from mendloop.events.v1 import decisions, facts
from mendloop.events.v1.decisions import WaitReason
from mendloop.events.v1.rules.limits import count, listing

Tone = Literal["good", "bad", "ask", "work", "note", "quiet"]


class Line(NamedTuple):
    tone: Tone  # "quiet" lines are left out of the running commentary
    subject: str  # a bug, a phase or a word
    text: str


_CHECKS = {
    "phase": "checking phase {phase}",
    "baseline": "confirming the failure on the untouched tree",
    "rerun": "rerunning, as the environment failed",
    "focused": "rerunning the focused commands",
    "verify": "rerunning the whole check",
}
_REVERTS = {
    "set_aside": "setting aside the protected change to",
    "put_back": "putting back the change to",
    "give_up": "taking back the agent's edits to",
    "undo": "undoing the edits to",
}
_ACTIONS = {
    "fix": "asked for a fix",
    "answer": "answered",
    "correct": "corrected the verdict",
    "accept": "accepted the patch",
    "dismiss": "dismissed it",
    "undo": "asked to undo its edits",
    "cancel": "cancelled the repair",
    "pause": "paused checks and repairs",
    "resume": "resumed",
    "run": "began a run",
}
_CLOSINGS = {
    "fixed": "fixed",
    "flaky": "closed as flaky: it passed on a rerun",
    "external": "closed: it no longer fails, and no agent's patch did that",
    "dismissed": "dismissed",
}


def describe(event: Envelope) -> Line:
    return _decision(event) or _outcome(event) or _fact(event)


def _fact(event: Envelope) -> Line:
    match event:
        case facts.Configured(policy=policy):
            phases = count(len(policy.plan), "phase")
            return Line("note", "config", f"{phases}, automatic repair {'on' if policy.auto else 'off'}")
        case facts.ReportSeen():
            return Line("quiet", "report", f"saw {'more of ' * event.late}{event.folder or listing([*event.files])}")
        case facts.ReportsGone():
            return Line("quiet", "report", f"forgot {count(len(event.paths), 'deleted file')}")
        case facts.HumanActed(refused=refused) if refused:
            return Line("quiet", event.bug or "you", f"{event.action} was refused: {refused}")
        case facts.HumanActed(action="run", policy=policy) if policy:
            return Line("note", "run", f"mode {policy.mode} {event.text}".strip())
        case facts.HumanActed(action="end_run"):
            return Line("quiet", "run", "ended")
        case facts.HumanActed():
            said = event.correction.category if event.correction else event.text
            return Line("note", event.bug or "all", f"you {_ACTIONS[event.action]}{': ' * bool(said)}{said}")
    return Line("quiet", "clock", "a deadline came due")


def _outcome(event: Envelope) -> Line | None:
    match event:
        case facts.ReportRead(refused=refused) if refused:
            causes = [cause if cause.startswith(path) else f"{path}: {cause}" for path, cause in refused.items()]
            return Line("bad", "report", f"refused {listing(causes)}" + (f"; {_run(event.run)}" if event.run else ""))
        case facts.ReportRead(run=run):
            if not run:
                return Line("quiet", "report", "not a test report")
            return Line("bad" if run.red else "good" if run.total else "note", "report", f"{run.source}: {_run(run)}")
        case facts.TriageFinished(assessments=assessments):
            lines = [
                f"{f'{bug}: ' * (len(assessments) > 1)}{v.category} ({v.confidence:.2f}): {v.root_cause}"
                for bug, v in ((bug, assessment.verdict) for bug, assessment in assessments.items())
            ]
            if not lines:
                return Line("quiet", "triage", f"nothing new; wrote {event.triage_ref}")
            return Line("note", next(iter(assessments)) if len(lines) == 1 else "triage", "\n".join(lines))
        case facts.CheckFinished(dropped=True):
            return Line("quiet", "check", "dropped")
        case facts.CheckFinished(moved=moved) if moved:
            return Line("note", "check", f"void, because {listing(moved)} changed meanwhile")
        case facts.CheckFinished(runs=runs):
            if red := [_run(run) for run in runs if run.red]:
                return Line("bad", "check", f"red: {'; '.join(red)} ({event.seconds:.1f} s)")
            total = sum(run.total for run in runs)
            size = count(total, "test") if total else count(len(runs), "command")
            return Line("good" if runs else "quiet", "check", f"green, {size} ({event.seconds:.1f} s)")
        case facts.RepairFinished(called=False):
            return Line("note", "agent", "not called: the job was dropped, or the tree has changed since the baseline")
        case facts.RepairFinished(reply=reply):
            said = f"{reply.status}: {reply.summary}" if reply else event.problem
            return Line("note", "agent", f"{said} [{listing(event.changed) or 'no change'}] ({event.seconds:.1f} s)")
        case facts.RevertFinished(conflicts=conflicts) if conflicts:
            return Line("bad", "tree", f"nothing was changed, because later edits overlap in {listing(conflicts)}")
        case facts.RevertFinished(files=files):
            way_back = f"; to reverse that: {restore_command(event)}" if files else ""
            return Line("note", "tree", f"rewrote {count(len(files), 'file')}{way_back}")
        case facts.JobFailed():
            return Line("bad", "job", f"job {event.job} failed: {event.error}")
    return None


def _decision(event: Envelope) -> Line | None:
    match event:
        case decisions.ReadRequested():
            return Line("quiet", "report", f"reading {listing(event.paths)}")
        case decisions.TriageRequested():
            return Line("quiet", "triage", f"triaging {listing([c.bug for c in event.cases if c.bug]) or 'the run'}")
        case decisions.CheckRequested():
            skipped = f"; skipped, as not allowed: {listing(event.skipped)}" if event.skipped else ""
            return Line("work", event.bug or "check", _CHECKS[event.purpose].format(phase=event.phase) + skipped)
        case decisions.RepairRequested():
            step = "calling the architect" if event.role == "architect" else f"round {event.round}: calling the agent"
            return Line("work", event.bug, step)
        case decisions.SurveyRequested():
            return Line("work", event.bug, "looking at what the interrupted repair left")
        case decisions.RevertRequested():
            files = sorted({file for change in event.changes for file in change.files})
            return Line("work", event.bug, f"{_REVERTS[event.purpose]} {listing(files) or 'no file'}")
        case decisions.JobDropped():
            unless = "" if event.even_if_started else ", unless it has started"
            return Line("note", "job", f"dropping job {event.job}{unless}")
        case decisions.BugOpened():
            return Line("bad", event.bug, f"opened for {event.first_test}: {event.summary}")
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
            tone: Tone = "good" if event.outcome == "accepted" else "bad" if event.outcome == "refused" else "quiet"
            name = f"round {event.round}" if event.round else "the design patch"
            return Line(tone, event.bug, f"{name} {event.outcome}: {event.why}")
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


def restore_command(revert: facts.RevertFinished) -> str:
    return shlex.join(["mendloop", "restore", revert.safety[:12], *revert.files])


def choices(reason: WaitReason, *, has_patch: bool) -> tuple[str, ...]:
    """The commands that settle a waiting bug, likeliest first."""
    if has_patch and reason not in ("budget", "agent_unavailable"):
        return ("accept", "dismiss", "fix") if reason == "protected_change" else ("accept", "undo", "fix")
    if reason in ("ambiguous", "low_confidence", "rounds_spent", "recurring", "agent_blocked"):
        return "answer", "fix", "dismiss"
    return ("fix", "correct", "dismiss") if reason == "environment" else ("fix", "dismiss")


def command_line(action: str, bug: str) -> str:
    return f"mendloop {action} {bug}" + {"answer": ' "..."', "correct": " --category impl_bug"}.get(action, "")
