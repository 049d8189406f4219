"""The running commentary: a line for each thing that happens, signs of life in long jobs, and what to type next."""

import time
from contextlib import suppress

from rich.console import Console

from mendloop.daemon.present.causes import changed_lines
from mendloop.daemon.present.line import Line, Tone
from mendloop.daemon.present.next_steps import command_line, next_commands
from mendloop.daemon.present.terminal import say, shorten
from mendloop.daemon.present.wording import describe
from mendloop.events.model.decisions import BugClosed, BugEscalated, CauseFound
from mendloop.events.model.envelope import Envelope
from mendloop.events.model.facts import CheckFinished
from mendloop.events.model.state import State
from mendloop.workers.jobs.folder import JobFolder
from mendloop.workers.system import process
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout

MARKS: dict[Tone, tuple[str, str]] = {
    "good": ("✓", "green"),
    "bad": ("✗", "red"),
    "ask": ("?", "bold yellow"),
    "work": ("▸", "cyan"),
    "note": ("·", ""),
    "quiet": ("·", "dim"),
}
FIRST_PROGRESS_SECONDS = 5
PROGRESS_SECONDS = 30
REPEAT_WARNING_SECONDS = 30
MAX_LINE_CHARACTERS = 400
_MARK_AND_SUBJECT_COLUMNS = 10
_LAST_LINE_BYTES = 1_000


def print_line(prefix: str, line: Line, console: Console) -> None:
    mark, style = MARKS[line.tone]
    whole = line.tone in ("ask", "good") or line.subject in ("tree", "copy")  # these hold commands or causes
    rows = (row if whole else shorten(row, MAX_LINE_CHARACTERS) for row in line.text.split("\n"))
    indent = " " * (len(prefix) + _MARK_AND_SUBJECT_COLUMNS)
    text = f"\n{indent}".join(rows), "dim" if line.tone == "quiet" else ""
    subject = f" {line.subject:<6} ", f"bold {style}"
    say((f"{prefix} ", "dim"), (mark, style), subject, text, console=console)


class Narrator:
    """Says nothing without a console. With a layout, it shows the lines of a cause and the progress of a search."""

    def __init__(self, console: Console | None, layout: Layout | None = None, *, hints: bool = True) -> None:
        self._console, self._layout, self._hints = console, layout, hints
        self._job, self._job_began, self._progress_at = 0, 0.0, 0.0
        self._warned: dict[str, float] = {}

    def say(self, line: Line) -> None:
        if self._console:
            with suppress(OSError):  # a closed or full terminal must not stop the loop
                print_line(time.strftime("%H:%M:%S"), line, self._console)

    def warn(self, message: str) -> None:
        now = time.monotonic()
        self._warned = {text: at for text, at in self._warned.items() if now - at < REPEAT_WARNING_SECONDS}
        if message not in self._warned:
            self._warned[message] = now
            self.say(Line("ask", "note", message))

    def tell(self, event: Envelope, state: State) -> None:
        line = describe(event)
        if isinstance(event, CauseFound):
            self._tell_cause(event, line, state)
            return
        if isinstance(event, CheckFinished) and event.job == state.saves.tested_at:
            line = line._replace(subject="save")
        if line.tone != "quiet" and (event.type != "configured" or state.configured.attended):
            self.say(line)
        if self._hints and (commands := _commands_after(event, line, state)):
            self.say(Line("quiet", "next", "  |  ".join(commands)))

    def _tell_cause(self, event: CauseFound, line: Line, state: State) -> None:
        """One cause is told once, however many bugs it explains."""
        bug = state.bugs[event.bug]
        if line.tone == "quiet" or bug.same_as:
            return
        tests = f" It explains {len(bug.tests):,} failing tests." if len(bug.tests) > 1 and event.cause.key else ""
        diff = changed_lines(event.cause, Blobs(self._layout.blobs)) if self._layout else ""
        self.say(line._replace(text=f"{line.text}{tests}\n{diff}".strip()))

    def progress(self, state: State) -> None:
        """Say now and then how long the oldest job has taken. Call it on every turn of the loop."""
        now, job = time.monotonic(), next(iter(state.leases or state.jobs), 0)
        if job != self._job:
            self._job, self._job_began, self._progress_at = job, now, now + FIRST_PROGRESS_SECONDS
        elif job and now > self._progress_at:
            self._progress_at = now + PROGRESS_SECONDS
            request = state.jobs[job]
            line = describe(request)
            hints = ["mendloop output -f"] if state.leases else []
            if request.type == "repair_requested":
                hints.append(f"mendloop cancel {request.bug}")
            text = f"the {request.type.removesuffix('_requested')} has taken {now - self._job_began:.0f} s so far"
            if request.type == "search_requested" and self._layout:
                printed = process.tail(JobFolder(self._layout.jobs / request.name).output, _LAST_LINE_BYTES)
                if last_line := printed.decode(errors="replace").strip().rpartition("\n")[2]:
                    text += f". {last_line}"
            self.say(Line("quiet", line.subject, "  |  ".join([text, *hints])))


def _commands_after(event: Envelope, line: Line, state: State) -> list[str]:
    if isinstance(event, BugEscalated) and line.tone == "ask":
        return next_commands(state.bugs[event.bug])
    if isinstance(event, BugClosed) and event.reason == "fixed" and not event.fixed_by:
        actions = ("diff", "commit", "undo") if state.tree.branch else ("diff", "undo")
        return [command_line(action, event.bug) for action in actions]
    return []
