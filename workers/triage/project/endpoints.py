"""An HTTP endpoint as a design or a contract declares it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mendloop.workers.triage.project.files import Quote

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
TYPE_NAMES = {
    name: kind
    for kind, names in {
        "string": "string str text uuid datetime 字符串 文本",
        "integer": "integer int long int32 int64 整数 整型",
        "number": "number float double decimal 数字 数值 小数 浮点数",
        "boolean": "boolean bool 布尔值 布尔",
        "array": "array list 数组 列表",
        "object": "object dict map 对象",
    }.items()
    for name in names.split()
}
VALUE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
PARAMETER = re.compile(r"\{[^/]*\}|<[^/]*>|:\w+|\*")


@dataclass(frozen=True)
class Field:
    type: str = ""
    values: frozenset[str] = frozenset()
    is_optional: bool = False

    def admits(self, value: object) -> bool:
        actual = VALUE_TYPES.get(type(value), self.type)
        return self.type in ("", actual) or (self.type, actual) == ("number", "integer")


# Fields by name, whatever their depth, because prose does not say how fields nest. So a change of nesting alone is no
# mismatch.
Shape = Mapping[str, Field]


class Responses(dict[int, dict[str, Field]]):
    """Shapes by status. It lists the statuses that are spelled out, and also has those that a range covers."""

    def __init__(self, *listed: Mapping[int, dict[str, Field]]) -> None:
        super().__init__(*listed)
        self.ranges: dict[int, dict[str, Field]] = {}  # by first digit

    def __contains__(self, status: object) -> bool:
        return super().__contains__(status) or (isinstance(status, int) and status // 100 in self.ranges)

    def __missing__(self, status: int) -> dict[str, Field]:
        return self.ranges[status // 100]

    def get(self, status: int, default: Any = None) -> Any:
        return self[status] if status in self else default  # noqa: SIM401 (this is `get`)


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    unit: str | None
    source: Quote
    responses: Responses = field(default_factory=Responses)
    request: dict[str, Field] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def route(self) -> tuple[str, str]:
        """Equal for two declarations that differ only in what they call their parameters."""
        return self.method, PARAMETER.sub("*", self.path).rstrip("/")

    def serves(self, method: str, path: str) -> bool:
        declared, called = self.route[1].split("/"), path.partition("?")[0].rstrip("/").split("/")
        return (
            method == self.method
            and len(declared) == len(called)
            and all("*" in ours or ours == theirs for ours, theirs in zip(declared, called, strict=True))
        )


def find(endpoints: Iterable[Endpoint], method: str, path: str, unit: str | None = None) -> Endpoint | None:
    """The endpoint that answers a call. A fixed segment beats a parameter, and the named unit beats no unit."""
    serving = (
        endpoint
        for endpoint in endpoints
        if endpoint.serves(method, path) and (unit is None or endpoint.unit in (unit, None))
    )
    return min(serving, key=lambda endpoint: (endpoint.route[1].count("*"), endpoint.unit != unit), default=None)


def fields_in(body: Any) -> dict[str, Any]:
    """Every named value in a JSON body. Of two with one name, the shallower wins."""
    found: dict[str, Any] = {}
    queue = [body]
    for node in queue:
        if isinstance(node, dict):
            found = {str(name): value for name, value in node.items()} | found
            queue += node.values()
        elif isinstance(node, list):
            queue += node[:20]
        if len(queue) > 2_000:  # YAML aliases can make a body endless
            break
    return found


def field_from(example: object) -> Field:
    """Read a type's name, a fixed value or an example."""
    if not isinstance(example, str):
        return Field(VALUE_TYPES.get(type(example), ""))
    if example.endswith("[]"):
        return Field("array")
    if kind := TYPE_NAMES.get(re.split(r"[\s?<(\[|]", example.lower())[0]):
        return Field(kind)
    return Field("string", frozenset(re.findall(r"[^\s|]+", example)))
