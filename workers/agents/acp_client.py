"""A client of the Agent Client Protocol, for one prompt. It runs as a process of its own, in the agent's copy.

It reads a `Task` from the file that its argument names, and the prompt from stdin. It prints each message of the agent
as a line of JSON, so the round is watched, stopped and read like that of any other agent.
"""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any, cast

import acp
import orjson
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from mendloop.workers.agents.job import NOT_FOUND
from mendloop.workers.agents.known.acp import Task

_ON_FILES = ("read", "search", "edit", "delete", "move")
_ToolCall = schema.ToolCallStart | schema.ToolCallUpdate


class Supervisor:
    """Answers in place of a person: yes to the checks and to the files of the copy, no to all else."""

    def __init__(self, task: Task) -> None:
        self._commands = task.allowed_commands
        self._calls: dict[str, dict[str, Any]] = {}

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        if isinstance(update, _ToolCall):
            self._remember(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        # Never "always", which an agent may save in the person's settings.
        wanted = "allow_once" if self._allows(self._remember(tool_call)) else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _remember(self, update: _ToolCall) -> dict[str, Any]:
        """Each message about a call holds only what is new."""
        call = self._calls.setdefault(update.tool_call_id, {})
        call.update(update.model_dump(exclude_none=True))
        return call

    def _allows(self, call: dict[str, Any]) -> bool:
        match call:
            case {"kind": "execute", "raw_input": {"command": command}} | {"kind": "execute", "title": command}:
                return command in self._commands
        places = (*call.get("locations", ()), *call.get("content", ()))
        paths = [Path(place["path"]).resolve() for place in places if "path" in place]
        return call.get("kind") in _ON_FILES and bool(paths) and all(map(_is_ordinary, paths))


def _is_ordinary(path: Path) -> bool:
    """In the copy, and not a file of secrets, which is what an agent most often asks about there."""
    return path.is_relative_to(Path.cwd()) and "env" not in path.name.split(".")[1:]


def _print(kind: str, **fields: object) -> None:
    sys.stdout.buffer.write(orjson.dumps({"type": kind, **fields}) + b"\n")
    sys.stdout.buffer.flush()


def _print_incoming(event: StreamEvent) -> None:
    if event.direction == StreamDirection.INCOMING:
        _print("acp", **event.message)


async def _prompt(agent: acp.core.ClientSideConnection, task: Task, prompt: str) -> None:
    await agent.initialize(acp.PROTOCOL_VERSION, client_capabilities=schema.ClientCapabilities())
    session = await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[])
    if task.model:
        option = next((option for option in session.config_options or () if option.category == "model"), None)
        if not option:
            _print("error", message="the agent offers no choice of model. Pass {model} in repair.prompt_command.")
            return
        await agent.set_config_option(config_id=option.id, session_id=session.session_id, value=task.model)
    await agent.prompt(session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)])


async def _run(task: Task, prompt: str) -> int:
    client = cast(acp.Client, Supervisor(task))  # it offers no files or terminals, so it needs none of their methods
    started = acp.spawn_agent_process(
        client, "/bin/sh", "-c", task.command, env=os.environ, observers=[_print_incoming]
    )
    async with started as (agent, process):
        try:
            await _prompt(agent, task, prompt)
            return 0
        except acp.RequestError as error:
            _print("error", message=f"{error}: {orjson.dumps(error.data).decode()}" if error.data else str(error))
            return 1
        except ValueError as error:
            _print("error", message=f"the agent broke the Agent Client Protocol: {error}")
            return 1
        except ConnectionError:
            pass
    if process.returncode != NOT_FOUND:
        print("The agent ended before it answered. Does the command start it as an ACP server?", flush=True)
    return process.returncode or 1


if __name__ == "__main__":
    given = Task.model_validate_json(Path(sys.argv[1]).read_bytes())
    sys.exit(asyncio.run(_run(given, sys.stdin.buffer.read().decode())))
