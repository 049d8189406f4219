"""From a decision to the order that a worker needs. Nothing is decided here."""

from typing import Any

from mendloop.daemon.config import Config
from mendloop.daemon.loop import memory
from mendloop.events.v1.bug import Bug, Edit, Hold
from mendloop.events.v1.decisions import Case, CheckRequested, RepairRequested, TriageRequested
from mendloop.events.v1.rules.focus import as_offered
from mendloop.events.v1.state import Job, State
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.jobs.orders import (
    CheckOrder,
    Order,
    ReadOrder,
    RepairOrder,
    RevertOrder,
    SurveyOrder,
    TriageOrder,
)
from mendloop.workers.repair.brief import Brief, PastRound
from mendloop.workers.triage.request import Subject

MAX_HINTS = 20
MAX_PAST_ROUNDS = 5


def order_for(job: Job, state: State, config: Config) -> Order:
    match job.type:
        case "read_requested":
            return ReadOrder(paths=job.paths, baseline=job.baseline)
        case "triage_requested":
            return _triage(job, state, config)
        case "check_requested":
            return _check(job, state, config)
        case "repair_requested":
            return _repair(job, state, config)
        case "survey_requested":
            bug = state.bugs[job.bug]
            return SurveyOrder(role=bug.rounds[-1].request.role, repair=job.repair, **_on_tree(state, config, bug))
        case "revert_requested":
            return RevertOrder(changes=job.changes, **_on_tree(state, config, None))


def _on_tree(state: State, config: Config, judged: Bug | None) -> dict[str, Any]:
    edit = judged.edit if judged else None
    return {
        "scope": config.scope(state.active_phase),
        "written": state.written,
        "first": edit.first if edit else None,
        "own": [file for change in edit.changes if change.named for file in change.files] if edit else (),
        "hints": edit.targets[:MAX_HINTS] if edit else (),
    }


def _quiet_seconds(state: State, config: Config) -> float:
    """Only the daemon waits for the tree. Someone who typed a command is waiting for it instead."""
    return config.repair.quiet_seconds if state.policy.attended and not state.run else 0


def _triage(job: TriageRequested, state: State, config: Config) -> TriageOrder:
    related: list[Bug] = []

    def subject(case: Case) -> Subject:
        bug = state.bugs[case.bug] if case.bug else None
        corrected = state.bugs.get(state.corrected.get(case.fingerprint, ""))
        related.extend(filter(None, (corrected, state.bugs.get(bug.previous or "") if bug else None)))
        last = bug.rounds[-1].judged if bug and bug.rounds and bug.architect_failures else None
        return Subject(
            fingerprint=case.fingerprint,
            tests=tuple(bug.tests[:MAX_HINTS]) if bug else (),
            correction=(bug and bug.correction) or (corrected.correction if corrected else None),
            exhausted=case.exhausted,
            tried=memory.tried(state, bug) if bug and case.exhausted else (),
            refusals=(f"The architect could not apply the design patch. {last.why}",) if last else (),
        )

    subjects = tuple(map(subject, job.cases))
    bugs = tuple(case.bug if case.record else None for case in job.cases)
    return TriageOrder(blob=job.blob, subjects=subjects, bugs=bugs, context=memory.context(state, config, related))


def _check(job: CheckRequested, state: State, config: Config) -> CheckOrder:
    judged = state.bugs[job.bug] if job.bug and job.purpose in ("focused", "verify") else None
    return CheckOrder(
        commands=job.commands,
        timeout_seconds=config.check_timeout_seconds,
        ready=config.ready,
        ready_timeout_seconds=config.ready_timeout_seconds,
        whole=job.purpose != "focused",
        baseline=judged.edit.baseline if judged and judged.edit else {},
        moved_before=state.moved,
        edits=_removable(state),
        quiet_seconds=_quiet_seconds(state, config) if state.moved or not judged else 0,
        **_on_tree(state, config, judged),
    )


def _removable(state: State) -> dict[str, tuple[str, tuple[str, ...]]]:
    """The edit that a person may have taken out by hand. One that another bug's patch merely covers could come back."""
    match state.unaccepted():
        case [Bug(waiting=Hold(), edit=Edit(changes=[_, *_]) as edit) as bug] if state.accepted <= edit.baseline_seq:
            lost_work = (result := bug.rounds[-1].result) and result.vanished
            return {} if lost_work else {bug.id: (edit.first, tuple(edit.files()))}
    return {}


def _repair(job: RepairRequested, state: State, config: Config) -> RepairOrder:
    bug = state.bugs[job.bug]
    agent = AgentSettings.model_validate(config.repair.model_dump(include=set(AgentSettings.model_fields)))
    if job.role == "architect":
        agent = AgentSettings(command=config.architect.command, timeout_seconds=agent.timeout_seconds)
    return RepairOrder(
        role=job.role,
        agent=agent,
        brief=brief_for(bug, state, config),
        from_baseline=not (bug.edit and bug.edit.changes),
        quiet_seconds=_quiet_seconds(state, config),
        **_on_tree(state, config, bug),
    )


def brief_for(bug: Bug, state: State, config: Config) -> Brief:
    checks = state.policy.commands(state.active_phase.id)
    entrypoint = [bug.source] if bug.source in checks else checks[:1]
    commands = tuple(dict.fromkeys(map(as_offered, (*entrypoint, *checks, *(r.command for r in state.policy.reruns)))))
    in_tree = {change.after for change in bug.edit.changes} if bug.edit else set()
    past = [one for one in bug.spent_rounds if one.judged][-MAX_PAST_ROUNDS:]
    others = (other for name in state.live if (other := state.bugs[name]) is not bug and other.blob == bug.blob)
    return Brief(
        bug=bug.id,
        tests=tuple(bug.tests),
        blob=bug.blob,
        assessment=bug.assessment,
        phase=state.active_phase,
        entrypoint=commands[0] if entrypoint else "",
        commands=commands,
        protect=config.repair.protect,
        rounds=tuple(
            PastRound(
                number=one.request.round,
                summary=one.result.reply.summary if one.result.reply else "",
                fate=one.judged.why,
                patch=one.result.patch,
                in_tree=one.result.after in in_tree,
            )
            for one in past
            if one.result and one.judged
        ),
        rerun_blobs=past[-1].red_runs if past and in_tree else (),
        answers=tuple(bug.answers),
        others=tuple(f"{other.tests[0]}: {other.summary}" for other in others),
        design_patched=bug.design_patched,
    )
