"""The hook events of each interactive agent, and the replies that it understands."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from mendloop.events.base import Frozen, InputError, explain
from mendloop.workers.system.text import decode

MAX_EVENT_BYTES = 50_000_000
CURSOR = "Cursor"
Step = Literal["start", "prompt", "stop", "interrupt"]
_STEPS: dict[str, Step] = {
    **dict.fromkeys(("SessionStart", "sessionStart"), "start"),
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"), "prompt"),
    **dict.fromkeys(("Stop", "AfterAgent", "stop"), "stop"),
    **dict.fromkeys(("SessionEnd", "sessionEnd"), "interrupt"),
}


@dataclass(frozen=True)
class HookReply:
    to_agent: str = ""  # sends it back to work
    to_person: str = ""


class HookEvent(Frozen):
    hook_event_name: str
    session_id: str | None = None
    cwd: str | None = None
    transcript_path: str | None = None
    turn_id: str | None = None  # Codex
    timestamp: str | None = None  # Gemini CLI
    conversation_id: str | None = None  # Cursor, as are the rest
    workspace_roots: tuple[str, ...] = ()
    status: str | None = None

    @property
    def step(self) -> Step:
        step = _STEPS[self.hook_event_name]
        return "interrupt" if step == "stop" and self.status in ("aborted", "error") else step

    @property
    def agent(self) -> str:
        """No event names its agent, so that is told from the event's spelling and fields."""
        if self.hook_event_name[0].islower():
            return CURSOR
        if self.hook_event_name.endswith("Agent") or self.timestamp:
            return "Gemini CLI"
        is_codex = self.turn_id or Path(self.transcript_path or "").name.startswith("rollout-")
        return "Codex" if is_codex else "Claude Code"

    @property
    def conversation(self) -> str:
        return (self.conversation_id or self.session_id or "")[:200]

    @property
    def folders(self) -> list[Path]:
        """Where the agent works."""
        return [Path(folder) for folder in (self.cwd, *self.workspace_roots) if folder]


def parse(data: bytes) -> HookEvent | None:
    """None for an event that mendloop has no part in."""
    if len(data) > MAX_EVENT_BYTES:
        raise InputError(f"the hook's event is over {MAX_EVENT_BYTES:,} bytes")
    try:
        fields = json.loads(decode(data))  # unlike orjson, it takes a prompt that ends in half a surrogate pair
        if not isinstance(fields, dict) or not isinstance(name := fields.get("hook_event_name"), str):
            raise InputError("the hook's event has no hook_event_name")
        return HookEvent.model_validate(fields) if name in _STEPS else None
    except ValidationError as error:
        raise InputError(f"the hook's event is not as expected: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the hook's event is not JSON: {error}") from None


def encode(reply: HookReply, event: HookEvent | None) -> dict[str, object]:
    """The reply as the JSON that this agent understands. Cursor has no field for a message to the person."""
    if event and event.agent == CURSOR:
        if event.step == "prompt":
            return {"continue": True}
        return {"followup_message": reply.to_agent} if reply.to_agent else {}
    if reply.to_agent:
        return {"decision": "block", "reason": reply.to_agent}
    return {"systemMessage": reply.to_person} if reply.to_person else {}
