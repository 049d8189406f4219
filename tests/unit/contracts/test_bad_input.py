"""A broken contract or recording gets its cause and its line, and stops nothing else."""

import json
import socket
import subprocess
import sys

import pytest
import yaml

from mendloop.workers.reports import read
from mendloop.workers.reports.limits import LimitError
from mendloop.workers.reports.model import IncompleteError, ReportError
from mendloop.workers.reports.read import read_report
from support.cart_api import CART, CONTRACT, CONTRACT_31, RENAMED, entry, har, line_of
from support.triaging import write

WRONG, CRASH = entry("GET /api/carts/2", 200, RENAMED), entry("POST /api/carts", 500, None)
PRICE = "{type: number}"


@pytest.mark.parametrize(
    ("old", "new", "cause", "failures"),
    [
        (PRICE, "{type: money}", "money", 2),
        ("required: true, schema: {type: integer}}\n    get", "schema: {type: integer}}\n    get", "required", 2),
        (PRICE, '{$ref: "#/components/schemas/Price"}', "leads nowhere", 2),
        (PRICE, '{$ref: "prices.yaml"}', "prices.yaml", 2),
        (PRICE, '{$ref: "../../prices.yaml"}', "outside the project", 2),
        ("  - url: /api", "\t- url: /api", "token", 1),
        ("openapi: 3.0.3", 'swagger: "2.0"', "only OpenAPI 3.0 and 3.1", 1),
    ],
)
def test_a_fault_in_the_contract_is_named_and_the_rest_is_still_checked(recorded, old, new, cause, failures):
    run = recorded(WRONG, CRASH, contract=CONTRACT.replace(old, new))
    problem = run.problems["docs/api.yaml"]
    assert problem.startswith(f"docs/api.yaml: line {line_of(old)}: ")
    assert cause in problem
    assert len(run.failures) == failures


def test_a_rule_that_is_itself_broken_neither_fails_nor_passes_a_call(recorded):
    run = recorded(entry("GET /api/carts/1"), contract=CONTRACT.replace(PRICE, "{type: money}"))
    assert (run.red, run.passed, run.skipped_count) == (False, (), 1)


@pytest.mark.parametrize("contract", [CONTRACT, CONTRACT_31], ids=["3.0", "3.1"])
def test_nothing_that_a_contract_names_is_fetched(recorded, contract):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/price.json"
        contract = contract.replace(PRICE, f'{{$ref: "{url}"}}')
        contract = contract.replace("state: {type", f'state: {{$schema: "{url}", type')
        run = recorded(entry("GET /api/carts/1"), contract=contract)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert f"line {line_of(PRICE)}: a `$ref` to a URL" in run.problems["docs/api.yaml"]
    assert not run.passed


def test_a_schema_in_another_file_is_cited_there(recorded):
    contract = CONTRACT.replace(PRICE, '{$ref: "parts/money.json#/Price"}')
    files = {"docs/parts/money.json": json.dumps({"Price": {"description": "", "type": "number"}}, indent=1)}
    run = recorded(entry("GET /api/carts/1", 200, CART | {"lines": [{"price": "1"}]}), contract=contract, files=files)
    assert [(failure.file, failure.line) for failure in run.failures] == [("docs/parts/money.json", 4)]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("openapi.yaml", CONTRACT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("openapi.yml", CONTRACT.encode("utf-16")),
        ("openapi.json", json.dumps(yaml.safe_load(CONTRACT)).encode()),
    ],
    ids=["windows", "utf-16", "json on one line"],
)
def test_how_the_contract_was_saved_changes_nothing(tmp_path, name, saved):
    write(tmp_path, {name: saved, "calls.har": har(WRONG, entry("POST /api/carts", 201))})
    run = read_report(tmp_path / "calls.har", tmp_path)
    assert ([failure.file for failure in run.failures], len(run.passed), run.problems) == ([name], 1, {})


def test_no_cut_of_a_har_is_read(tmp_path):
    whole = har(entry("GET /api/carts/1", headers={"Cookie": "sid=abcdef"}))
    for length in range(0, len(whole), 9):
        with pytest.raises(ReportError):
            read_report(write(tmp_path, {"a.har": whole[:length]}) / "a.har", tmp_path)
    with pytest.raises(IncompleteError, match=f"line {line_of('sid=', whole)}"):
        read_report(write(tmp_path, {"a.txt": whole.partition("def")[0]}) / "a.txt", tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (har(WRONG).replace('"status": 200,', '"status": 200'), "malformed JSON at line"),
        (har(WRONG, {"request": {"url": "/"}, "response": {"status": 200}}), "entry 2: 'method' is missing"),
        (har(WRONG, entry("GET http://[oops/")), "entry 2: "),
        ("[]", "a HAR must be"),
    ],
    ids=["comma", "no method", "url", "list"],
)
def test_a_malformed_har_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ReportError, match=cause):
        read_report(write(tmp_path, {"a.har": text}) / "a.har", tmp_path)


def test_an_oversized_har_is_refused_with_the_limit(recorded, monkeypatch):
    monkeypatch.setattr(read, "MAX_BYTES", 100)
    with pytest.raises(LimitError, match="100 bytes"):
        recorded(WRONG)


def test_the_openapi_libraries_are_loaded_only_for_a_recording():
    modules = "mendloop.daemon.cli, mendloop.workers.jobs.read, mendloop.workers.triage.engine"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True).stdout
    assert "mendloop.workers.contracts.api" in loaded.split()
    assert not {"openapi_core", "openapi_spec_validator", "jsonschema", "referencing"} & set(loaded.split())
