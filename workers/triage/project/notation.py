"""How designs write routes, statuses and fields, whether in a listing, a table or a sentence."""

import re
from dataclasses import replace

from mendloop.workers.triage.project.endpoints import METHODS, TYPE_NAMES, Endpoint, Field, field_from

_METHOD = rf"(?<![A-Za-z])(?P<method>{'|'.join(METHODS)})(?![A-Za-z])"
_PATH = r"(?P<path>/(?:[\w{}<>:*/-]|\.(?=\w))*(?<!:))(?P<query>\?[\w=&{}<>.-]+)?"
_LABEL = r"(?i:method|path|url|route|(?:请求)?(?:方法|方式|路径|地址))"
_GAP = rf"[\s`|:：(（*-]{{0,9}}(?:(?:{_LABEL}|requests?|to|on|at|请求|到)[\s`|:：]{{0,9}}){{0,2}}"
METHOD_FIRST = re.compile(_METHOD + _GAP + _PATH, re.ASCII)
PATH_FIRST = re.compile(rf"(?<![\w/]){_PATH}{_GAP}{_METHOD}", re.ASCII)
HALF_A_ROUTE = re.compile(rf"\W*{_LABEL}\W")
# Three digits are an amount, not a status, after a comparison or a JSON key, or before a unit of measure.
STATUS = re.compile(
    r"(?<![\w.,$¥€£/=<>≤≥-])(?<!than )(?<!most )(?<!least )(?<!up to )(?<!above )(?<!below )(?<!over )"
    r'(?<![过多于] )(?<![过多于])(?<!(?<!status)": )'
    r"(20[0-7]|30[1-478]|4[01]\d|42[2-9]|431|451|50[0-47])"
    r"(?![\w%-]|[.,]\d|\s*(?:ms|seconds|minutes|days|cents|characters|bytes|items|points)\b|\s*[个元分秒天字件次克毫])",
    re.ASCII,
)
REQUEST = re.compile(r"(?i)\b(?:request|takes|accepts|send(?:s|ing)?|parameters?|query)\b|请求|入参|参数")
RESPONSE = re.compile(r"(?i)\b(?:responses?|returns|answers|replies|reply)\b|响应|返回|出参")
OUTCOME = re.compile(r"(?i)(?:errors?|success|status|http)\b|错误|成功|失败|状态码")

_NAME = r"(?<![\w/-])[`\"']?(?P<name>[A-Za-z_]\w*)[`\"']?\??"
_TYPE = rf"(?P<type>(?:{'|'.join(sorted(TYPE_NAMES, key=len, reverse=True))})(?:\[\])?)(?!\w)"
TYPED_FIELD = re.compile(
    rf"{_NAME}\s*(?:[:：(（|–—为是]|(?<=`)[,，]?\s*(?:as |is )?)\s*(?:an? )?(?:optional )?[`\"]?{_TYPE}",
    re.ASCII,
)
TYPE_FIRST_FIELD = re.compile(rf"(?<![\w`]){_TYPE} ?`(?P<name>[A-Za-z_]\w*)`", re.ASCII)
VALUED_FIELD = re.compile(
    rf"""{_NAME}\s*[:=]\s*(?:["'](?P<text>[^"']*)["']|(?P<other>[\[{{]|(?<=": )[\dtf]))""", re.ASCII
)
BRACED_FIELD = re.compile(r"[{,]\s*[\"']?([A-Za-z_]\w*)[\"']?\??\s*(?=[:,}])(?=[^}]*\})", re.ASCII)
EXAMPLE_TYPES = {"[": "array", "{": "object", "t": "boolean", "f": "boolean"}


def route_in(text: str) -> re.Match[str] | None:
    return METHOD_FIRST.search(text) or PATH_FIRST.search(text)


def is_entry(text: str) -> bool:
    """Whether the text opens as a line of an endpoint's listing does."""
    return any(
        opening.match(text.lstrip("#-*+`→=>| ")) for opening in (STATUS, REQUEST, RESPONSE, OUTCOME, TYPED_FIELD)
    )


def note(endpoint: Endpoint, text: str, shape: dict[str, Field]) -> dict[str, Field]:
    """Record the statuses and fields in the text. Returns the shape to which further fields belong."""
    lead, *rest = STATUS.split(METHOD_FIRST.sub("", text))
    if REQUEST.search(lead):
        shape = endpoint.request
    elif RESPONSE.search(lead):
        shape = next((fields for status, fields in endpoint.responses.items() if status < 300), {})
    shape.update(_fields(lead) | shape)
    for status, words in zip(rest[::2], rest[1::2], strict=True):
        shape = endpoint.responses.setdefault(int(status), {})
        for name, new in _fields(words).items():
            shape[name] = replace(new, values=new.values | shape.get(name, new).values)
    return shape


def _fields(text: str) -> dict[str, Field]:
    fields = dict.fromkeys(BRACED_FIELD.findall(text), Field())
    for found in VALUED_FIELD.finditer(text):
        other = found["other"]
        fields[found["name"]] = Field(EXAMPLE_TYPES.get(other, "")) if other else field_from(found["text"])
    typed = (*TYPE_FIRST_FIELD.finditer(text), *TYPED_FIELD.finditer(text))
    return fields | {found["name"]: field_from(found["type"]) for found in typed}
