"""Secrets hidden before text reaches the log, a prompt or a page.

A secret is known by its shape (a provider's prefix, a key block) or by its place (a header, a URL, a telling name). Of
those in our own environment, long pieces are hidden too. Any other secret is not found. No rule adds or removes a line,
and each stops at quotes and markup, so masked JSON and XML still parse.
"""

import os
import re
from collections.abc import Callable
from functools import cache

from pydantic import JsonValue

from mendloop.workers.system.known_secrets import KnownSecrets

MASK = "[masked]"

_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|(?<=;)pwd|secret(?:[_-]?key(?:_base)?)?|token|credentials?"
    r"|(?:api|access|account|private|signing|encryption|master|license)[_-]?key|sess(?:ion)?[_-]?id)"
)
_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "sess")
_SINGLE_COLON = re.compile(r":(?<!::)(?!:)")
_QUOTE = r"""(?:\\{0,3}["']|&quot;|&apos;|&#3[49];)"""  # as typed, or as JSON and XML escape it
_BARE = r"""[^\s"'`<>&\\,;(){}\[\]]"""
_HEADER_IS = rf"{_QUOTE}?\]?[ \t]{{0,8}}(?:=>|[:=,])[ \t]{{0,8}}\[?(?:b?{_QUOTE})?"
_NO_SECRET = re.compile(r"(?i)none|null|nil|true|false|undefined|\*+|\$[A-Z_]+|\$?\{.*\}|%s|\[masked\]")
_SECRET_KEY = re.compile(rf"(?i)(?:{_NAME}|authorization|cookies?)$")
_PLACE = re.compile(r"[~.]{0,2}/[\w.-]+/|\w+://|[\w./-]+\.[a-z]{3,4}$")
_PASSWORD = re.compile(r"(?i).?(?:pass|pwd|secret|api)")
# The word after `password: ` is masked, unless it is one of these types or complaints.
_TYPE_OR_PROSE = re.compile(
    r"(?i)\W+|str|string|bytes|int|number|bool|boolean|any|unknown|\w*(?:secretstr|error|exception|field)|password"
    r"|required|missing|invalid|incorrect|wrong|empty|expected|failed|passed|ok|yes|no|not|too|must|is|the|this|an?"
)
_ESCAPES = re.compile(
    r"(?:\x1b|(?:#x1B|&#27;|\ufffd)(?=\[))(?:\[[0-?]*+[ -/]*+[@-~]?|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|\([AB0])?"
)
_SOME_LINES = re.compile(r"(?s:.{1,8000})[^\n]*+")  # so that one telling word in a long text costs one short search
_SURROGATES = re.compile("[\ud800-\udfff]")


def _looks_random(value: str) -> bool:
    return " " not in value and (len(value) >= 24 or (len(value) >= 6 and any(map(str.isdigit, value))))


def _always(match: re.Match[str]) -> bool:
    return True


def _is_random(match: re.Match[str]) -> bool:
    return _looks_random(match["secret"])


def _is_credential(match: re.Match[str]) -> bool:
    return bool(match["scheme"]) or _is_random(match)


def _is_literal(match: re.Match[str]) -> bool:
    """Whether the name marks a secret. A plain `token` may be a parser's word, so then the value must look random."""
    before = match.string[max(match.start() - 1, 0) : match.start()]
    return match["name"].lower() != "token" or before.isalpha() or before in ("_", "-") or _is_random(match)


def _is_setting(match: re.Match[str]) -> bool:
    """Tell `password=swordfish` in a log or URL from `login(password=typed)` and `password: str` in code."""
    value, after = match["secret"], match.string[match.end() : match.end() + 1]
    is_called = after in ("(", "[") and re.fullmatch(r"[\w.]+", value)
    if is_called or re.fullmatch(r"[A-Za-z_]+(?:\.[A-Za-z_]\w{0,30})+|\d{1,5}", value):
        return False
    if match["sign"] == ": " and not _TYPE_OR_PROSE.fullmatch(value) and _PASSWORD.match(match["name"]):
        return True
    if match["sign"] == "=" and after not in (",", ")"):
        return _is_literal(match)
    return _is_random(match) and not re.fullmatch(r"[A-Za-z]+(?:_[A-Za-z]+\d{0,2})+", value)


# Words of which the text must hold one (a cheap test that spares most searches), the pattern, and a last check.
_RULES: list[tuple[tuple[str, ...], re.Pattern[str], Callable[[re.Match[str]], bool]]] = [
    (hints, re.compile(pattern), check)
    for hints, pattern, check in [
        (("://",), r"""://[^\s:/@"'<>]{0,200}+:(?P<secret>[^\s/"'<>\\]{1,200})@""", _always),
        (("://",), r"://(?P<secret>[\w-]{20,200}+)@", _always),
        (("hooks",), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<secret>[\w/-]{20,}+)", _always),
        (
            ("authorization",),
            rf"(?i)authorization{_HEADER_IS}(?>(?P<scheme>(?:bearer|basic|token|negotiate|ntlm|apikey) ++)?)"
            rf"(?P<secret>{_BARE}++)(?![(\[])",
            _is_credential,
        ),
        (("bearer ",), r"(?i)bearer (?P<secret>[\w.~+/=-]{8,}+)", _is_random),
        (
            ("cookie",),
            rf"(?i)cookies?{_HEADER_IS}(?P<secret>[\w.-]{{1,100}}+={_BARE}++(?>(?:; ?[\w.-]++={_BARE}*+)*))",
            _always,
        ),
        (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)", _always),
        (
            ("sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xox"),
            r"(?<![\w-])(?P<secret>(?:sk-|[sr]k_(?:live|test)_|gh[posur]_|github_pat_|glpat-|xox[a-z]-)[\w-]{16,}+)",
            _is_random,
        ),
        (
            ("akia", "asia", "aiza", "npm_", "hf_", "pypi-"),
            r"\b(?P<secret>A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|(?:npm|hf)_[A-Za-z0-9]{30,}+|pypi-Ag[\w-]{30,}+)",
            _always,
        ),
        (
            ("sig=", "signature=", "key="),
            rf"(?i)[?&;](?:key|sig|[a-z-]{{0,9}}signature)=(?P<secret>{_BARE}++)",
            _is_random,
        ),
        (("curl ",), rf"curl [^\n]{{0,200}}?(?<= )(?:-u|--user) {_QUOTE}?[\w.@-]++:(?P<secret>{_BARE}++)", _always),
        (("--",), rf"(?i)--[a-z-]{{0,20}}?{_NAME} (?!-)(?P<secret>{_BARE}++)", _is_random),
        (("</",), rf"(?i)(?P<name>{_NAME})>(?P<secret>[^\s<>]{{1,4000}}+)</[\w:.-]{{0,40}}?(?P=name)>", _is_literal),
        (
            _NAME_HINTS,
            rf"(?i)(?P<name>{_NAME})(?:{_QUOTE}?\]?[ \t]{{0,8}}(?:=>|:=|[:=])[ \t]{{0,8}}b?|{_QUOTE} value=)"
            rf"(?P<quote>{_QUOTE})(?![,:)\]}}> ]|/>)"
            r"(?P<secret>(?>(?:(?!(?P=quote)|</|\"[,>}])(?:\\.|[^\n\\])){1,4000}))(?P=quote)",
            _is_literal,
        ),
        (
            _NAME_HINTS,
            rf"(?i)(?P<name>{_NAME})(?P<sign>=|: ?| = )(?![=>:])(?P<secret>{_BARE}++)",
            _is_setting,
        ),
    ]
]
_KEY_BLOCK = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----)((?>(?:[^-\"<]|-(?!----)){0,16000}))")
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{16,}+=*|(?<![\w+/\\])[A-Za-z0-9+/]++=+(?=\\n|\s*$)")


def mask(text: str) -> str:
    """The text with each secret replaced by MASK. Masking it again changes nothing."""
    text = _KEY_BLOCK.sub(lambda block: block[1] + _KEY_LINE.sub(MASK, block[2]), text)
    return environment_secrets().replace("".join(map(_mask_lines, _SOME_LINES.findall(text))), MASK)


@cache
def environment_secrets() -> KnownSecrets:
    """The values of variables with a telling name, unless they only say where a secret is, and any of a known shape."""
    secrets = []
    for name, value in os.environ.items():
        if (_SECRET_KEY.search(name) or name.endswith("_KEY")) and not _PLACE.match(value):
            secrets.append(value)
        for _, pattern, check in _RULES:
            secrets += [match["secret"] for match in pattern.finditer(value) if check(match)]
    return KnownSecrets(secret for secret in secrets if not _PLACE.match(secret))


def _mask_lines(text: str) -> str:
    lowered, assigns = text.lower(), "=" in text or _SINGLE_COLON.search(text)
    for hints, pattern, check in _RULES:
        if (assigns or hints is not _NAME_HINTS) and any(map(lowered.__contains__, hints)):
            text = _hide(text, pattern, check)
    return text


def _hide(text: str, pattern: re.Pattern[str], check: Callable[[re.Match[str]], bool]) -> str:
    def replace(match: re.Match[str]) -> str:
        if _NO_SECRET.fullmatch(match["secret"]) or not check(match):
            return match[0]
        return text[match.start() : match.start("secret")] + MASK + text[match.end("secret") : match.end()]

    return pattern.sub(replace, text)


def clean(text: str) -> str:
    """Text fit to store and show: no colour codes, no lone surrogates, no secrets."""
    text = uncoloured(text)
    return mask(text if text.isascii() else _SURROGATES.sub("\ufffd", text))


def uncoloured(text: str) -> str:
    escapes = ("\x1b", "#x1B", "&#27;", "\ufffd")  # XML writers spell it out, or replace it
    return _ESCAPES.sub("", text) if any(escape in text for escape in escapes) else text


def mask_value(value: JsonValue) -> JsonValue:
    """Clean every string in a JSON value, and hide whole those that a telling key holds."""
    return _mask_value(value, secret=False)


def _mask_value(value: JsonValue, *, secret: bool) -> JsonValue:
    if isinstance(value, dict):
        return {
            clean(key): _mask_value(item, secret=secret or bool(_SECRET_KEY.search(key))) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_mask_value(item, secret=secret) for item in value]
    if isinstance(value, str):
        return MASK if secret and value else clean(value)
    return value
