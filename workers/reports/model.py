"""The one failure model that every report is read into."""

from typing import Literal

from pydantic import Field, JsonValue

from mendloop.events.base import Frozen, InputError

Kind = Literal["test", "collection", "command"]
NOT_READY = "not ready"
"""The format of a check's run that never began, because the `ready` command failed."""


class ReportError(InputError):
    """The file is refused. The message names the cause."""


class IncompleteError(ReportError):
    """The file is empty or cut off, so its writer may not have finished."""


class EmptyError(IncompleteError):
    """The file is empty, as when a runner has just opened it."""


class NotAReportError(ReportError):
    """The file is something else, such as a screenshot. A watched folder passes over these in silence."""


class Frame(Frozen):
    file: str = Field(description="Project-relative when in_project, else as the report wrote it")
    line: int | None = None
    function: str = ""
    in_project: bool = False


class Rule(Frozen):
    """A line of a contract."""

    file: str
    line: int
    text: str


class Breach(Frozen):
    """How a recorded call went wrong."""

    kind: Literal["server_error", "status", "answer", "request"]
    method: str
    path: str = Field(description="With its parameters by name")
    operation_id: str = ""
    status: int
    rules: tuple[Rule, ...] = Field(default=(), description="The one that is broken comes first")
    cause: str = Field(default="", description="The same for breaches that are one bug. Empty if the trace tells")


class Failure(Frozen):
    id: str = Field(description="The same in every run of the test, wherever the report was written")
    kind: Kind = "test"
    message: str = ""
    error_type: str = ""
    file: str | None = Field(default=None, description="Where it failed: the innermost frame in the project, if any")
    line: int | None = None
    test_file: str | None = Field(default=None, description="The file that holds the test, where the report says")
    stack: str = ""
    frames: tuple[Frame, ...] = Field(default=(), description="Innermost first")
    output: str = Field(default="", description="The end of what the test or its suite printed")
    source: str = Field(default="", description="The report file that lists this failure")
    detail: dict[str, JsonValue] = Field(
        default_factory=dict, description="From result.json: case, step, request, involves, got, expected, at"
    )
    breach: Breach | None = None


class Claim(Frozen):
    """What a result.json says of itself. It may do so in place of naming its passes."""

    ok: bool = False
    total: int | None = None
    complete: bool = Field(default=True, description="False when it stopped early or leaves cases unaccounted for")
    suite: str = ""
    lists_cases: bool = False


class Run(Frozen):
    """One execution of a suite. All its text is already free of colour codes and secrets."""

    format: str
    sources: tuple[str, ...] = Field(description="The files read; project-relative where they are in the project")
    copies: dict[str, str] = Field(
        default_factory=dict, description="By source: the project-relative path of a masked copy that outlives it"
    )
    folder: str | None = Field(default=None, description="The run folder, for a result.json")
    run_id: str = ""
    red: bool
    total: int = 0
    failed: int = 0
    failures: tuple[Failure, ...] = ()
    passed: tuple[str, ...] = Field(default=(), description="Includes the tests that passed on a retry")
    skipped: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    names_passes: bool = Field(
        default=True, description="False for formats that list only failures, such as result.json"
    )
    skipped_count: int = Field(default=0, description="Like total and failed, it counts cases that share an id apart")
    flaky_count: int = 0
    suites: tuple[str, ...] = Field(default=(), description="The files, classes and packages in which a test ran")
    claim: Claim | None = None
    reached: tuple[str, ...] = Field(
        default=(), description="Of recorded calls: the routes, answers and objects in them that were checked"
    )
    problems: dict[str, str] = Field(
        default_factory=dict, description="By file: what kept recorded calls from being checked in full"
    )
    shared_passes: dict[str, int] = Field(
        default_factory=dict, description="For each id that several cases share, how many of them passed"
    )
    unexplained_exit: bool = Field(
        default=False, description="Of a check: its tests passed and yet it failed, as for a coverage floor"
    )


class FailureGroup(Frozen):
    """Failures with one likely cause."""

    fingerprint: str
    kind: Kind
    summary: str = Field(description="One line of at most 200 characters")
    failures: tuple[Failure, ...]
