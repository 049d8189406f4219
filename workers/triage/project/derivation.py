"""How a unit's code arrives at a field or a refusal, found by following names. It parses no language."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mendloop.workers.triage.project.files import BrokenFileError, Quote, parsed
from mendloop.workers.triage.project.model import Project

MAX_DEPTH = 4
MAX_NAMES = 20
MAX_LINE_CHARACTERS = 500
STRING = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|(?<=[(,=]) ?/[^/\s]\S*/""")  # or a regular expression
COMMENT = re.compile(r"(?:^|\s)#.*|(?:^|[;,{])\s*//.*")
NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?!\w)")
# A multiplication or division that only converts a unit of measure, such as minutes to seconds.
SCALE = re.compile(r"[*/] ?(?:24|60|100|1_?000|1024|3600|60_?000|86_?400)(?:\.0)?\b|\b60 ?(?=\*)")
NAME = re.compile(r"(?<!\w)[A-Za-z_]\w*")
CONDITION = re.compile(r"\s*(?:\} )?(?:else |el)?if\b")
KEY = re.compile(r"\w*\s*:")
ROW = re.compile(r"\s*\{(?:[\d\s,.-]|(?i:true|false|null|none))*\},?\s*")
NAMED_NUMBER = re.compile(r"\b(\w+) = (\d[\d_.]*)\s*(?:[,;]|$)")
COMPARISON = re.compile(r" ([<>]=?) ([\w.]+)")
TABLE = re.compile(r"\s*(?:[\[{]|new |dict\()")


@dataclass(frozen=True)
class Derivation:
    """Expressions, each quoted from its line."""

    steps: Sequence[Quote]

    @property
    def amounts(self) -> dict[float, Quote]:
        """The numbers in it, less those that only convert a unit."""
        return {amount: step for step in reversed(self.steps) for amount in literals(SCALE.sub(" ", step.text))}

    @property
    def makes_fractions(self) -> bool:
        return any(re.search(r"/|\d\.\d|(?i:round|floor|ceil)", STRING.sub("", step.text)) for step in self.steps)


def literals(code: str) -> list[float]:
    return [float(number.replace("_", "")) for number in NUMBER.findall(STRING.sub("", COMMENT.sub("", code)))]


def amounts_in(project: Project, unit: str) -> list[float]:
    """Each number in the unit's source. A file that another unit has a copy of is shared helper code, and is left
    out.
    """
    others = (file for other in project.units if other != unit for file in project.sources_of(other))
    own = project.sources_of(unit)
    names = {posixpath.basename(file) for file in own}
    copies = [_amounts_by_line(project, file) for file in others if posixpath.basename(file) in names]
    files = (_amounts_by_line(project, file) for file in own)
    return [amount for file in files if file not in copies for line in file for amount in line]


def _amounts_by_line(project: Project, file: str) -> list[list[float]]:
    try:
        return parsed(project.root, file, _read_amounts)
    except BrokenFileError:
        return []


def _read_amounts(_file: str, text: str) -> list[list[float]]:
    return [literals(line[:MAX_LINE_CHARACTERS]) for line in text.split("\n")]


def of_field(lines: Sequence[Quote], name: str) -> Derivation:
    return _followed(lines, list(_definitions(lines, name)))


def value_of(lines: Sequence[Quote], operand: str) -> list[float]:
    """The number that an operand is, or is set to, if that is just one."""
    amounts = literals(operand) or [n for step in _definitions(lines, operand) for n in literals(step.text)]
    return amounts if len(amounts) == 1 else []


def comparisons_with(lines: Sequence[Quote], amount: float) -> Iterator[tuple[Quote, str]]:
    """Each line that has the number, or a name for it, to the right of a comparison, with the operator."""
    texts = [COMMENT.sub("", line.text[:MAX_LINE_CHARACTERS]) for line in lines]
    names = {name for text in texts for name, value in NAMED_NUMBER.findall(text) if literals(value) == [amount]}
    for line, text in zip(lines, texts, strict=True):
        for operator, operand in COMPARISON.findall(text):
            if operand in names or literals(operand) == [amount]:
                yield line, operator


def conditions(lines: Sequence[Quote], mark: str) -> list[Quote]:
    """The conditions under which the code gives an error code or status."""
    spelled = re.compile(rf"(?<!\w){re.escape(mark)}(?!\w)")
    return [
        found for index, line in enumerate(lines) if spelled.search(line.text) for found in _condition(lines, index)
    ]


def of_refusal(lines: Sequence[Quote], mark: str) -> Derivation:
    """The comparisons that lead to an error code or status, and their limits."""
    steps = _followed(lines, conditions(lines, mark), depth=2).steps
    return Derivation([step for step in steps if re.search(r"[<>]|^[\d\s*_.]+$", step.text)])


def _followed(lines: Sequence[Quote], steps: list[Quote], depth: int = MAX_DEPTH) -> Derivation:
    """These steps, and the definitions of the names in them, `depth` levels down."""
    followed: set[str] = set()
    for _ in range(depth):
        used = dict.fromkeys(name for step in steps for name in NAME.findall(STRING.sub("", step.text)))
        for name in [name for name in used if name not in followed][:MAX_NAMES]:
            followed.add(name)
            steps += _definitions(lines, name)
    return Derivation(steps)


def _definitions(lines: Sequence[Quote], name: str) -> Iterator[Quote]:
    """The expressions assigned to the name, with their conditions, or the body of the function of that name.

    Tables are left out: they are data, whose numbers a design need not list.
    """
    for index, line in enumerate(lines):
        if name not in line.text or len(line.text) > MAX_LINE_CHARACTERS:
            continue
        text, word = COMMENT.sub("", line.text), re.escape(name)
        assignment = re.compile(rf"""(?<!\w){word}["'\]]*(?:\s*[-+*/:]?=(?![=>])|:)\s*(.+)""")
        if re.search(rf"\b(?:def|function|func) {word}\(|\b{word} = .*=> \{{$", text):
            yield from _block(lines, index)
        elif (found := assignment.search(text)) and not (TABLE.match(found[1]) or _is_row(text)):
            yield replace(line, text=_expression(found[1]))
            yield from _condition(lines, index)


def _is_row(text: str) -> bool:
    """A line of a table: one record, with or without a key, whose values are all literals."""
    return bool(ROW.fullmatch(KEY.sub("", STRING.sub("", text))))


def _expression(text: str) -> str:
    """Up to the comma or bracket that ends it."""
    depth = 0
    for place, character in enumerate(text):
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        if depth < 0 or (depth == 0 and character in ",;"):
            return text[:place]
    return text


def _condition(lines: Sequence[Quote], index: int) -> Iterable[Quote]:
    """The `if` on this line, or the one just above that it is indented under."""
    above = [line for line in lines[max(index - 2, 0) : index] if _indent(line) < _indent(lines[index])]
    for line in (lines[index], *above[-1:]):
        if found := CONDITION.match(line.text):
            test = line.text[found.end() : MAX_LINE_CHARACTERS].strip()
            return [replace(line, text=_expression(test.removeprefix("(")))]
    return []


def _block(lines: Sequence[Quote], index: int) -> Iterator[Quote]:
    for line in lines[index + 1 : index + 20]:
        if line.text and _indent(line) <= _indent(lines[index]):
            return
        yield replace(line, text=line.text[:MAX_LINE_CHARACTERS].strip())


def _indent(line: Quote) -> int:
    return len(line.text) - len(line.text.lstrip())
