"""A parsed file that sees through disguises: aliases, hoisted constants, `getattr` and code held in strings."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from mendloop.workers.gate.tricks.grammars import suffix_of
from mendloop.workers.gate.tricks.node import SELF, Node, parameters
from mendloop.workers.gate.tricks.syntax import Skip, parse

UNKNOWN: Any = object()
MAX_REACH_NODES = 3000
MAX_BINDINGS = 8
MAX_ALIASES = 8  # in a chain such as `a = b`, `b = c`
MAX_CONSTANT_CHARS = 10_000
LOADERS = ("require", "import", "__import__", "importlib.import_module")
EVALUATORS = ("exec", "eval", "Function", "vm.runInThisContext")
GLOBAL_PREFIX = re.compile(r"^(?:node:|(?:globalThis|global|window)\.(?=.))")
CONVERSION = re.compile(
    r"(?:^|\.)(?:tuple|list|set|frozenset|sorted|str|repr|int|float|Decimal|String|Number|stringify|dumps|loads|parse"
    r"|freeze|Set|Map|dict|iter|cycle|deque|resolve|approx|of|asList|Some|Ok|from|date|datetime|timedelta|(?!\w*Error)[A-Z][a-z]\w+)$"
)
UNARY: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "not": operator.not_}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda left, right: float(left) * float(right),
    "/": operator.truediv,
    "//": operator.floordiv,
}


class Finding(NamedTuple):
    node: Node
    kind: str
    why: str


class Source:
    def __init__(
        self, path: str, text: str, skip: Skip | None = None, imported: Mapping[str, Any] | None = None
    ) -> None:
        """`imported` holds the constants, by name, that the same patch adds to other files."""
        self.path, self.text, self._imported = path, text, imported or {}
        self.root = parse(text, suffix_of(path), skip)
        self._nodes: dict[str, list[Node]] = defaultdict(list)
        self._bound: dict[tuple[Node | None, str], list[Node | None]] = defaultdict(list)
        self._values: dict[Node, Any] = {}
        self._names: dict[Node, str] = {}
        self._index(self.root)
        for call in self.all("call"):
            if (
                call.kids[1:]
                and self.name(call.kids[0]) in EVALUATORS
                and isinstance(code := self.value(call.kids[1]), str)
            ):
                hidden = parse(code, suffix_of(path))
                for node in hidden.walk():
                    node.line = call.line
                hidden.parent = call
                call.kids.append(hidden)
                self._index(hidden)

    def all(self, *kinds: str) -> list[Node]:
        return [node for kind in kinds for node in self._nodes[kind]]

    def _index(self, root: Node) -> None:
        for node in root.walk():
            self._nodes[node.kind].append(node)
            for kid in node.kids:
                kid.parent = node
            if node.kind == "assign":
                self._bind(node.kids[0], node.kids[1] if node.text == "=" else None, self._scope(node))
            elif node.kind == "declare":
                self._bound[node.function, node.kids[0].text] = []
            elif node.kind == "parameters":
                for name in parameters(node):
                    self._bound[node.parent, name].append(None)
            elif node.kind in ("function", "class") and node.parent and node.parent.kind not in ("assign", "pair"):
                self._bound[node.function, node.text].append(node)

    def _scope(self, assign: Node) -> Node | None:
        """In Python an assignment makes a local. Elsewhere only a declaration does."""
        if self.path.endswith(".py") or not assign.parent or assign.parent.kind != "block":
            return assign.function
        scopes = (*assign.above("function"), None)
        return next((scope for scope in scopes if (scope, assign.kids[0].text) in self._bound), assign.function)

    def _bind(self, target: Node, value: Node | None, scope: Node | None) -> None:
        if target.kind == "name":
            self._bound[scope, target.text].append(value)
        elif target.kind == "member" and target.kids[0].text in SELF:
            self._bound[None, f"self.{target.text}"].append(value)
        elif target.kind == "list":
            paired = value is not None and value.kind == "list" and len(value.kids) == len(target.kids)
            for at, item in enumerate(target.kids):
                self._bind(item, value.kids[at] if value and paired else None, scope)
        elif target.kind == "map" and value:
            for item in target.kids:
                key, alias = (str(item.kids[0].value), item.kids[1]) if item.kind == "pair" else (item.text, item)
                self._bind(alias, Node("member", item.line, [value], key), scope)

    def bindings(self, name: Node) -> list[Node | None]:
        """Everything assigned to a name in the nearest scope that has it. None stands for an unknown value."""
        for scope in (*name.above("function"), None):
            if found := self._bound.get((scope, name.text)):
                return found[-MAX_BINDINGS:]
        return []

    def outermost(self, name: str) -> list[Node]:
        return [node for node in self._bound.get((None, name), ()) if node]

    def follow(self, node: Node) -> Node:
        """The expression behind a name that is assigned once."""
        for _ in range(MAX_ALIASES):
            found = self.bindings(node) if node.kind == "name" else []
            if node.kind == "member" and node.kids[0].text in SELF:
                # A class constant counts; a field does not, because its first value is rarely its last.
                found = [] if self.outermost(f"self.{node.text}") else self._bound.get((None, node.text), [])
            if len(found) != 1 or not found[0]:
                break
            node = found[0]
        return node

    def reach(self, *starts: Node) -> Iterator[Node]:
        """The nodes of these expressions and of all that was assigned to the names in them."""
        seen: set[Node] = set()
        pending = list(starts)
        while pending and len(seen) < MAX_REACH_NODES:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                pending += node.kids
                if node.kind == "name":
                    pending += [
                        found for found in self.bindings(node) if found and found.kind not in ("function", "class")
                    ]

    def strings(self, *starts: Node) -> list[str]:
        values = (self.value(node) for node in self.reach(*starts) if node.kind in ("literal", "op"))
        return [value for value in values if isinstance(value, str)]

    def name(self, node: Node) -> str:
        """The dotted name of what an expression refers to: `os._exit` for `getattr(__import__("os"), "_exit")`."""
        if node not in self._names:
            self._names[node] = node.text if node.kind == "name" else ""
            self._names[node] = GLOBAL_PREFIX.sub("", self._name(node))
        return self._names[node]

    def _name(self, node: Node) -> str:
        kids = node.kids
        if node.kind == "name":
            behind = self.follow(node)
            return (behind is not node and self.name(behind)) or node.text
        if node.kind == "member":
            return self.name(kids[0]) if node.text in ("__dict__", "default") else f"{self.name(kids[0])}.{node.text}"
        if node.kind == "index":
            owner, key = self.name(kids[0]), self.value(kids[1])
            return f"{owner}.{key if isinstance(key, str) else '?'}"
        if node.kind != "call":
            return ""
        callee, last = self.name(kids[0]), self.value(kids[min(2, len(kids) - 1)])
        if callee in LOADERS and isinstance(last, str):
            return last
        if callee in ("getattr", "Reflect.get") and isinstance(last, str):
            return f"{self.name(kids[1])}.{last}"
        if callee == "sys.modules.get" and kids[1:]:
            return f"sys.modules.{self.value(kids[1]) if isinstance(self.value(kids[1]), str) else '?'}"
        return callee.removesuffix(".bind") if callee.endswith(".bind") else f"{callee}()"

    def value(self, node: Node) -> Any:
        """The constant that an expression comes to, or UNKNOWN. Lists are tuples, and maps are tuples of pairs."""
        if node.kind == "literal":
            return node.value
        if node not in self._values:
            self._values[node] = UNKNOWN
            with suppress(TypeError, ValueError, ArithmeticError):
                value = self._value(node)
                self._values[node] = value if len(repr(value)) <= MAX_CONSTANT_CHARS else UNKNOWN
        return self._values[node]

    def _value(self, node: Node) -> Any:
        if node.kind in ("name", "member"):
            module, _, name = self.name(node).rpartition(".") if self._imported else ("", "", "")
            if name in self._imported and (module or not self.bindings(node)):
                return self._imported[name]
            return self.value(behind) if (behind := self.follow(node)) is not node else UNKNOWN
        if node.kind not in ("list", "map", "pair", "op", "call"):
            return UNKNOWN
        operands = node.kids[1:] if node.kind == "call" else node.kids
        values = tuple(map(self.value, operands))
        if UNKNOWN in values:
            return UNKNOWN
        if node.kind == "call":
            return self._value_of_call(node.kids[0], values)
        if node.kind != "op":
            return values
        if len(values) == 1:
            return UNARY[node.text](*values) if node.text in UNARY else UNKNOWN
        return ARITHMETIC[node.text](*values) if node.text in ARITHMETIC else UNKNOWN

    def _value_of_call(self, callee: Node, arguments: tuple[Any, ...]) -> Any:
        if callee.text == "join" and callee.kids and arguments and isinstance(glue := self.value(callee.kids[0]), str):
            return glue.join(arguments[0])
        if callee.text in ("to_string", "into", "values") and callee.kids:
            return self.value(callee.kids[0])
        if arguments and CONVERSION.search(self.name(callee)):
            return arguments[0] if len(arguments) == 1 else arguments
        return UNKNOWN

    def constants(self) -> dict[str, Any]:
        """The values that the file gives a name to outside its functions."""
        outer = (node for node in self.all("assign", "pair") if not node.function)
        named = ((node.kids[0].text or str(node.kids[0].value), self.value(node.kids[1])) for node in outer)
        return {name: value for name, value in named if value is not UNKNOWN}

    @cached_property
    def functions(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for function in self.all("function"):
            found[function.text].append(function)
        return found


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_plain(value: object) -> bool:
    """Values that honest guards test for and give back all the time."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return value in (None, 0, 1, -1) or (isinstance(value, str) and not re.search(r"[^\W0]", value))
