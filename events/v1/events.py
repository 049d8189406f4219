"""Every event of format 1."""

from typing import Annotated

from pydantic import Field

from mendloop.events.v1 import decisions, facts

Event = Annotated[
    facts.Configured
    | facts.ReportSeen
    | facts.ReportsGone
    | facts.ReportRead
    | facts.TriageFinished
    | facts.CheckFinished
    | facts.RepairFinished
    | facts.RevertFinished
    | facts.JobFailed
    | facts.ClockTicked
    | facts.HumanActed
    | decisions.ReadRequested
    | decisions.TriageRequested
    | decisions.CheckRequested
    | decisions.RepairRequested
    | decisions.SurveyRequested
    | decisions.RevertRequested
    | decisions.JobDropped
    | decisions.BugOpened
    | decisions.BugExtended
    | decisions.BugEscalated
    | decisions.BugResumed
    | decisions.BugClosed
    | decisions.RoundJudged
    | decisions.PhaseStarted
    | decisions.PhaseCompleted,
    Field(discriminator="type"),
]
