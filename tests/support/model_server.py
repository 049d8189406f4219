"""A scripted OpenAI-style model: `python model_server.py SCRIPT COMMAND...` serves it while the command runs.

SCRIPT is a JSON list of turns, and the last one repeats. A turn is {"say": text}, with "run" for a call of the
`bash` tool, or {"status": 401, "error": text}. Each request is appended to SCRIPT.requests.
It starts only in a network namespace that has nothing but loopback.
"""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PORT = 8089
URL = f"http://127.0.0.1:{PORT}/v1"
USAGE = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.record.open("a") as record:
            print(json.dumps({"key": self.headers["Authorization"], **request}), file=record)
        turns = self.server.turns
        turn = turns.pop(0) if len(turns) > 1 else turns[0]
        if "status" in turn:
            return self.send(turn["status"], json.dumps({"error": {"message": turn["error"]}}))
        message = {"role": "assistant", "content": turn["say"]}
        if "run" in turn:
            function = {"name": "bash", "arguments": json.dumps({"command": turn["run"]})}
            message["tool_calls"] = [{"id": f"call{len(turns)}", "type": "function", "function": function}]
        choice = {"index": 0, "finish_reason": "stop", "delta" if request.get("stream") else "message": message}
        envelope = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"]}
        body = json.dumps({**envelope, "choices": [choice], "usage": USAGE})
        if request.get("stream"):
            return self.send(200, f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self.send(200, body)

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
    server = HTTPServer(("127.0.0.1", PORT), Model)
    server.turns, server.record = json.loads(Path(script).read_text()), Path(f"{script}.requests")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
