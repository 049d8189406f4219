"""The repair-bridge/v1 request, and reading the reply with errors that help an agent's author."""

from typing import Literal

import orjson
from pydantic import ValidationError

from mendloop.events.base import Frozen, InputError, explain
from mendloop.events.model.reply import Reply

MAX_REPLY_BYTES = 1_000_000
MAX_REPLY_DEPTH = 32  # far below the depth at which a log line could no longer be read back


class PromptContext(Frozen):
    prompt_text: str
    phase_tasks: tuple[str, ...]
    phase_files: tuple[str, ...]
    suggested_files: tuple[str, ...]
    suggested_commands: tuple[str, ...]
    reasoning: str


class RepairRequest(Frozen):
    """One JSON object on the agent's stdin."""

    protocol_version: Literal["repair-bridge/v1"] = "repair-bridge/v1"
    mode: Literal["repair_loop"] = "repair_loop"
    phase: str
    phase_title: str
    failure_class: str
    recommended_focus: str
    phase_patch_targets: tuple[str, ...]
    validation_entrypoint: str
    repair_prompt_context: PromptContext


class ProtocolError(InputError):
    """The agent broke the protocol. The message tells its author what to change."""


def parse_reply(stdout: bytes) -> Reply:
    if len(stdout) > MAX_REPLY_BYTES:
        raise ProtocolError(f"stdout is over the limit of {MAX_REPLY_BYTES:,} bytes; send logs to stderr")
    text = stdout.decode("utf-8-sig", errors="replace").strip()
    if not text:
        raise ProtocolError("stdout is empty; print one JSON object with status, summary and changed_files")
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ProtocolError(
            f"stdout is not one JSON object ({error.msg} at line {error.lineno}); "
            "print only the reply there, and send logs to stderr"
        ) from None
    if not isinstance(value, dict):
        raise ProtocolError("stdout is JSON but not an object; print one with status, summary and changed_files")
    if _deeper_than(MAX_REPLY_DEPTH, value):
        raise ProtocolError(f"the reply is nested more than {MAX_REPLY_DEPTH} levels deep; flatten it")
    try:
        return Reply.model_validate(value)
    except ValidationError as error:
        faults = explain(error).replace("valid tuple", "JSON array")
        raise ProtocolError(f"the reply does not fit `mendloop schema repair-reply`: {faults}") from None


def _deeper_than(limit: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return any(limit == 0 or _deeper_than(limit - 1, child) for child in children)
