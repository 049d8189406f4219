"""process.log: the lines around a failure, and how each unit started and ended."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.triage.project.design import unit_named
from mendloop.workers.triage.project.endpoints import METHODS, fields_in
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.timeline import TIME, seconds, stretches
from mendloop.workers.triage.services.trace import as_json

CONTEXT_LINES = 50
MAX_LINE_CHARACTERS = 16_000
MAX_LANDMARKS = 40
COLOUR = re.compile(r"\x1b\[[\d;]*m")
SPEAKER = re.compile(
    r"""\[([\w.-]+?)(?::\w+)?\]|^([\w.-]+?)(?:[._-]\d+)?\s+\||\b(?:unit|service|svc|app)"?[=:] ?"?([\w.-]+)"""
)
PREFIX = re.compile(r".{0,20}\d\d:\d\d:\d\d|\[[\w.-]+\] |[\w.-]+ +\| ")
READY = re.compile(
    r"^(?!.*(?:\b(?:not|never|waiting|until)\b|n't|[未没]))"
    r".*(?:listen(?:ing\b|\b(?! e| tcp|'))|\bready\b|serving|accepting|running (?:on|at)|监听|就绪|启动完成|已启动)"
)
LAUNCHED = re.compile(r"\b(?:start(?:ed|ing)?|spawn\w*|launch\w*)\b.*\bpid\b|启动")
ENDED = re.compile(
    r"(?<![/\w.])(?:exit(?:ed|s|ing)?|(?:exit|return)[_ ]?code|killed|terminated|died|crashed"
    r"|(?:ended|stopped|finished|gone)\W+(?:with )?(?:code|status|signal|rc)"
    r"|sig(?:kill|term|segv|abrt))\b(?![/(])"
    r"|进程.{0,20}(?:退出|终止|杀死|结束)|退出码|(?:退出|结束).{0,3}返回码"
)
# Words that mark a start, an exit or a crash. The lines around the first and last `MAX_LANDMARKS` of each are read.
LANDMARKS = (
    "listen",
    "ready",
    "pid",
    "exit",
    "returncode",
    "kill",
    "terminated",
    "died",
    "traceback",
    "error:",
    "退出",
    "启动",
)
EXCEPTION = re.compile(r"\b\w*(?:Error|Exception)(?: \[\w+\])?(?::|$)|\bpanic(?::|ked)")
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
    for stretch in stretches(root, file, moments[0] if moments else None):
        unit, time, previous = None, None, -1
        for index in _wanted(stretch.lines, moments):
            pieces = COLOUR.split(stretch.lines[index][:MAX_LINE_CHARACTERS])
            clean = "".join(pieces)
            stamp, speaker = seconds(clean), _speaker(clean, units)
            # A line with no prefix of its own, such as a stack frame, continues the one before it.
            if stamp or speaker or PREFIX.match(clean) or index != previous + 1:
                unit, time = speaker or unit_named(clean, units), stamp
            previous = index
            source = stretch.quote(index, max(pieces, key=len).strip())
            yield from (LogLine(unit, text, time, source) for text in _message(clean).splitlines() if text.strip())


def _wanted(lines: list[str], moments: Sequence[float]) -> list[int]:
    """Indexes of the lines near a failure, near either end, or near a sign of a start, an exit or a crash."""

    def time_at(index: int) -> float:
        return next(filter(None, map(seconds, lines[index : index + CONTEXT_LINES])), 0)

    centres = [0, len(lines), *(bisect_left(range(len(lines)), moment, key=time_at) for moment in moments)]
    lowered = "\n".join(lines).lower()
    for word in LANDMARKS:
        index = offset = 0
        places = [found.start() for found in re.finditer(word, lowered)]
        for place in sorted({*places[:MAX_LANDMARKS], *places[-MAX_LANDMARKS:]}):
            index, offset = index + lowered.count("\n", offset, place), place
            centres.append(index)
    near = {index for centre in centres for index in range(centre - CONTEXT_LINES, centre + CONTEXT_LINES + 1)}
    return sorted(index for index in near if 0 <= index < len(lines))


def _speaker(line: str, units: Sequence[str]) -> str | None:
    names = (name for groups in SPEAKER.findall(line) for name in groups)
    return next((name for name in names if name in units), None)


def _message(line: str) -> str:
    """The line without its prefix. A JSON record is spelled out, so that a stack inside it reads like any other."""
    prefix, brace, rest = line.partition("{")
    if isinstance(record := as_json(brace + rest), dict):
        values = {name: value for name, value in fields_in(record).items() if value and not isinstance(value, dict)}
        stacks = [value for value in values.values() if isinstance(value, str) and "\n" in value]
        pairs = " ".join(f"{name}={value}" for name, value in values.items() if value not in stacks)
        line = "\n".join([prefix + pairs, *stacks])
    return re.sub(r"^\W{0,3}\[[\w.:-]+\] ?", "", TIME.sub("", line, count=1)).rstrip()


def request_in(line: LogLine) -> tuple[str, str, int] | None:
    """The method, path and status of an access-log line, in whatever order it has them."""
    method = re.search(rf"\b(?:{'|'.join(METHODS)})\b", line.text)
    path = re.search(r"""(?<![^\s="'])/[^\s"'?,]*""", line.text)
    status = re.search(r"(?<![\w./+(-])[2-5]\d\d(?![\w.)]| ?ms)", line.text)
    return (method[0], path[0], int(status[0])) if method and path and status else None


def first_error(lines: Sequence[LogLine]) -> LogLine | None:
    """The first exception, else the first complaint. A warning that came before it is not the cause."""
    serious = [line for line in lines if not re.search(r"(?i)\b(?:warn|warning|debug)\b", line.text[:80])]
    thrown = (line for line in serious if EXCEPTION.search(line.text) and not re.match(r"\s+except\b", line.text))
    return next(thrown, None) or next((line for line in serious if COMPLAINT.search(line.text)), None)
