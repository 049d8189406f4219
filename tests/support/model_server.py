"""A scripted model: `python model_server.py SCRIPT COMMAND...` serves it while the command runs.

It speaks OpenAI's Chat and Responses APIs and Gemini's. SCRIPT is a JSON list of turns, and the last one repeats.
A turn is {"say": text}, with "tool" and "arguments" for a call, or {"status": 401, "error": text}.
Each request is appended to SCRIPT.requests. It starts only in a network namespace that has nothing but loopback.
"""

import json
import socket
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8089
ORIGIN = f"http://127.0.0.1:{PORT}"
URL = f"{ORIGIN}/v1"
SENT, RECEIVED = 900, 100
TOKENS = SENT + RECEIVED


def chat(request, turn):
    message = {"role": "assistant", "content": turn["say"]}
    if "tool" in turn:
        function = {"name": turn["tool"], "arguments": json.dumps(turn["arguments"])}
        message["tool_calls"] = [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]
    reason = "tool_calls" if "tool" in turn else "stop"
    choice = {"index": 0, "finish_reason": reason, "delta" if request.get("stream") else "message": message}
    usage = {"prompt_tokens": SENT, "completion_tokens": RECEIVED, "total_tokens": TOKENS}
    envelope = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"]}
    return {**envelope, "choices": [choice], "usage": usage}


def responses(turn):
    items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn["say"]}]}]
    if "tool" in turn:
        call = {"call_id": uuid.uuid4().hex, "name": turn["tool"], "arguments": json.dumps(turn["arguments"])}
        items.append({"type": "function_call", **call})
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": TOKENS}
    return [
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": uuid.uuid4().hex, "usage": usage}},
    ]


def gemini(turn):
    parts = [{"text": turn["say"]}]
    if "tool" in turn:
        parts.append({"functionCall": {"name": turn["tool"], "args": turn["arguments"]}})
    usage = {"promptTokenCount": SENT, "candidatesTokenCount": RECEIVED, "totalTokenCount": TOKENS}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Authorization"] or self.headers["x-goog-api-key"]
        with self.server.one_at_a_time, self.server.record.open("a") as record:
            print(json.dumps({"key": key, "path": self.path, **request}), file=record)
            turns = self.server.turns
            turn = turns.pop(0) if len(turns) > 1 else turns[0]
        if "status" in turn:
            self.send(turn["status"], json.dumps({"error": {"code": turn["status"], "message": turn["error"]}}))
        elif self.path.endswith("/responses"):
            self.stream(*map(json.dumps, responses(turn)))
        elif ":streamGenerateContent" in self.path:
            self.stream(json.dumps(gemini(turn)))
        elif ":generateContent" in self.path:
            self.send(200, json.dumps(gemini(turn)))
        elif request.get("stream"):
            self.stream(json.dumps(chat(request, turn)), "[DONE]")
        else:
            self.send(200, json.dumps(chat(request, turn)))

    def stream(self, *events):
        self.send(200, "".join(f"data: {event}\n\n" for event in events), "text/event-stream")

    def send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def main(script, *command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.turns, server.record = json.loads(Path(script).read_text()), Path(f"{script}.requests")
    server.one_at_a_time = threading.Lock()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
