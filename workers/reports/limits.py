"""How much a report may hold. Each bound is far above what real suites write."""

from mendloop.workers.reports.model import ReportError

MAX_BYTES = 128 * 2**20
MAX_CASES = 1_000_000
MAX_NODES = 5_000_000  # lines, XML tags, or JSON objects, lists and commas: these bound the parsers' memory
MAX_DEPTH = 100
MAX_FILES = 50_000

# What is kept of each failure.
MESSAGE_CHARS = 2_000
STACK_CHARS = 12_000
OUTPUT_CHARS = 4_000
MAX_FRAMES = 40


class LimitError(ReportError):
    """The report is past one of the bounds."""


def require_within(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"past the limit of {limit:,} {unit}")
