"""From a decision to the order that a worker needs. Nothing is decided here."""

from collections.abc import Iterator
from typing import Any

from mendloop.daemon.config import Config
from mendloop.daemon.loop import triage_context
from mendloop.events.model.attempt import Attempt
from mendloop.events.model.bug import Bug
from mendloop.events.model.decisions import Case, CheckRequested, RepairRequested, SearchRequested, TriageRequested
from mendloop.events.model.facts import Reuse
from mendloop.events.model.state import Job, LeasedJob, State
from mendloop.events.rules import limits
from mendloop.events.rules.focus import as_offered
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.cause.taking_back import Intention
from mendloop.workers.jobs.orders import (
    CheckOrder,
    Crash,
    Earlier,
    LandOrder,
    Order,
    ReadOrder,
    RepairOrder,
    RevertOrder,
    Saved,
    SearchOrder,
    Sought,
    TriageOrder,
)
from mendloop.workers.repair.brief import Brief, PastRound
from mendloop.workers.triage.request import Subject

MAX_HINTS = 20  # of a bug's tests, in the order for a triage or a repair
MAX_PAST_ROUNDS = 5  # in the agent's prompt
MIN_CONFIRMATIONS = 2  # how often a search runs the tests again on each side of a cause


def order_for(job: Job, state: State, config: Config) -> Order:
    match job.type:
        case "read_requested":
            return ReadOrder(paths=job.paths, design=config.design)
        case "triage_requested":
            return _triage(job, state, config)
        case "check_requested":
            return _check(job, state, config)
        case "search_requested":
            return _search(job, state, config)
        case "repair_requested":
            return _repair(job, state, config)
        case "land_requested":
            quiet_seconds = 0 if job.write == "never" else _quiet_seconds(state, config)
            return LandOrder(
                patch=job.patch, write=job.write, quiet_seconds=quiet_seconds, **_leased(job, state, config)
            )
        case "revert_requested":
            return RevertOrder(changes=job.changes, interrupted=job.interrupted, **_leased(job, state, config))


def _leased(job: LeasedJob, state: State, config: Config) -> dict[str, Any]:
    return {
        "scope": config.scope(state.active_phase),
        "holds_tree": job.holds_tree,
        "branch": state.bugs[job.bug].branch if job.bug else state.tree.branch,
        "written": state.written,
    }


def _quiet_seconds(state: State, config: Config) -> float:
    """Only the daemon waits for the tree to be left alone. Someone who typed a command wants it done now."""
    return config.repair.quiet_seconds if state.policy.attended and not state.run else 0


def _triage(job: TriageRequested, state: State, config: Config) -> TriageOrder:
    related = [bug for case in job.cases for bug in _related_bugs(case, state)]
    first = state.bugs.get(job.cases[0].bug or "")
    is_explained = first and job.cases[0].fingerprint in first.search.fingerprints
    return TriageOrder(
        blob=job.blob,
        subjects=tuple(_subject(case, state) for case in job.cases),
        bugs=tuple(case.bug if case.record else None for case in job.cases),
        context=triage_context.context(state, config, related),
        cause=first.search.cause if first and is_explained else None,
    )


def _corrected_bug(case: Case, state: State) -> Bug | None:
    """The latest bug with this fingerprint whose verdict a person corrected."""
    return state.bugs.get(state.corrected.get(case.fingerprint, ""))


def _related_bugs(case: Case, state: State) -> Iterator[Bug]:
    if corrected := _corrected_bug(case, state):
        yield corrected
    if case.bug and (previous := state.bugs[case.bug].recurrence.previous):
        yield state.bugs[previous]


def _subject(case: Case, state: State) -> Subject:
    corrected = _corrected_bug(case, state)
    correction = corrected.diagnosis.correction if corrected else None
    if not case.bug:
        return Subject(fingerprint=case.fingerprint, tests=(), correction=correction, exhausted=case.exhausted)
    bug = state.bugs[case.bug]
    failures = limits.architect_failures(bug)
    judged = failures[-1].judged if failures else None
    return Subject(
        fingerprint=case.fingerprint,
        tests=tuple(bug.tests[:MAX_HINTS]),
        is_whole=bool(bug.search.cause and len(bug.tests) <= MAX_HINTS),
        correction=bug.diagnosis.correction or correction,
        exhausted=case.exhausted,
        tried=triage_context.tried(state, bug) if case.exhausted else (),
        refusals=(f"The architect could not apply the design patch. {judged.why}",) if judged else (),
    )


def _check(job: CheckRequested, state: State, config: Config) -> CheckOrder:
    attempt = state.bugs[job.bug].attempt(job.attempt) if job.bug and job.attempt else None
    proof = state.proof if state.proof and state.proof.works and state.proof.commands == job.commands else None
    # The dev server needs a moment to pick up what has just been written, or taken back.
    follows_a_write = attempt and attempt.live and job.workspace is None
    waits_for_quiet = job.snapshot is None and (not attempt or state.trouble.count)
    return CheckOrder(
        commands=job.commands,
        timeout_seconds=config.check_timeout_seconds,
        ready=config.ready,
        ready_timeout_seconds=config.ready_timeout_seconds,
        settings=config.workspace,
        workspace=job.workspace,
        snapshot=job.snapshot,
        proven_in=proof.environment if proof else None,
        reload_seconds=config.workspace.reload_seconds if follows_a_write else 0,
        quiet_seconds=_quiet_seconds(state, config) if waits_for_quiet else 0,
        targets=attempt.request.targets if attempt else (),
        saved=_saved(job, state),
        crash=_crash(job, state.bugs[attempt.request.bug], attempt) if attempt else None,
        earlier=_earlier(job, state, attempt),
        **(_of_patch(job, attempt) if attempt and job.purpose != "control" else {}),
        **_leased(job, state, config),
    )


def _saved(job: CheckRequested, state: State) -> Saved | None:
    if not job.saved_since:
        return None
    failing = (*(test for bug in state.live_here() for test in bug.tests), *state.muted)
    return Saved(since=job.saved_since, only_affected=job.purpose == "save", known_failures=failing)


def _crash(job: CheckRequested, bug: Bug, attempt: Attempt) -> Crash | None:
    is_wanted = job.purpose == "new_tests" and bug.failure.from_log and not attempt.request.targets
    return Crash(blob=bug.failure.blob, fix=attempt.patch) if is_wanted and attempt.patch else None


def _earlier(job: CheckRequested, state: State, attempt: Attempt | None) -> Earlier | None:
    if not (check := next((check for check in state.checks.values() if check.result.seq == job.may_reuse), None)):
        return None
    result, live = check.result, (test for bug in state.live_here() for test in bug.tests)
    return Earlier(
        reuse=Reuse(check=result.seq, ran_at=check.ran_at),
        snapshot=result.tree,
        environment=result.environment,
        runs=check.as_baseline().runs,
        tests=(*(attempt.reproduces if attempt else ()), *live, *state.muted),
    )


def _of_patch(job: CheckRequested, attempt: Attempt) -> dict[str, Any]:
    """The order's fields for a check of a patch. Once the patch is verified, that check is the later ones' baseline."""
    verified = [check for check in attempt.checked("verify") if check.result.runs]
    baseline = verified[-1].as_baseline() if verified and job.purpose in ("new_tests", "confirm") else attempt.baseline
    patch = attempt.patch
    is_trusted = attempt.accepted_by or attempt.request.role == "tests"
    is_tried = any(check.request.commands == job.commands and not check.result.moved for check in verified)
    return {
        "keeps_reports": False,
        "whole": job.purpose != "focused",
        "baseline": baseline.runs if baseline else {},
        "base": patch.base if patch and job.purpose in ("focused", "verify") else None,
        "patched": patch.files if patch and job.purpose in ("focused", "verify") else (),
        "suspect": patch if job.purpose == "verify" and not (is_tried or is_trusted) else None,
        "install": patch.files if patch and patch.changes_dependencies else (),
        "landed_as": attempt.in_tree[-1].after if attempt.in_tree else None,
    }


def _search(job: SearchRequested, state: State, config: Config) -> SearchOrder:
    def sought(bug: Bug) -> Sought:
        return Sought(
            tests=tuple(bug.tests),
            kind=bug.kind,
            blob=bug.failure.blob,
            suspect_files=bug.verdict.suspect_files if bug.verdict else (),
            confirmations=max(MIN_CONFIRMATIONS, limits.passes_needed(state, bug)),
        )

    runs = sorted([*state.green_runs, *state.red_runs], key=lambda seen: -seen.seq)
    bugs = [state.bugs[name] for name in job.bugs]
    sources, commands = {bug.failure.source for bug in bugs}, state.check_commands
    if sources.issubset(commands):  # every failure came from a check, so the other commands need not run
        commands = tuple(command for command in commands if command in sources)
    return SearchOrder(
        bugs=tuple(map(sought, bugs)),
        commands=commands,
        timeout_seconds=config.check_timeout_seconds,
        ready=config.ready,
        ready_timeout_seconds=config.ready_timeout_seconds,
        settings=config.workspace,
        workspace=job.workspace or 0,
        budget=config.search,
        seen=tuple(seen for seen in runs if seen.branch == state.tree.branch),
        proven=bool(state.proof and state.proof.works),
        **_leased(job, state, config),
    )


def _intentions(state: State, branch: str) -> Iterator[Intention]:
    for name in state.intended:
        bug = state.bugs[name]
        cause = bug.search.cause
        if bug.is_intended and bug.branch == branch and cause and cause.kind == "change":
            yield Intention(bug=bug.id, before=cause.without, after=cause.snapshot)


def _repair(job: RepairRequested, state: State, config: Config) -> RepairOrder:
    agent = AgentSettings.model_validate(config.repair.model_dump(include=set(AgentSettings.model_fields)))
    if job.role == "architect":
        agent = AgentSettings(command=config.architect.command, timeout_seconds=agent.timeout_seconds)
    return RepairOrder(
        role=job.role,
        agent=agent,
        brief=brief_for(state.bugs[job.bug], state, config, builds_on=job.start != job.base),
        settings=config.workspace,
        timeout_seconds=config.check_timeout_seconds,
        workspace=job.workspace or 0,
        base=job.base,
        start=job.start,
        targets=job.targets[:MAX_HINTS],
        intentions=tuple(_intentions(state, state.bugs[job.bug].branch)),
        **_leased(job, state, config),
    )


def brief_for(bug: Bug, state: State, config: Config, *, builds_on: bool = False) -> Brief:
    """With `builds_on`, the agent's copy has the edits of the rounds before."""
    checks, failure = state.check_commands, bug.failure
    entrypoint = [failure.source] if failure.source in checks else checks[:1]
    reruns = (rerun.command for rerun in state.policy.reruns)
    commands = tuple(dict.fromkeys(map(as_offered, (*entrypoint, *checks, *reruns))))
    past = [attempt for attempt in bug.rounds if attempt.judged][-MAX_PAST_ROUNDS:]
    others = (other for other in state.live_here() if other is not bug and other.failure.blob == failure.blob)
    return Brief(
        bug=bug.id,
        tests=tuple(bug.tests),
        blob=failure.blob,
        assessment=bug.diagnosis.assessment,
        phase=state.active_phase,
        entrypoint=commands[0] if entrypoint else "",
        commands=commands,
        protect=config.repair.protect,
        rounds=tuple(_past_rounds(past, builds_on=builds_on)),
        rerun_blobs=_red_runs_with_patch(past[-1]) if past and builds_on else (),
        answers=tuple((answer.answered.question if answer.answered else "", answer.text) for answer in bug.answers),
        others=tuple(f"{other.tests[0]}: {other.summary}" for other in others),
        cause=bug.search.cause,
        intended=bug.is_intended,
        is_crash=failure.from_log and not bug.evidence.failed_on,
        design_patched=limits.design_is_patched(bug),
    )


def _past_rounds(attempts: list[Attempt], *, builds_on: bool) -> Iterator[PastRound]:
    # The rounds that are in the copy go back to the last one that started from a base.
    first_kept = max((attempt.id for attempt in attempts if attempt.request.start == attempt.request.base), default=0)
    for attempt in attempts:
        if result := attempt.result:
            yield PastRound(
                number=attempt.request.round,
                summary=result.reply.summary if result.reply else "",
                fate=attempt.why,
                patch=result.patch,
                kept=builds_on and attempt.id >= first_kept,
            )


def _red_runs_with_patch(attempt: Attempt) -> tuple[str, ...]:
    """The blobs of the failing runs in the last check of its patch."""
    for check in reversed(attempt.checks):
        if check.request.purpose != "control":
            return tuple(run.blob for run in check.result.runs if run.red)
    return ()
