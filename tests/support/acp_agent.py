"""An agent that speaks the Agent Client Protocol in plain JSON-RPC. It says how its three wishes were answered."""

import json
import sys
from pathlib import Path

WISHES = (
    {"kind": "edit", "locations": [{"path": str(Path("fees.py").resolve())}]},
    {"kind": "read", "locations": [{"path": str(Path(".env.production.local").resolve())}]},
    {"kind": "execute", "rawInput": {"command": "git push"}},
)
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(number, wish):
    params = {"sessionId": "s", "toolCall": {"toolCallId": str(number), **wish}, "options": OPTIONS}
    send(id=f"ask {number}", method="session/request_permission", params=params)
    return json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]


for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    result = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s"}}.get(request["method"])
    if request["method"] == "session/prompt":
        Path("fees.py").write_text(request["params"]["prompt"][0]["text"])
        said = {"type": "text", "text": " ".join(ask(*wish) for wish in enumerate(WISHES))}
        update = {"sessionUpdate": "agent_message_chunk", "content": said}
        send(method="session/update", params={"sessionId": "s", "update": update})
        result = {"stopReason": "end_turn"}
    send(id=request["id"], result=result)
