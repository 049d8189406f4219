"""Real dev servers, from a request made by hand to a proven fix. Each has a mean that crashes on an empty list."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from support.faults import FaultyMachine
from support.programs import private_path, write_files

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[2] / ".tools"
AGENT = """\
import json, pathlib, sys
changes = json.loads(pathlib.Path(sys.argv[1]).read_text())
for name, text in changes.items():
    pathlib.Path(name).write_text(text)
print(json.dumps({"status": "applied", "summary": "An empty list has the mean 0.", "changed_files": list(changes)}))
"""
MEAN = "def mean(text):\n    numbers = [int(part) for part in text.split()]\n    return sum(numbers) // len(numbers)\n"
PYTHON = {"stats.py": MEAN, "test_old.py": "from stats import mean\n\ndef test_two():\n    assert mean('2 4') == 3\n"}
PYTHON_FIX = {"stats.py": MEAN.replace("len(numbers)", "max(len(numbers), 1)")}
PYTEST = ".venv/bin/python -m pytest -q --junitxml={report}"
JS_MEAN = """\
exports.mean = function mean(text) {
  const numbers = text.match(/\\d+/g);
  return numbers.reduce((sum, one) => sum + Number(one), 0) / Math.max(numbers.length, 1);
};
"""
JS_HEAD = "const { test } = require('node:test'), { equal } = require('node:assert'), { mean } = require('./stats');\n"
JS = {"stats.js": JS_MEAN, "old.test.js": JS_HEAD + "test('two', () => equal(mean('2 4'), 3));\n"}
JS_FIX = {
    "stats.js": JS_MEAN.replace("/g);", "/g) ?? [];"),
    "new.test.js": JS_HEAD + "test('none', () => equal(mean(''), 0));\n",
}
NODE_TEST = "node --test --test-reporter=junit --test-reporter-destination={report}"
GO_SERVER = """\
package main

import ("fmt"; "net/http"; "os"; "strconv"; "strings")

func mean(text string) int {
	sum, parts := 0, strings.Fields(text)
	for _, part := range parts { number, _ := strconv.Atoi(part); sum += number }
	return sum / len(parts)
}

func main() {
	http.HandleFunc("/mean", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, mean(r.FormValue("of"))) })
	http.ListenAndServe("127.0.0.1:"+os.Args[1], nil)
}
"""
GO_TEST = 'package main\nimport "testing"\nfunc Test%s(t *testing.T) { if mean("%s") != %d { t.Fail() } }\n'


@dataclass
class Server:
    install: str
    command: str
    check: str
    files: dict
    fix: dict
    error: str


def with_pip(packages):
    return f"{sys.executable} -m venv .venv && .venv/bin/pip install -q pytest {packages}"


SERVERS = {
    "Django": Server(
        with_pip("django") + " && .venv/bin/django-admin startproject shop . && mv urls.py shop/",
        ".venv/bin/python manage.py runserver {port}",
        ".venv/bin/python manage.py test",
        {
            "stats.py": MEAN,
            "urls.py": "from django.http import HttpResponse\nfrom django.urls import path\nfrom stats import mean\n\n"
            "urlpatterns = [path('mean', lambda request: HttpResponse(mean(request.GET['of'])))]\n",
            "test_old.py": "from django.test import SimpleTestCase\n\nclass Old(SimpleTestCase):\n"
            "    def test_two(self):\n        self.assertContains(self.client.get('/mean?of=2+4'), '3')\n",
        },
        PYTHON_FIX
        | {
            "test_new.py": "from django.test import SimpleTestCase\n\nclass New(SimpleTestCase):\n"
            "    def test_none(self):\n        self.assertContains(self.client.get('/mean?of='), '0')\n"
        },
        "ZeroDivisionError",
    ),
    "FastAPI": Server(
        with_pip("fastapi uvicorn httpx"),
        ".venv/bin/uvicorn web:app --reload --use-colors --port {port}",
        PYTEST,
        PYTHON
        | {
            "web.py": "from fastapi import FastAPI\nfrom stats import mean\n\napp = FastAPI()\n\n"
            "@app.get('/mean')\ndef get_mean(of: str):\n    return mean(of)\n"
        },
        PYTHON_FIX
        | {
            "test_new.py": "from fastapi.testclient import TestClient\nfrom web import app\n\n"
            "def test_none():\n    assert TestClient(app).get('/mean?of=').json() == 0\n"
        },
        "ZeroDivisionError",
    ),
    "Flask": Server(
        with_pip("flask"),
        ".venv/bin/flask --app web --debug run --port {port}",
        PYTEST,
        PYTHON
        | {
            "web.py": "from flask import Flask, request\nfrom stats import mean\n\napp = Flask(__name__)\n\n"
            "@app.get('/mean')\ndef get_mean():\n    return str(mean(request.args['of']))\n"
        },
        PYTHON_FIX
        | {
            "test_new.py": "from web import app\n\n"
            "def test_none():\n    assert app.test_client().get('/mean?of=').status_code == 200\n"
        },
        "ZeroDivisionError",
    ),
    "Express": Server(
        "npm init -y && npm install express morgan concurrently",
        "node_modules/.bin/concurrently --color -n api 'node --watch web.js {port}'",
        NODE_TEST,
        JS
        | {
            "web.js": "const app = require('express')(), { mean } = require('./stats');\n"
            "app.use(require('morgan')('dev'));\n"
            "app.get('/mean', (request, response) => response.json(mean(request.query.of)));\n"
            "app.listen(process.argv[2], '127.0.0.1');\n"
        },
        JS_FIX,
        "TypeError",
    ),
    "Next.js": Server(
        "npm init -y && npm pkg delete type && npm install next@15 react react-dom",
        "NEXT_TELEMETRY_DISABLED=1 node_modules/.bin/next dev -H 127.0.0.1 -p {port}",
        NODE_TEST,
        JS
        | {
            "app/mean/route.js": "import { mean } from '../../stats';\n\n"
            "export const GET = (request) => Response.json(mean(request.nextUrl.searchParams.get('of')));\n"
        },
        JS_FIX,
        "TypeError",
    ),
    "Go": Server(
        "go mod init shop",
        "go run . {port}",
        "go test -json ./...",
        {"main.go": GO_SERVER, "old_test.go": GO_TEST % ("Two", "2 4", 3)},
        {
            "main.go": GO_SERVER.replace("\treturn sum", "\tif len(parts) == 0 { return 0 }\n\treturn sum"),
            "new_test.go": GO_TEST % ("None", "", 0),
        },
        "divide by zero",
    ),
}


def status_of(port, query):
    with suppress(OSError):
        try:
            return urlopen(f"http://127.0.0.1:{port}/mean?of={query}", timeout=60).status
        except HTTPError as error:
            return error.code
    return None


@pytest.mark.parametrize("name", SERVERS)
def test_a_request_made_by_hand_ends_in_a_proven_fix(name, tmp_path):
    server = SERVERS[name]
    if not shutil.which(program := server.install.split()[0]):
        pytest.skip(f"{program} is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with FaultyMachine(tmp_path) as project:
        private_path(tmp_path / "bin", "node", "go")
        project.env |= {"GOCACHE": str(TOOLS / "go-cache"), "CGO_ENABLED": "0"}
        write_files(project.root, server.files | {".gitignore": ".venv\nnode_modules\n.next\n__pycache__\n*.sqlite3\n"})
        write_files(project.control, {"agent.py": AGENT, "fix.json": json.dumps(server.fix)})
        subprocess.run(f"git init -q && {server.install}", shell=True, cwd=project.root, check=True)
        agent = f"{sys.executable} {project.control}/agent.py {project.control}/fix.json"
        project.configure(f"check = '{server.check}'\n[repair]\ncommand = '{agent}'\nrounds = 1\nquiet_seconds = 0")
        project.start("up", "--", server.command.format(port=port))

        project.until(lambda: status_of(port, "2+4") == 200)
        assert 200 not in [status_of(port, "+" * spaces) for spaces in range(3)]
        project.until(lambda: "mendloop fix B1" in project.printed())
        shown = project.cli("show", "B1").stdout
        assert server.error in shown and next(iter(server.fix)) in shown
        assert "/mean" in shown or name == "Go"  # whose server logs no requests

        project.cli("fix", "B1")
        project.until(lambda: project.state.bugs["B1"].reason and not project.state.jobs)
        print(project.printed(), shown)
        assert [bug.reason for bug in project.state.bugs.values()] == ["fixed"]
        assert all((project.root / path).read_text() == text for path, text in server.fix.items())
