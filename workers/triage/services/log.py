"""process.log: the lines around a failure, and how each unit started and ended."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.triage.project.design import unit_named
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.timeline import TIME, seconds, stretches

CONTEXT_LINES = 50
MAX_LINE_CHARACTERS = 4_000
MAX_LIFE_EVENTS = 200
COLOUR = re.compile(r"\x1b\[[\d;]*m")
SPEAKER = re.compile(
    r"""\[([\w.-]+?)(?::\w+)?\]|^([\w.-]+?)(?:[._-]\d+)?\s+\||\b(?:unit|service|svc|app)"?[=:] ?"?([\w.-]+)"""
)
# These match lower-case text: over megabytes, that is several times faster than ignoring case.
READY = re.compile(
    r"listen(?:ing\b|\b(?! e| tcp|'))|\bready\b(?<!not ready)|serving|running (?:on|at)|监听|就绪|启动完成|已启动"
)
LAUNCHED = re.compile(r"\b(?:start(?:ed|ing)?|spawn\w*|launch\w*)\b.*\bpid\b|启动")
ENDED = re.compile(
    r"\bexit(?:ed|s)?\b|exit_?code|\b(?:killed|terminated|died|crashed)\b|\bsig(?:kill|term|segv|abrt)|退出|终止|杀死"
)
LIFE_WORDS = ("listen", "ready", "pid", "exit", "kill", "terminated", "died", "crashed", "退出", "终止", "启动", "监听")
EXCEPTION = re.compile(r"\b\w*(?:Error|Exception)(?: \[\w+\])?(?::|$|\\n)|\bpanic(?::|ked)")
COMPLAINT = re.compile(r"\b(?:error|fatal|critical|exception|traceback)\b|错误|异常|失败", re.IGNORECASE)


@dataclass(frozen=True)
class LogLine:
    """`unit` wrote the line, or the runner wrote it about that unit."""

    unit: str | None
    text: str
    time: float | None
    source: Quote

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.text.lower()))


def read_log(root: Path, file: str, units: Sequence[str], moments: Sequence[float]) -> Iterator[LogLine]:
    for first, lines in stretches(root / file, moments[0] if moments else None):
        unit, time, previous = None, None, -1
        for index in _wanted(lines, moments):
            raw = lines[index][:MAX_LINE_CHARACTERS]
            clean = COLOUR.sub("", raw)
            stamp, speaker = seconds(clean), _speaker(clean, units)
            # A line with no prefix of its own, such as a stack frame, continues the one before it.
            if stamp or speaker or index != previous + 1:
                unit, time = speaker or unit_named(clean, units), stamp
            previous = index
            quote = max(COLOUR.split(raw), key=len).strip()
            if quote:
                yield LogLine(unit, _message(clean), time, Quote(file, quote, first and first + index))


def _wanted(lines: list[str], moments: Sequence[float]) -> list[int]:
    """Indexes of the lines near a failure, near either end, or leading up to a process's start or exit."""

    def time_at(index: int) -> float:
        return next(filter(None, map(seconds, lines[index : index + CONTEXT_LINES])), 0)

    centres = [0, len(lines), *(bisect_left(range(len(lines)), moment, key=time_at) for moment in moments)]
    lowered = "\n".join(lines).lower()
    for word in LIFE_WORDS:
        index = offset = 0
        for _, found in zip(range(MAX_LIFE_EVENTS), re.finditer(word, lowered), strict=False):
            index, offset = index + lowered.count("\n", offset, found.start()), found.start()
            centres.append(index)
    near = {index for centre in centres for index in range(centre - CONTEXT_LINES, centre + CONTEXT_LINES + 1)}
    return sorted(index for index in near if 0 <= index < len(lines))


def _speaker(line: str, units: Sequence[str]) -> str | None:
    names = (name for groups in SPEAKER.findall(line) for name in groups)
    return next((name for name in names if name in units), None)


def _message(line: str) -> str:
    return re.sub(r"^\W{0,3}\[[\w.:-]+\] ?", "", TIME.sub("", line, count=1)).rstrip()


def first_error(lines: Sequence[LogLine]) -> LogLine | None:
    """The first exception, else the first complaint. A warning that came before it is not the cause."""
    serious = [line for line in lines if not re.search(r"(?i)\b(?:warn|warning|debug)\b", line.text[:80])]
    thrown = (line for line in serious if EXCEPTION.search(line.text) and not re.match(r"\s+except\b", line.text))
    return next(thrown, None) or next((line for line in serious if COMPLAINT.search(line.text)), None)
