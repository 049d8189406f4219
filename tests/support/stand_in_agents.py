"""Programs that print what Claude Code, Codex CLI, Gemini CLI and opencode document, for one scripted run."""

from support.programs import write_program

_PROGRAM = """
import json, os, sys, time
from pathlib import Path
if sys.argv[1:] == ["debug", "config"]:
    sys.exit(print(json.dumps({config!r})))
Path({record!r}).write_text(json.dumps({{"argv": sys.argv[1:], "stdin": sys.stdin.read(), "env": dict(os.environ)}}))
for name in {edits!r}:
    Path(name).write_text("edited")
print("a warning that is not JSON", file=sys.stderr, flush=True)
for event in {events!r}:
    print(json.dumps(event), flush=True)
time.sleep({sleep})
sys.exit({code})
"""


def stand_in(path, name, events, *, edits=(), code=0, sleep=0, config=None):
    """Returns the file in which the program records how it was started. `config` is opencode's own."""
    record = path / f"{name}.call.json"
    config = config or {"model": "own/choice"}
    source = _PROGRAM.format(record=str(record), edits=edits, events=events, code=code, sleep=sleep, config=config)
    write_program(path / name, source)
    return record


def claude(answer, *, edited=None, refused=None, error=None):
    def edit(path, failed):
        call = {"type": "tool_use", "id": path, "name": "Edit", "input": {"file_path": path}}
        result = {"type": "tool_result", "tool_use_id": path, "is_error": failed}
        usage = {"input_tokens": 300, "output_tokens": 20}
        yield {"type": "assistant", "message": {"id": path, "content": [call], "usage": usage}}
        yield {"type": "user", "message": {"content": [result]}}

    return [
        {"type": "system", "subtype": "init"},
        *(edit(refused, True) if refused else ()),
        *(edit(edited, False) if edited else ()),
        {
            "type": "result",
            "subtype": "success",
            "is_error": bool(error),
            "result": error or answer,
            "total_cost_usd": 0.25,
            "usage": {"input_tokens": 600, "cache_read_input_tokens": 300, "output_tokens": 100},
        },
    ]


def codex(answer, *, edited=None, refused=None, error=None):
    def edit(path, status):
        item = {"type": "file_change", "status": status, "changes": [{"path": path, "kind": "update"}]}
        return [{"type": "item.completed", "item": item}] if path else []

    ending = [
        {"type": "item.completed", "item": {"type": "agent_message", "text": answer}},
        {"type": "turn.completed", "usage": {"input_tokens": 900, "cached_input_tokens": 300, "output_tokens": 100}},
    ]
    return [
        {"type": "thread.started", "thread_id": "1"},
        {"type": "error", "message": "Reconnecting... 1/5"},
        *edit(refused, "failed"),
        *edit(edited, "completed"),
        *([{"type": "turn.failed", "error": {"message": error}}] if error else ending),
    ]


def gemini(answer, *, edited=None, refused=None, error=None):
    def edit(path, status):
        call = {"type": "tool_use", "tool_name": "replace", "tool_id": path, "parameters": {"file_path": path}}
        thought = {"type": "message", "role": "assistant", "content": "Let me edit.", "delta": True}
        return [thought, call, {"type": "tool_result", "tool_id": path, "status": status}] if path else []

    outcome = {"status": "error", "error": {"type": "Error", "message": error}} if error else {"status": "success"}
    return [
        {"type": "message", "role": "user", "content": "BLOCKED: this is the prompt, echoed"},
        *edit(refused, "error"),
        *edit(edited, "success"),
        *(
            {"type": "message", "role": "assistant", "content": part, "delta": True}
            for part in (answer[:3], answer[3:])
        ),
        {"type": "result", **outcome, "stats": {"total_tokens": 1000}},
    ]


def opencode(answer, *, edited=None, refused=None, error=None):
    def edit(path, status):
        part = {"tool": "edit", "state": {"status": status, "input": {"filePath": path}}}
        return [{"type": "tool_use", "part": part}] if path else []

    tokens = {"input": 300, "output": 40, "reasoning": 10, "cache": {"read": 150, "write": 0}}
    step = {"type": "step_finish", "part": {"cost": 0.125, "tokens": tokens}}
    failure = {"type": "error", "error": {"name": "APIError", "data": {"message": error}}}
    text = {"type": "text", "part": {"text": answer}}
    return [*edit(refused, "error"), *edit(edited, "completed"), step, failure if error else text, step]


OUTPUTS = {"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}
