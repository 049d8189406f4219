"""Run the parcel project's own code with one fault, and record the run as an integration runner would.

The units run in this process against a counted clock, so that a run takes milliseconds and is always the same.
"""

import json
import re
import shutil
import traceback
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

SOURCE = Path(__file__).with_name("parcels")
DESIGNS = ("tables.md", "prose.html", "api.yaml")
RUN = "integration/runs/r1"
PORTS = {"tariff": 7001, "depot": 7002, "desk": 7003}


def send(expect=(201, None), **body):
    return "desk", "POST", "/v1/parcels", {"grams": 2000, "zone": "city", "digits": "1234"} | body, expect


def collect(digits, *expect):
    return "desk", "POST", "/v1/parcels/P1/collect", {"digits": digits}, expect


def get(unit, path, *expect):
    return unit, "GET", path, None, expect


CASES = {
    "sendToCountry": [send((201, {"price": 620}), zone="country")],
    "oddWeightQuote": [get("tariff", "/v1/quotes?grams=1700&zone=city", 200, {"amount": 359})],
    "storagePeriod": [send((201, {"keepDays": 7}))],
    "heaviestParcel": [send(grams=20000), send((422, {"code": "TOO_HEAVY"}), grams=20001)],
    "fourthParcel": [send(), send(), send(), send((409, {"code": "DEPOT_FULL"}))],
    "newParcel": [send(), get("desk", "/v1/parcels/P1", 200, {"state": "waiting"})],
    "missingParcel": [get("desk", "/v1/parcels/P9", 404, {"code": "NO_PARCEL"})],
    "emptyDepot": [get("depot", "/v1/lockers", 200, {"free": ["L1", "L2", "L3"]})],
    "pickUp": [send(), collect("1234", 200, None), get("depot", "/v1/lockers", 200, {"free": ["L1", "L2", "L3"]})],
    "secondPickUp": [send(), collect("1234", 200, None), collect("1234", 410, {"code": "ALREADY_COLLECTED"})],
    "guessing": [send(), *[collect("0000", 403, None)] * 3, collect("1234", 429, {"code": "BLOCKED"})],
}


def build(root, design="prose.html", edits=(), outage=None):
    """Copy the project, apply `(file, old, new)` edits, run it, and return the path of result.json."""
    shutil.copytree(SOURCE, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("designs", "__pycache__"))
    (root / RUN).mkdir(parents=True)
    if design:
        (root / "sdd").mkdir()
        shutil.copy(SOURCE / "designs" / design, root / "sdd")
    for name, old, new in edits:
        if name.startswith("sdd/") and name != f"sdd/{design}":
            continue
        text = (root / name).read_text("utf-8")
        assert old in text, (name, old)
        (root / name).write_text(text.replace(old, new), "utf-8")
    runner = Runner(root, outage)
    failures = [failure for case in CASES if (failure := runner.run(case))]
    (root / RUN / "process.log").write_text("".join(json.dumps(line) + "\n" for line in runner.log))
    (root / RUN / "http-trace.ndjson").write_text("".join(json.dumps(line) + "\n" for line in runner.trace))
    (root / RUN / "result.json").write_text(json.dumps({"failures": failures}, indent=1))
    return root / RUN / "result.json"


class Runner:
    def __init__(self, root, outage):
        self.root, self.outage = root, outage
        self.log, self.trace, self.down, self.routes = [], [], {}, {}
        self.clock = datetime(2026, 3, 1, tzinfo=UTC)
        for unit in PORTS:
            self.start(unit)

    def now(self):
        self.clock += timedelta(milliseconds=5)
        return self.clock.isoformat(timespec="milliseconds")

    def say(self, service, level, msg, **more):
        self.log.append({"time": self.now(), "level": level, "service": service, "msg": msg, **more})

    def start(self, unit):
        if self.outage == ("absent", unit):
            self.down[unit] = "dial tcp: connection refused"
            return
        self.say("harness", "info", "process spawned", name=unit, pid=PORTS[unit] * 3)
        try:
            if self.outage == ("port", unit):
                raise OSError(f"listen tcp :{PORTS[unit]}: bind: address already in use")
            self.reset(unit)
            self.say(unit, "info", "accepting connections", port=PORTS[unit])
        except Exception as error:
            self.say(unit, "fatal", str(error), stack=traceback.format_exc())
            self.stop(unit, status=1)

    def stop(self, unit, **how):
        self.say("harness", "warn", "process exited", name=unit, **how)
        self.down[unit] = "dial tcp: connection refused"

    def reset(self, unit):
        def route(method, pattern):
            pattern = re.sub(r"<\w+>", "([^/]+)", pattern)
            return lambda handler: self.routes[unit].append((method, pattern, handler))

        def save(name):
            if self.outage == ("disk", unit):
                raise OSError(28, "No space left on device", name)
            if self.outage == ("database", unit):
                raise ConnectionRefusedError("could not connect to db.internal:5432: Connection refused")

        self.routes[unit], scope, file = [], {}, f"units/{unit}/app.py"
        exec(compile((self.root / file).read_text(), f"/opt/build/{file}", "exec"), scope)
        verbs = {verb: partial(route, verb.upper()) for verb in ("get", "post", "put", "delete")}
        scope["setup"](SimpleNamespace(**verbs, save=save, call=partial(self.call_peer, unit)))

    def call_peer(self, *call):
        status, body, error = self.call(*call)
        if error:
            raise ConnectionError(error)
        return status, body

    def call(self, caller, unit, method, url, body=None):
        began, ts = self.clock, self.now()
        error = self.down.get(unit)
        status, answer = (None, None) if error else self.answer(unit, method, url, body)
        self.now()
        self.trace.append(
            {"ts": ts, "case": self.case, "step": self.step, "from": caller, "to": unit, "method": method}
            | {"url": f"http://localhost:{PORTS[unit]}{url}", "status": status, "error": error}
            | {"request_body": body, "response_body": answer, "duration_ms": (self.clock - began).microseconds / 1000}
        )
        return status, answer, error

    def answer(self, unit, method, url, body):
        path, _, query = url.partition("?")
        status, answer = 404, {"code": "NO_ROUTE"}
        try:
            for verb, pattern, handler in self.routes[unit]:
                if verb == method and (found := re.fullmatch(pattern, path)):
                    status, answer = handler(body or dict(parse_qsl(query)), *found.groups())
        except Exception as error:
            self.say(unit, "error", "request failed", stack=traceback.format_exc())
            status, answer = 503 if type(error) is ConnectionError else 500, {"code": "INTERNAL"}
        self.say(unit, "info", "request", path=path, status=status, error=None)
        return status, answer

    def run(self, case):
        self.case = case
        self.say("depot", "warn", "metrics push failed: connection refused")
        if case == "pickUp" and self.outage and self.outage[0] == "killed":
            self.stop(self.outage[1], status=137)
        if case == "pickUp" and self.outage and self.outage[0] == "slow":
            self.down[self.outage[1]] = "context deadline exceeded"
        for unit in PORTS.keys() - self.down.keys():
            self.reset(unit)
        for self.step, (unit, method, url, body, (want_status, want)) in enumerate(CASES[case], 1):
            status, answer, error = self.call("harness", unit, method, url, body)
            if status != want_status or any(answer.get(name) != value for name, value in (want or {}).items()):
                return {
                    "case": case,
                    "step": self.step,
                    "request": f"{method} {url}",
                    "got": {"error": error} if error else {"status": status, "body": answer},
                    "expected": {"status": want_status} | ({"body": want} if want else {}),
                    "message": error or f"{case}: answer {status} {answer} is not as expected",
                    "at": self.now(),
                }
        return None
