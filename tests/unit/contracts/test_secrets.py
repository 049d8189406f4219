"""A recording is full of credentials, and none of them may reach what is kept of it."""

import base64

import pytest

from mendloop.workers.triage.citations import cite
from support.cart_api import CART, entry

SECRET = "wQ7zr41Lk0"  # of no shape that masking knows
ECHO = f'Traceback (most recent call last):\n  File "app.py", line 1, in load\nKeyError: no user {SECRET}'


def echoed(request="GET /api/carts/1", **where):
    return entry(request, 500, ECHO, media_type="text/plain", **where)


CALLS = {
    "cookie": echoed(headers={"Cookie": f"theme=dark; visit={SECRET}"}),
    "new cookie": echoed(answer_headers={"Set-Cookie": f"visit={SECRET}; HttpOnly"}),
    "bearer": echoed(headers={"Authorization": f"Bearer {SECRET}"}),
    "basic": echoed(headers={"Authorization": "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()}),
    "own header": echoed(headers={"X-Api-Key": SECRET}),
    "query": echoed(f"GET /api/carts?t={SECRET}"),
    "path": echoed(f"GET /api/carts/{SECRET}"),
    "undeclared path": echoed(f"GET /api/reset/{SECRET}"),
    "user in the url": echoed(f"GET http://ann:{SECRET}@localhost:8000/api/carts/1"),
    "login body": echoed("POST /api/carts", sent={"user": {"password": SECRET}}),
    "value that departs": entry("GET /api/carts/1", 200, CART | {"state": SECRET}),
    "value of another type": entry("GET /api/carts/1", 200, CART | {"itemCount": SECRET}),
    "key of an answer": entry("GET /api/carts/1", 200, {SECRET: 1}),
    "debug page": entry("GET /api/carts/1", 500, f"<td>SETTING</td>\n<td>{SECRET}</td>", media_type="text/html"),
}


def test_a_secret_anywhere_in_a_call_stays_out_of_the_run(recorded):
    for where, call in CALLS.items():
        run = recorded(entry("GET /api/carts/2"), call)
        assert run.red, where
        assert SECRET not in run.model_dump_json(), where


def test_the_error_and_the_short_values_that_repeat_the_call_are_kept(recorded):
    [failure] = recorded(echoed("POST /api/carts?page=2&pin=1234", sent={"count": 0, "password": SECRET})).failures
    assert failure.message.endswith("KeyError: no user [masked]")
    assert failure.detail["request"] == "POST /api/carts?page=2&pin=[masked] with {count: 0, password: a string}"


@pytest.mark.parametrize("name", ["calls.har", "renamed.txt"])
def test_a_recording_cannot_be_quoted(recorded, tmp_path, name):
    recorded(CALLS["cookie"])
    (tmp_path / "calls.har").rename(tmp_path / name)
    assert cite(tmp_path, name, SECRET) is None
