"""A source file as named blocks and imports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mendloop.workers.gate.tricks.grammars import language, suffix_of
from mendloop.workers.triage.ordinary.blocks import NAME, Block, words_of
from mendloop.workers.triage.ordinary.syntax import blocks_in

MAX_LINE_CHARACTERS = 400
MAX_PARSED_CHARACTERS = 400_000
_DEFINITION = re.compile(
    r"""\s*(?:(?:it|test)[ (]['"]([^'"]+)|(?:\w+ )*?(?:def|class|func|function|fun|struct|interface|object) +`?(\w+)"""
    r"|(?:[\w<>\[\],.?*]+ )+(?!(?:if|for|while|switch|catch)\b)(\w+)\([^;=()]*\)[^;=()]*$)"
)
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\*(?:\s|/|$)")
_DOCSTRING = re.compile(r'(?ms)(?<=:\n)[ \t]*r?""".*?"""')
_IMPORTS = re.compile(
    r"""(?:\brequire\(|\bimport\(|\bfrom |^[ \t]*import (?:\w+ )?|^\t(?:\w+ )?(?="[\w./-]+"$))"""
    r"""['"](?P<path>[^'"\n]+)['"]"""
    r"|^[ \t]*from (?P<package>[\w.]+) import (?P<members>\([^()]*\)|.*)"
    r"|^[ \t]*(?:pub(?:\(\w+\))? )?(?:import(?: static)?|use|mod) "
    r"(?P<module>\w[\w.:]*)(?! from|,.* from|\w)(?P<more>\{[^};]{0,2000})?",
    re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class Outline:
    lines: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    imports: tuple[str, ...] = ()
    text: str = ""
    """The source, if it was parsed."""

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(NAME.findall("\n".join(self.lines)))

    @cached_property
    def product(self) -> list[Block]:
        """The blocks that are not tests."""
        return [block for block in self.blocks if not block.is_inline_test]

    @cached_property
    def decisions(self) -> int:
        return sum(block.decisions for block in self.product)

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(" ".join(frozenset().union(*(block.names for block in self.product))))

    @cached_property
    def defined_words(self) -> frozenset[str]:
        return words_of(" ".join(block.name for block in self.product))

    @cached_property
    def definitions(self) -> dict[str, list[Block]]:
        named: dict[str, list[Block]] = {}
        for block in self.blocks:
            named.setdefault(block.name, []).append(block)
        return named

    def block_at(self, line: int) -> Block | None:
        return next((block for block in reversed(self.blocks) if block.first_line <= line <= block.last_line), None)


def outline(file: str, text: str) -> Outline:
    text = text.replace("\r\n", "\n")
    code = _DOCSTRING.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines = ["" if _COMMENT.match(line.lstrip()) else line[:MAX_LINE_CHARACTERS].rstrip() for line in code.split("\n")]
    imports = tuple(dict.fromkeys(_imports("\n".join(lines))))
    if language(suffix_of(file)) and len(text) <= MAX_PARSED_CHARACTERS:
        return Outline(tuple(lines), tuple(blocks_in(file, text, lines)), imports, text)
    return Outline(tuple(lines), tuple(_blocks_by_layout(file, lines)), imports)


def _blocks_by_layout(file: str, lines: list[str]) -> Iterator[Block]:
    """Without a grammar, a block runs to the next line that is indented no deeper and closes no bracket."""
    depths = [len(line) - len(line.lstrip()) for line in lines]
    for index, line in enumerate(lines):
        if found := _DEFINITION.match(line):
            end = index + 1
            while end < len(lines) and (depths[end] > depths[index] or lines[end].lstrip()[:1] in ")]}{"):
                end += 1
            title = (found[1],) if found[1] else ()
            yield Block(file, found[found.lastindex or 0], index + 1, end, "\n".join(lines[index:end]), title=title)


def _imports(code: str) -> Iterator[str]:
    """Each import as a path without a suffix. A relative one starts with a dot."""
    for found in _IMPORTS.finditer(code):
        if found["path"]:
            yield found["path"]
            continue
        dotted = (found["package"] or found["module"]).replace("::", ".")
        dots = len(dotted) - len(dotted.lstrip("."))
        module = ("./" + "../" * (dots - 1) if dots else "") + dotted.strip(".").replace(".", "/")
        yield module
        yield from (f"{module}/{member}" for member in NAME.findall(found["members"] or found["more"] or ""))
