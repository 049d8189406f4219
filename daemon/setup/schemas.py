"""The JSON Schema of each file and message. Two of them are read or written loosely, so they are described here."""

from typing import Any, Literal

from pydantic import BaseModel, Field, JsonValue

from mendloop.daemon.config import Config
from mendloop.events.log.lines import EVENT
from mendloop.events.model.reply import Reply
from mendloop.events.model.verdict import Verdict
from mendloop.workers.repair.protocol import RepairRequest
from mendloop.workers.reports.model import Failure


class FailedCase(BaseModel):
    case: str = Field(default="", description="The same in every run")
    step: int | str | None = None
    request: JsonValue = None
    involves: list[str] = Field(default=[], description="Unit ids")
    got: JsonValue = None
    expected: JsonValue = None
    expect: JsonValue = Field(default=None, description="Another name for expected")
    message: str | None = None
    stack: str | None = None
    at: str | None = Field(default=None, description="An ISO 8601 time")


class Result(BaseModel):
    """result.json, in a run folder."""

    failures: list[FailedCase]
    run_id: str = Field(default="", description="Default: the folder's name")
    suite: str = Field(default="", description="A run closes only the bugs of its own suite")
    cases: list[str] | None = Field(default=None, description="The cases that passed")
    ok: bool | None = Field(default=None, description="With no total, only true shows a pass")
    total: int | None = None
    passed: int | None = None
    skipped: int | None = None


class TriageRequest(BaseModel):
    """One JSON object on the stdin of triage.command."""

    pid: str
    call_id: str
    company_id: str
    resume_token: str = ""
    run_id: str
    mode: Literal["triage", "resume"]
    report: str = Field(description="The file that shows the failures")
    failures: list[Failure]
    units: list[str]
    refusals: list[str] = Field(default=[], description="Why an earlier verdict could not be used")


_MODELS: dict[str, type[BaseModel]] = {
    "repair-reply": Reply,
    "triage-request": TriageRequest,
    "triage": Verdict,
    "config": Config,
    "result": Result,
}


def json_schema(name: str) -> dict[str, Any]:
    if name == "event":
        schema = EVENT.json_schema()
    elif name == "repair-request":
        schema = RepairRequest.model_json_schema() | {"required": list(RepairRequest.model_fields)}
    else:
        schema = _MODELS[name].model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
