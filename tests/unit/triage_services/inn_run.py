"""A run of a two-unit project, written straight from a list of calls."""

import json

from mendloop.workers.reports.read import read_report
from mendloop.workers.triage.project.load import load_project
from mendloop.workers.triage.services.judge import judge

LISTING = (
    "- `POST /stays`\n  - 201 `{total: integer, levy: integer}`\n  - 409 the room is taken\n  - 404 no such room\n"
)


def call(status, request=None, response=None, **more):
    head = {"case": "t", "from": "test", "to": "inn", "method": "POST", "url": "http://h:4000/stays", "status": status}
    return head | {"request_body": request, "response_body": response} | more


def judged(root, calls, expected, rules="", log="", more=None):
    last = next(c for c in reversed(calls) if c["case"] == "t")
    failure = {"case": "t", "step": calls.index(last), "expected": expected}
    files = {
        "units.json": '[{"id": "inn"}, {"id": "till"}]',
        "sdd/design.md": f"## inn\n\n{rules}\n\n{LISTING}",
        "run/http-trace.ndjson": "\n".join(json.dumps({"step": step} | c) for step, c in enumerate(calls)),
        "run/process.log": log,
        "run/result.json": json.dumps({"failures": [failure]}),
    }
    for name, text in (files | (more or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    run = read_report(root / "run/result.json", root)
    return judge(load_project(root, ["sdd/**"]), run, run.failures)
