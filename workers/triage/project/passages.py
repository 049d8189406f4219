"""Cut HTML and Markdown into passages: headings, paragraphs, list items, table rows and lines of code."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate

INLINE_TAGS = frozenset("a abbr b code em i kbd mark samp small span strong sub sup td th tt u var".split())  # noqa: SIM905
ANCHOR = re.compile(r"""(?:data-unit-id=["']?|\bid=["']?unit-|\{#unit-)([\w.-]+)""")
CELL_EDGE = re.compile(r"(?:</?t[dh]\b[^<>]*>\s*)+", re.IGNORECASE)
BREAK = re.compile(r"</?(?:br|p|li|ul|ol|div|pre)\b[^<>]*>", re.IGNORECASE)
INLINE_TAG = re.compile(rf"</?(?:{'|'.join(sorted(INLINE_TAGS))})(?:\s[^<>]*)?>", re.IGNORECASE)


@dataclass(frozen=True)
class Passage:
    raw: str
    line: int
    heading: int = 0
    is_prose: bool = False
    anchor: str | None = None
    is_item: bool = False


def plain(raw: str) -> str:
    """The words of a passage, with code in backticks and table cells between bars, as in Markdown."""
    marked = re.sub(r"</?code\b[^<>]*>", "`", CELL_EDGE.sub(" | ", BREAK.sub(" ", raw)))
    return " ".join(html.unescape(INLINE_TAG.sub("", marked)).replace("**", "").split())


def markdown_passages(text: str) -> Iterator[Passage]:
    from markdown_it import MarkdownIt  # slow to import, and most projects have no design

    lines = re.split(r"\r\n?|\n", text)
    anchor = None
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        if not token.map:
            continue
        first, end = token.map
        raw = "\n".join(lines[first:end])
        if token.type in ("html_block", "paragraph_open", "heading_open") and (named := ANCHOR.search(raw)):
            anchor = named[1]
        if token.type == "heading_open":
            yield Passage(lines[first], first + 1, heading=int(token.tag[1]), anchor=anchor)
            anchor = None
        elif token.type == "paragraph_open":
            yield Passage(raw, first + 1, is_prose=True, is_item=token.level > 0)
        elif token.type == "html_block":
            yield from html_passages(raw, first + 1)
        elif token.type in ("tr_open", "fence", "code_block"):
            yield from (Passage(lines[number], number + 1) for number in range(first, min(end, len(lines))))


def html_passages(text: str, first_line: int = 1) -> list[Passage]:
    cutter = _HtmlCutter(text, first_line)
    cutter.feed(text.replace("<![", "<! ") + "<p>")  # the parser raises on a marked section that it does not know
    return cutter.passages


class _HtmlCutter(HTMLParser):
    """Cuts at every block tag. The standard parser is used because it knows positions, which citations need."""

    def __init__(self, text: str, first_line: int) -> None:
        super().__init__()
        self.passages: list[Passage] = []
        self._text, self._first_line = text, first_line
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._open: list[tuple[str, str | None]] = []
        self._start: tuple[int, int] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in INLINE_TAGS and (tag == "tr" or not self._within("tr")):
            self._cut()
            named = ANCHOR.search(self.get_starttag_text() or "")
            self._open.append((tag, named[1] if named else None))
        elif self._start is None:
            self._start = self.getpos()

    def handle_endtag(self, tag: str) -> None:
        if self._within(tag):
            self._cut()
            while self._open.pop()[0] != tag:
                pass

    def handle_data(self, data: str) -> None:
        if self._start is None and not self._within("script", "style", "title", "nav"):
            self._start = self.getpos()

    def handle_comment(self, data: str) -> None:
        self._cut()

    def _within(self, *tags: str) -> bool:
        return any(tag in tags for tag, _ in self._open[-30:])

    def _cut(self) -> None:
        if self._start is None:
            return
        start, end = (self._line_offsets[line - 1] + column for line, column in (self._start, self.getpos()))
        raw, line, self._start = self._text[start:end], self._start[0] + self._first_line - 1, None
        anchor = next((unit for _, unit in reversed(self._open[-30:]) if unit), None)
        if self._within("pre"):
            self.passages += (Passage(text, n, anchor=anchor) for n, text in enumerate(raw.split("\n"), line))
        else:
            level = re.fullmatch(r"h([1-6])", self._open[-1][0]) if self._open else None
            heading = int(level[1]) if level else 0
            is_prose = not heading and not self._within("tr")
            self.passages.append(Passage(raw, line, heading, is_prose, anchor, self._within("li")))
