"""Where each interactive agent keeps a project's hooks and MCP servers, and what mendloop puts there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mendloop.daemon.setup.json_text import Dialect

HOOK_COMMAND = "mendloop hook"
START_HOOK_SECONDS = 120  # at a session's start and at each prompt, the hook only takes a snapshot
# A hook that is timed out lets the agent finish unjudged, so this allows for several slow checks. MCP tools get it too.
STOP_HOOK_SECONDS = 3600


@dataclass(frozen=True)
class SettingsFile:
    names: tuple[str, ...]  # the first that exists is edited, or else the first is made
    dialect: Dialect | Literal["toml"]
    hooks: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # by event
    servers: str = ""  # the key under which MCP servers are listed
    server: Mapping[str, object] = field(default_factory=dict)
    required: Mapping[str, object] = field(default_factory=dict)  # without these the agent ignores the file


@dataclass(frozen=True)
class Connection:
    title: str
    files: tuple[SettingsFile, ...]
    to_do: tuple[str, ...]


def _handlers(start: str, prompt: str, stop: str, *, units_per_second: int = 1) -> dict[str, Mapping[str, object]]:
    seconds = {start: START_HOOK_SECONDS, prompt: START_HOOK_SECONDS, stop: STOP_HOOK_SECONDS}
    return {event: {"command": HOOK_COMMAND, "timeout": limit * units_per_second} for event, limit in seconds.items()}


def _in_groups(handlers: dict[str, Mapping[str, object]]) -> dict[str, Mapping[str, object]]:
    return {event: {"hooks": [{"type": "command", **handler}]} for event, handler in handlers.items()}


_STDIO = {"command": "mendloop", "args": ["mcp"]}
_CLAUDE_HOOKS = _in_groups(_handlers("SessionStart", "UserPromptSubmit", "Stop"))

CONNECTIONS = {
    "claude": Connection(
        "Claude Code",
        (
            SettingsFile((".claude/settings.json",), "strict", hooks=_CLAUDE_HOOKS),
            SettingsFile((".mcp.json",), "strict", servers="mcpServers", server={"type": "stdio", **_STDIO}),
        ),
        ("Start Claude Code here, and trust the folder if it asks.", "Approve the MCP server mendloop when it asks."),
    ),
    "codex": Connection(
        "Codex",
        (
            SettingsFile((".codex/hooks.json",), "strict", hooks=_CLAUDE_HOOKS),
            SettingsFile(
                (".codex/config.toml",),
                "toml",
                servers="mcp_servers",
                server={
                    **_STDIO,
                    # Codex passes a server only a few variables, and those that are named here.
                    "env_vars": ["VIRTUAL_ENV", "CONDA_PREFIX", "XDG_CACHE_HOME", "MENDLOOP_JOB", "MENDLOOP_COPY"],
                    "startup_timeout_sec": 60,
                    "tool_timeout_sec": STOP_HOOK_SECONDS,
                },
            ),
        ),
        (
            "Start Codex here, and trust the project. It reads .codex/ only in a trusted one.",
            "Trust the three hooks in /hooks. Until then Codex skips them, and nothing is judged.",
        ),
    ),
    "gemini": Connection(
        "Gemini CLI",
        (
            SettingsFile(
                (".gemini/settings.json",),
                "comments",
                hooks=_in_groups(_handlers("SessionStart", "BeforeAgent", "AfterAgent", units_per_second=1000)),
                servers="mcpServers",
                server={**_STDIO, "timeout": STOP_HOOK_SECONDS * 1000},
            ),
        ),
        ("Start Gemini CLI here, and trust the folder. In an untrusted one it ignores these settings.",),
    ),
    "cursor": Connection(
        "Cursor",
        (
            SettingsFile(
                (".cursor/hooks.json",),
                "comments",
                hooks=_handlers("sessionStart", "beforeSubmitPrompt", "stop"),
                required={"version": 1},
            ),
            SettingsFile(
                (".cursor/mcp.json",),
                "comments and trailing commas",
                servers="mcpServers",
                server={"type": "stdio", **_STDIO, "args": ["mcp", "--project", "${workspaceFolder}"]},
            ),
        ),
        ("Open this folder in Cursor, and trust the workspace.", "Turn on the MCP server mendloop in its settings."),
    ),
    "opencode": Connection(
        "opencode",
        (
            SettingsFile(
                ("opencode.json", "opencode.jsonc"),
                "comments and trailing commas",
                servers="mcp",
                server={"type": "local", "command": ["mendloop", "mcp"], "timeout": STOP_HOOK_SECONDS * 1000},
            ),
        ),
        (
            "Start opencode here.",
            "It has no hook that can hold back an answer. Tell it in AGENTS.md to call the gate tool before it ends.",
        ),
    ),
}
