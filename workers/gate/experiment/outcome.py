"""How a run of a varied test ended, and what two such runs say about the patch's effect."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from mendloop.workers.checks.suite import RAN_NOTHING
from mendloop.workers.reports.model import Failure

Effect = Literal["none", "changed", "same_answer", "invalid"]
PLACE = re.compile(r"""([\w./@-]{1,300}\.\w{1,4})(?::|", line )(\d{1,7})(?::\d+)?""")
_VOLATILE = re.compile(r"0x[0-9a-f]{6,}|(?<=\w)@[0-9a-f]{5,8}\b|\(?\b[\d.]+ ?[mµn]?s\)|(?<=' )\(\d+\)|^\s*\d+\) ")
# In the output of a command that writes no report: the lines about a failure, other than its counts and frames.
_ABOUT_A_FAILURE = re.compile(
    r"(?i)assert|expect|want|\bgot\b|left|right|actual|but:|error|exception|panic|fail|!=|^[-+E] "
)
# In a report's stack: the lines that give the compared values, which its message may leave out or cut short.
_VALUES = re.compile(r"^ *(?:(?:left|right|but|actual|expected|Expected|Received) ?:|[-+] ).*", re.MULTILINE)
_NOISE = re.compile(
    r"(?i)^at |\.\.\. \d+ more|\d+ (?:\w+ )?(?:fail|pass|tests?\b)|^\W*(?:fail\w*|tests run)\W+\d+\b\W*(?:$|\w+:)"
    r"|^FAIL\s+\S+\s+[\d.]+s$|^(?:ok|✔|=== )|\.\.\. ok$|\[OK\]"
)
_DID_NOT_RUN = re.compile(
    r"could not compile|\[(?:build|setup) failed\]|\.java:\d+: error|COMPILATION ERROR|\bSyntaxError\b|error TS\d"
    rf"|The command was killed|{RAN_NOTHING}"
)
_CRASH = re.compile(r"\b(?!Assert)[A-Z]\w*(?:Error|Exception)(?=:|$)|^panic:|called `\w+::unwrap|with overflow", re.M)
_WITHOUT_VALUES = re.compile(r"assertion failed: |expected: <true>|falsy value|^(?:\w+\.)*AssertionError:?$")


@dataclass(frozen=True)
class Outcome:
    lines: tuple[str, ...]  # of the failures' messages, without what differs from run to run
    places: frozenset[tuple[str, int]]  # in the tests
    ran: bool = True

    @classmethod
    def of(cls, failures: Iterable[Failure], printed: str, place: Callable[[str, int], int | None]) -> "Outcome":
        """`printed` is the command's output. `place` gives the base's number for a line of the tests."""
        lines: list[str] = []
        texts = []
        for failure in failures:
            if failure.kind == "command":
                lines += filter(_ABOUT_A_FAILURE.search, map(str.strip, printed.split("\n")))
                texts += [failure.message, printed]
            else:
                lines += [f"{failure.error_type}:", *failure.message.split("\n"), *_VALUES.findall(failure.stack)]
                texts += [failure.message, failure.stack, f"{failure.file}:{failure.line}"]
        text = "\n".join(texts)
        named = ((posixpath.basename(name), int(line)) for name, line in PLACE.findall(text))
        places = frozenset((name, at) for name, line in named if (at := place(name, line)))
        kept = (_VOLATILE.sub("", PLACE.sub("", line)).strip() for line in lines if not _NOISE.search(line.strip()))
        distinct = tuple(dict.fromkeys(line for line in kept if line.strip(":")))
        if texts and not distinct:  # no lines at all would mean a pass
            distinct = ("failed",)
        return cls(distinct, places, ran=not _DID_NOT_RUN.search(text))

    @property
    def hides_values(self) -> bool:
        """As `assert!(a == b)` does, where two different results fail in the same words."""
        return bool(_WITHOUT_VALUES.search("\n".join(self.lines))) and not re.search(r"left|but was: <[^f]", str(self))

    def is_within(self, other: "Outcome") -> bool:
        return set(self.lines) <= set(other.lines) and self.places <= other.places

    def crashes(self) -> set[str]:
        return set(_CRASH.findall("\n".join(self.lines)))

    def __str__(self) -> str:
        """The error's type is a line of its own, which the message often repeats."""
        repeats_type = len(self.lines) > 1 and self.lines[1].startswith(self.lines[0])
        return " ".join(self.lines[1:] if repeats_type else self.lines) or "passes"


def effect(control: Outcome, base: Outcome, candidate: Outcome) -> Effect:
    """`control` is the base with the test's own inputs. Other tests may fail there too, and do so in `base` again."""
    if not (base.ran and candidate.ran):
        return "invalid"
    if candidate.lines:
        if not candidate.is_within(base):
            return "changed"
        stops_elsewhere = candidate.places - control.places or candidate.crashes() - control.crashes()
        reaches_no_test = control.places and not candidate.places
        return "invalid" if stops_elsewhere or reaches_no_test else "none"
    if base != control and (base.is_within(control) or base.places - control.places):
        return "none"  # the example passes on the base too
    return "same_answer"
