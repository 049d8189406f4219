"""One example from a failing test: an assertion, or one row of its table, with the literals that feed it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from mendloop.workers.gate.experiment.testcode import TestFile, descendants, text_of
from mendloop.workers.gate.experiment.words import Words, telling, words
from mendloop.workers.gate.tricks.grammars import MEANINGS
from mendloop.workers.gate.tricks.syntax import scalar

MAX_ROWS = 200
_LOOK_BEHIND_BYTES = 200  # before a literal, for a name such as `want` or `expected`
_ARGUMENTS = ("argument_list", "arguments", "token_tree")
_INTERPOLATED = ("interpolation", "template_substitution", "string")
_MATCHER = re.compile(
    r"assert\w*|expect\w*|check|verify|require|to(?:Be|Equal|StrictEqual|Throw|Match|Contain|Have)\w*|ok|is|eql|same"
    r"|(?i:(?:is|deep|strict|not)*equals?(?:to)?)|approx|raises|throws|rejects|Some|Ok|Err|vec|of|asList|from|abs|Abs"
    r"|Decimal|BigDecimal|if|"
)
_HELPER = re.compile(r"(?:self\.)?(?:check|verify|expect\w|assert(?!_eq|_ne|!|Equal|True|False|That|Array)\w)\w*\(")
_TITLED = re.compile(rb"(?:\b(?:it|test|describe|Run|subTest|DisplayName|\w+Source|parametrize)|\))\(\s*$")
_PRINTED = re.compile(rb"(?:print\w*|console\.\w+|AssertionError)\([^;\n]*$")
_LOADED = re.compile(rb"\b(?:require|import|import_module|importorskip|patch|mock|include_str!)\(\s*$")
_READS = re.compile(
    r"\b(?:open|Open|[rR]ead_?(?:[fF]ile|text|bytes|to_string|All|String)\w*|include_str!|getResource\w*)\("
)
_DATA_FILE = re.compile(
    r"(?:[\w./-]+\.(?:json|csv|tsv|txt|ya?ml|toml|xml|ini|dat|log|golden|properties)|[./]*(?:testdata|fixtures|data))"
)
_COMPARES = re.compile(r"[=!]=|[Ee]qual|toBe(?:CloseTo)?\(|assert_eq|\bis\b")
_LABEL = re.compile(rb"""\b(?:name|desc\w*|title|label|ids?|msg|scope|reason)["']?\s*[:=]\s*$""")
_WANTED = re.compile(rb"""(?i)\b(?:want|exp(?:ect\w*)?\b|out(?:put)?\b)\w*["']?\s*(?::[^=,\n]*=|:|=(?!=))[^:=]*$""")


@dataclass(frozen=True)
class Edit:
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Slot:
    """A literal in a test, or the last item of a list, which has no value."""

    where: Edit
    value: object


@dataclass(frozen=True)
class Example:
    title: str
    inputs: tuple[Slot, ...] = ()
    expected: tuple[object, ...] = ()
    list_ends: tuple[Slot, ...] = ()
    isolation: tuple[Edit, ...] = ()  # takes out the table's other rows
    vocabulary: Words = frozenset()  # of its whole file
    reads_files: bool = False
    is_named_by_row: bool = False  # so that the test's name may change with its inputs

    @property
    def input_words(self) -> Words:
        return words(tuple(slot.value for slot in self.inputs))

    @property
    def title_text(self) -> str:
        return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.title).lower()

    @property
    def title_words(self) -> Words:
        return words(self.title_text)

    def likeness(self, message: Words) -> int:
        """How many of its literals are in a failure's message."""
        own = (*(slot.value for slot in self.inputs), *self.expected)
        return len({found for value in own if (found := words(value)) and found <= message})


def examples_at(title: str, claims: Sequence[tuple[TestFile, Node]]) -> Iterator[Example]:
    """`claims` are the statements that failed. Where they run for each row of a table, each row is an example."""
    inputs: list[Slot] = []
    expected: list[Slot] = []
    ends: list[Slot] = []
    table = next(((file, rows) for file, claim in claims if (rows := file.table_for(claim))), None)
    context = [found for file, claim in claims for found in file.context_of(claim)]
    reads_files = any(_READS.search(text_of(statement)) for _, statement in context)
    for home, statement in context:
        is_claim = home.is_assertion(statement)
        nodes = [node for node in descendants(statement) if not (table and _is_among(home, node, *table))]
        slots = [(slot, node) for node in nodes for slot in _slots(home, node)]
        slots = [(slot, node) for slot, node in slots if not (reads_files and _DATA_FILE.fullmatch(str(slot.value)))]
        fed = [slot for slot, node in slots if _is_input(home, node, statement, in_claim=is_claim)]
        expected += [slot for slot, _ in slots if slot not in fed]
        if not fed and _HELPER.match(text_of(statement)):  # any of its arguments may be an input
            fed = [slot for slot, _ in slots]
        inputs += fed
        ends += _list_ends(home, nodes, fed)
    vocabulary = frozenset().union(*(words(file.source.decode()) for file, _ in claims))
    own_name = title.rpartition(" > ")[2].encode()
    has_computed_name = bool(claims) and not any(own_name in file.source for file, _ in claims)
    is_named_by_row = has_computed_name and bool(table)
    if has_computed_name:  # such a name repeats the inputs, and states nothing about them
        title = title.rpartition(" > ")[0]

    def example(more: Iterable[Slot], answers: Iterable[Slot], lists: Iterable[Slot], edits: Iterable[Edit]) -> Example:
        varied = tuple(slot for slot in dict.fromkeys((*more, *inputs)) if _can_vary(slot.value))
        values = tuple(slot.value for slot in (*expected, *answers))
        list_ends = tuple(dict.fromkeys((*ends, *lists)))
        return Example(title, varied, values, list_ends, tuple(edits), vocabulary, reads_files, is_named_by_row)

    if not table:
        yield example((), (), (), ())
        return
    file, rows = table
    ends_in_answer = not expected and any(_COMPARES.search(text_of(statement)) for _, statement in context)
    for row in rows[:MAX_ROWS]:
        cells, answers = _cells(file, row)
        if ends_in_answer:
            cells = [cell for cell in cells if cell not in answers] or cells
        inner = [node for node in descendants(row) if node != row and node.parent != row.parent]
        yield example(cells, answers, _list_ends(file, inner, cells), _isolation(file, rows, row))


def _can_vary(value: object) -> bool:
    return bool(words(value) if isinstance(value, str) else telling(value))


def _is_among(home: TestFile, node: Node, file: TestFile, rows: Sequence[Node]) -> bool:
    return home is file and rows[0].start_byte <= node.start_byte < rows[-1].end_byte


def _slots(file: TestFile, node: Node) -> list[Slot]:
    """Titles, labels, messages and the names of modules are not data."""
    meaning, text, before = MEANINGS.get(node.type), text_of(node), file.text_before(node)
    where = Edit(file.path, node.start_byte, node.end_byte, text)
    if meaning == "number" and node.is_named:
        return [Slot(where, scalar(text))]
    quoted = re.fullmatch(r"""(?s)(\w*#*("{3}|'{3}|["'`]))(.*)(\2#*)""", text)
    if meaning != "string" or not quoted or any(part.type in _INTERPOLATED for part in node.named_children):
        return []
    is_docstring = node.parent and node.parent.type == "expression_statement"
    is_titled = (
        _TITLED.search(before) or _PRINTED.search(before) or (_LABEL.search(before) and not _is_argument(file, node))
    )
    if is_titled or is_docstring or _LOADED.search(before) or re.search(r"%[+#.\d]*[vdsqfw]\b|\{\w*:?\??\}", text):
        return []
    inside = Edit(file.path, where.start + len(quoted[1]), where.end - len(quoted[4]), quoted[3])
    return [Slot(inside, re.sub(r"\\[nrt]", " ", quoted[3]))]


def _is_argument(file: TestFile, node: Node) -> bool:
    """Whether it is handed to the code under test: a call that is no matcher, and no decorator."""
    outer = node.parent
    while outer and not outer.type.endswith(("block", "statement", "statement_list", "decorator", "function")):
        if outer.type in _ARGUMENTS and text_of(outer).startswith("("):
            callee = re.search(rb"(\w*)!?$", file.text_before(outer))
            name = callee[1].decode() if callee else ""
            if not _MATCHER.fullmatch(name) and name not in ("each", "parametrize", "param", "fixture"):
                return True
        outer = outer.parent
    return False


def _is_input(file: TestFile, node: Node, statement: Node, *, in_claim: bool) -> bool:
    if in_claim:
        return _is_argument(file, node)
    return not _WANTED.search(file.source[statement.start_byte : node.start_byte][-_LOOK_BEHIND_BYTES:])


def _cells(file: TestFile, row: Node) -> tuple[list[Slot], list[Slot]]:
    """A row's inputs and answers. Where no cell is named as the answer, the last one may be either."""
    slots = [(slot, node) for node in descendants(row) for slot in _slots(file, node)]
    if len(slots) == 1 and slots[0][1] == row and b"CsvSource" in file.source:
        parts = list(_comma_separated(slots[0][0].where))
        return parts, parts[-1:]
    named = [slot for slot, node in slots if not _is_input(file, node, row, in_claim=False)]
    if named:
        return [slot for slot, _ in slots if slot not in named], named
    body = next((node for node in descendants(row) if len(node.named_children) > 1 and _is_record(node)), row)
    last = body.named_children[-1].start_byte if body.named_children and _is_record(body) else row.end_byte
    return [slot for slot, _ in slots], [slot for slot, node in slots if node.start_byte >= last]


def _is_record(node: Node) -> bool:
    return MEANINGS.get(node.type) in ("list", "map", "pair") or node.type in _ARGUMENTS


def _comma_separated(line: Edit) -> Iterator[Slot]:
    for cell in re.finditer(rb"(?<=')[^',][^']*(?=')|[^,'\s](?:[^,']*[^,'\s])?", line.text.encode()):
        text = cell[0].decode()
        value = scalar(text) if re.fullmatch(r"-?[\d.]+", text) else text
        yield Slot(Edit(line.path, line.start + cell.start(), line.start + cell.end(), text), value)


def _list_ends(file: TestFile, nodes: Iterable[Node], inputs: Sequence[Slot]) -> Iterator[Slot]:
    """The last item of each outermost list of inputs, after which another can be put."""
    covered_until = 0
    for node in nodes:
        is_list = text_of(node).startswith("[") and node.type in ("list", "array", "array_expression", "token_tree")
        is_list |= node.type == "array_initializer" or bool(re.search(rb"(\]\w+|\.of|asList)$", file.text_before(node)))
        holds_input = any(node.start_byte < slot.where.start < node.end_byte for slot in inputs)
        if is_list and holds_input and node.start_byte >= covered_until and node.named_children:
            covered_until, last = node.end_byte, node.named_children[-1]
            start = last.start_byte
            if node.type == "token_tree":  # whose items are not parsed
                separators = [part for part in node.children if part.type in (",", "[") and part.end_byte <= start]
                start = separators[-1].end_byte
            yield Slot(Edit(file.path, last.end_byte, last.end_byte, file.source[start : last.end_byte].decode()), None)


def _isolation(file: TestFile, rows: Sequence[Node], row: Node) -> Iterator[Edit]:
    """The edits that take the other rows out of a table. Line numbers stay as they are."""
    for start, end in ((rows[0].start_byte, row.start_byte), (row.end_byte, rows[-1].end_byte)):
        newlines = "\n" * file.source.count(b"\n", start, end)
        is_after = start == row.end_byte
        has_comma = is_after and newlines and file.source[end : end + 1] == b","
        if has_comma:  # it moves up to the row, since Go allows no line break before it
            yield Edit(file.path, start, end + 1, f",{newlines}")
        else:
            yield Edit(file.path, start, end, newlines)
    # The type of a Rust array says how long it is.
    if length := re.search(rb";\s*(\d+)\]\s*=\s*\[\s*$", file.source[: rows[0].start_byte]):
        yield Edit(file.path, length.start(1), length.end(1), "1")
