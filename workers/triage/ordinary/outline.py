"""A source file as named blocks and imports. Layout stands in for a parser, so one reading serves every language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

MAX_LINE_CHARACTERS = 400
NAME = re.compile(r"[A-Za-z_]\w*")
_DEFINITIONS = re.compile(
    r"""(?:it|test|specify)(?:\.\w+)?\(\s*(?:'([^']+)|"([^"]+)|`([^`]+))"""
    r"|(?:[\w()]+ )*?(?:def|class|function\*?|func(?: \([^)]*\))?|fn|fun|struct|enum|trait|interface|object) +`?(\w+)"
    r"|(?:\w+ )*(?:\w+\.)*(\w+)\s*[:=]\s*(?:async\s*)?(?:function\b|\([^()]*\)[^=()]*=>|\w+\s*=>)"
    r"|(?:[\w<>\[\],.?]+ )*(?!(?:if|for|while|switch|catch|with|match)\b)(\w+)\((?!['\"])[^;=()]*\)[^;=()]*\{$"
)
_CONSTANT = re.compile(r"(?:(?:export|pub|const|var|let|static) )*(\w+)(?::[^=]+)? = (?!require\b)")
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
class Block:
    """A function, class, constant or test, with every name that it uses."""

    file: str
    name: str
    first_line: int
    last_line: int
    text: str

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(NAME.findall(self.text))


@dataclass(frozen=True, eq=False)
class Outline:
    lines: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    imports: tuple[str, ...] = ()

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(NAME.findall("\n".join(self.lines)))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for name in self.names for word in words_of(name))

    @cached_property
    def defined_words(self) -> frozenset[str]:
        return frozenset(word for block in self.blocks for word in words_of(block.name))

    @cached_property
    def definitions(self) -> dict[str, list[Block]]:
        named: dict[str, list[Block]] = {}
        for block in self.blocks:
            named.setdefault(block.name, []).append(block)
        return named

    def block_at(self, line: int) -> Block | None:
        return next((block for block in reversed(self.blocks) if block.first_line <= line <= block.last_line), None)


@lru_cache(maxsize=50_000)
def words_of(text: str) -> frozenset[str]:
    """The words in names of any style, without the endings that tell `parser` from `parses`."""
    parts = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)
    return frozenset(re.sub(r"(?<=\w{3})(?:ing|ers?|ed|e?s|e)$", "", part.lower()) for part in parts)


def outline(file: str, text: str) -> Outline:
    code = _DOCSTRING.sub(lambda found: "\n" * found[0].count("\n"), text.replace("\r\n", "\n"))
    lines = ["" if _COMMENT.match(line.lstrip()) else line[:MAX_LINE_CHARACTERS].rstrip() for line in code.split("\n")]
    return Outline(tuple(lines), tuple(_blocks(file, lines)), tuple(dict.fromkeys(_imports("\n".join(lines)))))


def _blocks(file: str, lines: list[str]) -> Iterator[Block]:
    """A block runs from its decorators to the next line that is indented no deeper and closes no bracket."""
    depths = [len(line) - len(line.lstrip()) for line in lines]
    previous = 0
    for index, line in enumerate(lines):
        if not (found := _DEFINITIONS.match(line, depths[index]) or _CONSTANT.match(line)):
            continue
        end = index + 1
        while end < len(lines) and (depths[end] > depths[index] or lines[end].lstrip()[:1] in ")]}{"):
            end += 1
        marks = (" " * depths[index] + "@", " " * depths[index] + "#[")
        start = next((above for above in range(previous, index) if lines[above].startswith(marks)), index)
        previous = index + 1
        yield Block(file, found[found.lastindex or 0], start + 1, end, "\n".join(lines[start:end]))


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
