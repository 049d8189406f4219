import json
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.workers.system.masking import MASK, clean, environment_secrets, mask, mask_value
from mendloop.workers.system.text import decode

SECRET = "Zx81kQp0Lm27Vb94Tt55Rr31"
PLACES = [
    "Authorization: Bearer {}",
    "{{'authorization': 'Basic {}'}}",
    'headers["Authorization"] = "{}"',
    "Cookie: theme=dark; sid={}",
    "set-cookie: sid={}; Path=/",
    "X-Api-Key: {}",
    "postgres://app:{}@db/shop",
    "redis://:p@{}@db",
    "GET /a?access_token={}&b=1",
    "AWS_SECRET_ACCESS_KEY={}",
    '{{"password": "two words {}"}}',
    "login(client_secret='{}')",
    "run --api-key {} now",
    "curl -u me:{} host",
    '<property name="db.password" value="{}"/>',
    "ghp_{}",
    "sk-proj-{}",
    "eyJhbGciOiJI.eyJzdWIiOiIx.{}",
    "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----",
]
ORDINARY = [
    "assert token == 'abc'",
    "password = read_password()",
    "login(user=user, password=password)",
    "def login(password: str, token: Token | None = None):",
    "self.token = response.token",
    "SyntaxError: Unexpected token: '}'",
    "token = 'SELECT'",
    "max_tokens=4096 tokens_used: 123456",
    "Authorization: required",
    "password: required",
    "test_password: AssertionError",
    "PWD=/srv/shop",
    "headers = {'Authorization': f'Bearer {token}'}",
    '{"password": "", "api_key": null}',
    "API_KEY=$API_KEY",
    'password = input("Password: ") + other("x")',
    "tests/test_token.py::test_password_is_checked[task-1234567890123456]",
    "http://localhost:8000/users/a@b.example",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_masked_and_its_file_still_parses(place):
    text = place.format(SECRET)
    assert SECRET not in mask(text)
    assert MASK in mask(text)
    assert SECRET not in json.loads(mask(json.dumps(text)))
    element = ElementTree.fromstring(mask(f"<a b={quoteattr(text)}>{escape(text)}</a>"))
    assert SECRET not in element.text + element.get("b")


@pytest.mark.parametrize("text", ORDINARY)
def test_code_and_assertions_are_left_alone(text):
    assert mask(text) == text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*(place.format(SECRET) for place in PLACES), *ORDINARY, *"\n \"'=:"]), max_size=8))
def test_masking_keeps_lines_and_is_idempotent(parts):
    masked = mask(text := " ".join(parts))
    assert masked.count("\n") == text.count("\n")
    assert mask(masked) == masked


def test_values_are_masked_by_key():
    value = {"headers": {"Set-Cookie": ["a"]}, "apiKey": "b", "tokens_used": "3", "note": "password=swordfish"}
    assert mask_value(value) == {
        "headers": {"Set-Cookie": [MASK]},
        "apiKey": MASK,
        "tokens_used": "3",
        "note": f"password={MASK}",
    }


def test_a_colour_code_hides_no_secret():
    assert clean("\x1b[1mpassword\x1b[0m=swordfish \ud800") == f"password={MASK} \ufffd"


def test_a_stray_byte_loses_no_text():
    assert decode(b"before \x81\xff after").split()[::2] == ["before", "after"]


@pytest.mark.parametrize(
    "text",
    [
        "password: swordfish",
        "login failed, DB_PASSWORD: swordfish, user: a",
        "Authorization: Basic swordfish",
        "map[Authorization:[Bearer swordfish]]",
        "{User:a Password:swordfish1}",
        "<db><password>swordfish</password></db>",
        "Server=db;Pwd=swordfish;",
        "password=swordfish::test[1]",
    ],
)
def test_a_plain_word_in_a_secrets_place(text):
    assert "swordfish" not in mask(text)


@pytest.fixture
def exported(monkeypatch):
    environment_secrets.cache_clear()
    yield monkeypatch.setenv
    environment_secrets.cache_clear()


@pytest.mark.parametrize(
    ("name", "value"), [("GH", f"ghp_{SECRET}"), ("PAY_KEY", SECRET), ("DATABASE", f"postgres://app:{SECRET}@db/shop")]
)
def test_pieces_of_a_secret_in_the_environment(exported, name, value):
    exported(name, value)
    assert mask(f"assert '{SECRET[:9]}...{SECRET[-13:]}' == 'x'") == f"assert '{MASK}...{MASK}' == 'x'"
    assert mask("postgres://db/shop") == "postgres://db/shop"


@pytest.mark.parametrize(
    "value", ["postgres", "/home/ann/shop-2024/key.json", "https://example.com/oauth2/token", "keys/service-2024.json"]
)
def test_words_and_places_in_the_environment_are_no_secrets(exported, value):
    exported("SHOP_CREDENTIALS", value)
    assert mask(f"cannot open {value}") == f"cannot open {value}"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("订单".encode() + b"\xff\x81" + "金额".encode(), "订单ÿ\ufffd金额"),
        ("élevé €".encode("cp1252"), "élevé €"),
        ("订单".encode("utf-16") + b"x", "订单\ufffd"),
        ('<?xml version="1.0" encoding="GBK"?>订单'.encode("gbk"), '<?xml version="1.0" encoding="GBK"?>订单'),
        ('<?xml version="1.0" encoding="utf-16"?>é'.encode(), '<?xml version="1.0" encoding="utf-16"?>é'),
        ('<?xml version="1.0" encoding="nope"?>é'.encode(), '<?xml version="1.0" encoding="nope"?>é'),
    ],
)
def test_text_is_decoded_by_its_own_rule_whatever_a_stray_byte_suggests(data, text):
    assert decode(data) == text
