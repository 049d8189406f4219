"""What a failure raised, apart from what it merely quotes: compared values, source lines and the names of tests."""

import re
from dataclasses import dataclass

from mendloop.workers.reports.model import Failure

MAX_LINE_CHARACTERS = 600
MAX_LINES = 400
_TYPE = r"(?:[\w$]+\.)*[\w$]*(?:Error|Exception|Failure|Timeout|timeout|error|Expired|Disconnected)"
_TYPED = re.compile(rf"(?:Uncaught |Exception in thread \S+ )?{_TYPE}(?: \[\w+\])?(?::|$)")
_CAUSE = re.compile(r"(?:Caused by|\[cause\]|cause|Serialized Error|\[errors\]): *")
_CHAINED = re.compile(r"The above exception was the direct cause|During handling of the above exception")
_WRAPPER = re.compile(r'failed on (?:setup|teardown) with "(.*?)"?$')
_COMPLAINT = re.compile(
    r"(?i)\b(?:error|fatal|panic\w*|fail(?:ed|ure)|cannot|can't|could ?not|unable|denied|refused|killed|not found"
    r"|no such|no space|no module|missing|timed out|undefined)\b|^[\w./-]{1,40}: |错误|失败|无法"
)
_CHATTER = re.compile(
    r"(?i)(?:not )?ok\b|[✓✔✗✖×●>#]|(?:---|===) |(?:passed|failed|pass|fail|test)\s+\S+(?:::|\.\w+\b| \.\.\.)"
    r"|\W*(?:warn\w*|info|debug|note)\b|npm (?:err|error)|make(?:\[\d+\])?: |at \S|\d+ +\||.*\b\d+ (?:failed|passed)\b"
)
_ASSERTION = re.compile(
    r"(?i:assert(?:ion)?(?:\b|error|failed|_)|comparisonfailure|expectation)|\bexpect\(|^Failed: DID NOT"
    r"|(?i:\bwant(?:ed)?\b|^expected\b|\bexpected\b.*\b(?:got|but|to|actual|received)\b|\bgot\b.*\bexpected\b"
    r"|\bshould\b.*\b(?:be|equal|have|contain|throw)|\bnot equal\b|\bmismatch\b)|^\W*(?:left|right|actual)\s*:"
)
# A test that only demands "no error" is not comparing values: the error that it got is what was raised.
_UNWANTED = re.compile(
    r"(?is)(?:unexpected (?:error|exception)(?: thrown)?|unwanted (?:exception|rejection)|(?:expected|want) (?:no|nil) "
    r"err\w*|instead of resolv\w+|an `Err` value)\W+(\S[^\n]*)"
)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|`[^`\n]*`)""")


@dataclass(frozen=True)
class Raised:
    failure: Failure
    headline: str
    """The error that ended the test, with its type."""
    causes: tuple[str, ...]
    """The errors behind it."""
    is_assertion: bool

    @property
    def lines(self) -> tuple[str, ...]:
        return (self.headline, *self.causes)

    def line_with(self, pattern: re.Pattern[str]) -> str | None:
        """The first error line that matches outside quotation marks. None for an assertion, which compares values."""
        own = () if self.is_assertion else self.lines
        return next((line for line in own if pattern.search(_QUOTED.sub("''", line))), None)


def raised_by(failure: Failure) -> Raised:
    message, stack = _lines(failure.message), _lines(failure.stack)
    typed = [line for line in stack if _TYPED.match(line)]
    if failure.kind == "command" and not typed and not failure.error_type:
        printed = [line for line in stack or _lines(failure.output) if not _CHATTER.match(line)]
        complaints = [line for line in printed[-15:] if _COMPLAINT.search(line) or _ASSERTION.search(line)]
        message = [*complaints[::-1], *message]
    elif typed and not (message and any(message[0] in line for line in stack)) and failure.kind != "test":
        message = typed[-1:]
    headline, *rest = message or typed[-1:] or stack or [""]
    headline = _WRAPPER.sub(r"\1", headline)
    if not _TYPED.match(headline):
        whole = next((line for line in typed if headline in line), None)
        untyped = headline.removeprefix(f"{failure.error_type}: ")
        headline = whole or f"{failure.error_type}: {untyped}".strip(": ")
    if unwanted := _UNWANTED.search("\n".join([headline, *rest] if failure.error_type else [*message, *stack])):
        return Raised(failure, unwanted[1], (), is_assertion=False)
    # Go and Rust print a heading or a place first, and what went wrong below it.
    below = [] if _TYPED.match(headline) else [line for line in (rest or stack)[:8] if not _CHATTER.match(line)]
    causes = [line for line in (*rest, *stack) if _CAUSE.match(line)]
    chained = typed if _CHAINED.search(failure.stack) else []
    is_assertion = any(_ASSERTION.search(_QUOTED.sub("''", line)) for line in (headline, *below))
    return Raised(failure, headline, tuple(dict.fromkeys([*below, *causes, *chained])), is_assertion)


def _lines(text: str) -> list[str]:
    """Lines without the margin that pytest gives errors. Of a long text, both ends."""
    lines = [re.sub(r"^E\s+", "", line[:MAX_LINE_CHARACTERS]).strip() for line in text.split("\n") if line.strip()]
    return lines if len(lines) <= MAX_LINES else lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]
