"""A bug's cause, for a terminal."""

from mendloop.daemon.present.terminal import first_rows, say, say_diff
from mendloop.events.model.cause import Cause
from mendloop.events.phrases import count
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import mask

MAX_COMMENTARY_LINES = 16


def print_cause(cause: Cause, blobs: Blobs) -> None:
    say((cause.why, "bold"))
    say_diff(mask(blobs.text(cause.diff)))


def print_runs(cause: Cause) -> None:
    if cause.runs:
        say((f"\nShown by {count(len(cause.runs), 'run')}", "bold"))
    for run in cause.runs:
        say((f"  {run.outcome.replace('_', ' '):<17}", "green" if run.outcome == "passed" else "red"), run.version)


def changed_lines(cause: Cause, blobs: Blobs) -> str:
    """The diff without its headers and context, for the running commentary."""
    rows, in_hunk = [], False
    for row in mask(blobs.text(cause.diff)).split("\n"):
        in_hunk = row.startswith("@@") or (in_hunk and not row.startswith("diff "))
        if in_hunk and row.startswith(("+", "-")):
            rows.append(row)
    return "\n".join(first_rows(rows, MAX_COMMENTARY_LINES))
