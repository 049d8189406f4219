"""What a real browser and a real Newman record of a real server, from the recording to its bugs."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.outcome import shows_pass
from mendloop.workers.reports.read import read_report
from support.cart_api import CONTRACT, CONTRACT_31, SERVER, line_of
from support.project import PYTHON
from support.shop import Shop
from support.triaging import write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKEN, COOKIE = "wQ7zr41Lk0", "7f3a" * 5
RENAME = ('"count"', '"itemCount"')
CALLS = f"""async () => {{
    for (const path of ["/api/carts/1", "/api/carts/2?t={TOKEN}", "/api/carts/9", "/logo.png"])
        await (await fetch(path, {{headers: {{Authorization: "Bearer {TOKEN}"}}}})).text()
}}"""
# A check that starts the server and records a call of it.
RECORDER = """\
import json, subprocess, sys, urllib.request
server = subprocess.Popen([sys.executable, "server.py"], stdout=subprocess.PIPE, text=True)
url = f"http://127.0.0.1:{server.stdout.readline().strip()}/api/carts/1"
answer = urllib.request.urlopen(url)
content = {"mimeType": answer.headers["content-type"], "text": answer.read().decode()}
server.kill()
entry = {"request": {"method": "GET", "url": url}, "response": {"status": answer.status, "content": content}}
print(json.dumps({"log": {"version": "1.2", "entries": [entry]}}))
"""


@contextmanager
def serving(root):
    with subprocess.Popen([sys.executable, "server.py"], cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def browse(root, har, **options):
    with serving(root) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        with browser.new_context(record_har_path=root / har, **options) as context:
            page = context.new_page()
            page.goto(url)
            page.evaluate(CALLS)


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_a_browsers_har_gives_a_bug_for_each_cause(tmp_path):
    browse(write(tmp_path, {"server.py": SERVER, "openapi.yaml": CONTRACT_31}), "visit.har")
    bugs = [bug.failures for bug in group(read_report(tmp_path / "visit.har", tmp_path))]
    places = {(failure.file, failure.line) for [failure] in bugs}
    assert places == {("openapi.yaml", line_of("- itemCount")), ("server.py", line_of("count = ", SERVER))}


@pytest.mark.slow
def test_no_credential_of_a_har_reaches_the_log_a_blob_or_the_agent(tmp_path):
    shop = Shop(tmp_path, "pass", repair="rounds = 1")
    write(shop.root, {"server.py": SERVER, "openapi.yaml": CONTRACT, "postage.py": "fee = lambda grams: 540\n"})
    browse(shop.root, "failures/visit.har")
    shop.mendloop("run", code=1)
    shop.mendloop("fix", "B1")
    kept = [file.read_bytes() for file in (shop.root / ".mendloop").rglob("*") if file.is_file()]
    prompts = json.dumps(shop.calls())
    assert "openapi.yaml" in prompts
    for secret in (TOKEN, COOKIE):
        assert secret in shop.read("failures/visit.har")
        assert secret not in prompts
        assert not any(secret.encode() in data for data in kept)


@pytest.mark.slow
@pytest.mark.parametrize("contract", ["openapi.yaml", "docs/api.yaml"])
def test_a_check_that_records_its_calls_proves_the_repair(tmp_path, contract):
    shop = Shop(tmp_path, f"edit(*{RENAME}, 'server.py')", top=f'design = ["{contract}"]')
    write(shop.root, {"server.py": SERVER, contract: CONTRACT, "record.py": RECORDER})
    _, rest = shop.read("mendloop.toml").split("\n", 1)
    shop.write({"mendloop.toml": f"check = {json.dumps(f'{PYTHON} record.py > {{report}}')}\n{rest}"})
    shop.mendloop("run", "--mode", "repair-bridge")
    assert shop.reasons == ["fixed"]
    assert "itemCount" in shop.read("server.py")


@pytest.mark.slow
def test_newmans_assertions_and_the_contract_give_one_bug_for_each_cause(tmp_path):
    def item(name, path, assertion):
        request = {"url": f"{{{{base}}}}{path}", "header": [{"key": "X-Auth", "value": "{{token}}"}]}
        script = {"exec": [f'pm.test("is right", () => {assertion})']}
        return {"name": name, "request": request, "event": [{"listen": "test", "script": script}]}

    def run_newman():
        with serving(tmp_path) as url:
            variables = ["--env-var", f"base={url}", "--env-var", f"token={TOKEN}"]
            report = ["-r", "json", "--reporter-json-export", "newman.json"]
            subprocess.run(["node_modules/.bin/newman", "run", "carts.json", *variables, *report], cwd=tmp_path)
        return read_report(tmp_path / "newman.json", tmp_path)

    items = [
        item("count", "/api/carts/1", 'pm.expect(pm.response.json()).to.have.property("itemCount")'),
        item("unknown", "/api/carts/9", "pm.response.to.have.status(404)"),
        item("own fault", "/api/carts/2", 'pm.expect(pm.variables.get("token")).to.equal("")'),
        item("home", "/", "pm.response.to.have.status(200)"),
    ]
    collection = {"info": {"name": "Shop"}, "item": [{"name": "Carts", "item": items}]}
    write(tmp_path, {"server.py": SERVER, "openapi.yaml": CONTRACT, "carts.json": json.dumps(collection)})
    subprocess.run(["npm", "install", "--silent", "--prefix", tmp_path, "newman@6"], check=True)
    red = run_newman()
    assert sorted(len(bug.failures) for bug in group(red)) == [1, 2, 2]
    assert "Carts / home::is right" in red.passed
    assert TOKEN not in red.model_dump_json()

    write(tmp_path, {"server.py": SERVER.replace(*RENAME)})
    later = run_newman()
    assert sum(shows_pass(later, failure.id, failure.kind, None) for failure in red.failures) == 2
