"""A test file's statements: which one is at a line, what it depends on, and the table that it runs for."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node, Parser

from mendloop.workers.gate.experiment.inline_tests import inline_test_spans
from mendloop.workers.gate.tricks.grammars import MEANINGS, language, suffix_of

_BLOCKS = ("block", "statement_block", "statement_list", "module", "program", "source_file", "class_body")
_BLOCKS_AND_MODULES = (*_BLOCKS, "declaration_list")
_TABLES = ("list", "map")
_ASSERTION = re.compile(
    r"\s*(?:await |with |return )?(?:\w+\.)*(?:assert|expect(?!ed)|check\w*\(|verify\w*\(|require\.|raises|should)"
    r"|\s*t\.\w+\(|\s*if\b(?s:.*)(?:\b[tb]\.(?:Error|Fatal|Fail)|\bthrow |\braise |panic!|fail\(|FAIL)"
)
_SETUP = re.compile(r"\s*(?:def setUp|def setup|before(?:Each|All)?\(|@Before)")
_DEFINITION = ("definition", "declaration", "declarator", "_item", "_spec", "assignment")
_DEPTH_OF_NAMES = 3  # how far a chain of definitions that name each other is followed
_MAX_WRAPPERS = 2  # around a definition, as `export` and `const` are around `x = 1`
_LOOK_BEHIND_BYTES = 60


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(current.named_children)


def _ancestry(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _is_statement(node: Node) -> bool:
    is_part = node.type in _BLOCKS or "comment" in node.type
    return bool(node.parent and node.parent.type in _BLOCKS_AND_MODULES) and not is_part


class TestFile:
    """`fixtures` are files whose definitions it can use without an import."""

    __test__ = False

    def __init__(self, path: str, text: str, fixtures: Sequence["TestFile"] = ()) -> None:
        self.path, self.source, self._fixtures = path, text.encode(errors="replace"), fixtures
        self._root = Parser(language(suffix_of(path))).parse(self.source).root_node
        spans = inline_test_spans(path, text) or [range(len(self.source))]
        statements = filter(_is_statement, descendants(self._root))
        self.statements = [node for node in statements if any(node.start_byte in span for span in spans)]

    def text_before(self, node: Node) -> bytes:
        return self.source[max(node.start_byte - _LOOK_BEHIND_BYTES, 0) : node.start_byte]

    def is_assertion(self, statement: Node) -> bool:
        text = text_of(statement)
        is_one_line_test = re.match(r"(?:it|test)\b[^{]*=>\s*(?:assert|expect)|(?:it|test)\.each", text)
        return bool(_ASSERTION.match(text) or is_one_line_test) and not text.startswith("t.Run")

    def statement_at(self, line: int) -> Node | None:
        """Where a test reports a failure under an `if`, that is the assertion."""
        spanning = [n for n in self.statements if n.start_point[0] < line <= n.end_point[0] + 1]
        conditions = [n for n in spanning[:-1] if n.type.startswith("if_") and self.is_assertion(n)]
        candidates = conditions or spanning
        return candidates[-1] if candidates else None

    def context_of(self, claim: Node) -> list[tuple["TestFile", Node]]:
        """The claim, the steps of its test that lead up to it, and the definitions that those name."""
        found = [claim]
        if not self.is_assertion(claim):
            later = (n for n in self.statements if n.parent == claim.parent and n.start_byte > claim.start_byte)
            found += [n for n in later if self.is_assertion(n)][:1]
        for level in filter(_is_statement, _ancestry(claim)):
            before = [n for n in self.statements if n.parent == level.parent and n.end_byte <= level.start_byte]
            found += [n for n in before if _SETUP.match(text_of(n))]
            if any(MEANINGS.get(outer.type) == "function" for outer in _ancestry(level.parent)):
                found += [n for n in before if self._is_step(n)]
        context = self._with_definitions(claim, found)
        return [(file, n) for file, n in context if n in found or not file._asserts(n)]

    def _asserts(self, statement: Node) -> bool:
        return any(self.is_assertion(n) for n in descendants(statement) if _is_statement(n))

    def _is_step(self, statement: Node) -> bool:
        """Neither another test nor an earlier assertion, nor what only an earlier assertion reads."""
        return not _defined_by(statement) and not self._asserts(statement)

    def _with_definitions(self, claim: Node, start: Sequence[Node]) -> list[tuple["TestFile", Node]]:
        around = list(_ancestry(claim))
        visible = [
            (self, n)
            for n in self.statements
            if n.parent in around and n not in around and (n.end_byte <= claim.start_byte or not _is_local(n))
        ]
        shared = [(file, n) for file in self._fixtures for n in file.statements if n.parent == file._root]
        definitions = {name: (file, n) for file, n in (*shared, *visible) for name in _defined_by(n)}
        found = dict.fromkeys((self, n) for n in start)
        for _ in range(_DEPTH_OF_NAMES):
            names = re.findall(r"\w+", " ".join(text_of(n) for _, n in found))
            found |= dict.fromkeys(definitions[name] for name in names if name in definitions)
        return list(found)

    def table_for(self, claim: Node) -> list[Node]:
        """The rows that a loop, a decorator or an annotation around the claim runs it for."""
        for outer in (*[n for n in descendants(claim) if n.type == "call_expression"][:1], *_ancestry(claim)):
            for head in _heads(outer):
                for file, node in self._with_definitions(outer, [head]):
                    if file is self and (table := next(filter(self._is_table, descendants(node)), None)):
                        return _rows(table)
        # JUnit 4 runs every test of a class for the rows that one method gives.
        providers = (node for node in self.statements if re.match(r"@(?:\w+\.)?Parameters\b", text_of(node)))
        table = next((node for provider in providers for node in descendants(provider) if self._has_rows(node)), None)
        return _rows(table) if table else []

    def _has_rows(self, node: Node) -> bool:
        return self._is_table(node) and len(node.named_children) > 1

    def _is_table(self, node: Node) -> bool:
        if node.type == "argument_list":
            return bool(re.search(rb"(?:\.of|asList)$", self.text_before(node)))
        is_list = MEANINGS.get(node.type) in _TABLES and text_of(node).startswith(("[", "{", "("))
        is_names = self.text_before(node).rstrip().endswith(b"parametrize(") or node.type.endswith(("pattern", "_list"))
        return (is_list and not is_names) or node.type == "element_value_array_initializer"


def _rows(table: Node) -> list[Node]:
    return [row for row in table.named_children if "comment" not in row.type]


def _is_local(statement: Node) -> bool:
    return any(MEANINGS.get(outer.type) == "function" for outer in _ancestry(statement.parent))


def _heads(node: Node) -> list[Node]:
    """The parts of a loop, a decorated function or a call of `each` that say what it runs for."""
    if node.type.startswith(("for_", "enhanced_for")):
        return [part for part in node.named_children if part != node.child_by_field_name("body")]
    if node.type == "call_expression" and (callee := node.child_by_field_name("function")):
        return [callee] if re.search(r"\.each\b|\.forEach$", text_of(callee)) else []
    marks = (part for part in node.named_children if part.type in ("decorator", "modifiers"))
    return [mark for mark in marks if re.search(r"parametrize|Source\b", text_of(mark))]


def _defined_by(statement: Node, depth: int = 0) -> list[str]:
    if statement.type.endswith(_DEFINITION):
        for field in ("name", "left", "pattern"):
            if (target := statement.child_by_field_name(field)) and not re.search(r"[.\[]\S*$", text_of(target)[1:]):
                return re.findall(r"\w+", text_of(target))
    is_wrapper = statement.type.endswith((*_DEFINITION, "expression_statement", "export_statement", "spec_list"))
    if depth == _MAX_WRAPPERS or not is_wrapper:
        return []
    return [name for part in statement.named_children for name in _defined_by(part, depth + 1)]
