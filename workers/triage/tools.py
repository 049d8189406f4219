"""What a model may call. Each tool only reads, stays inside the project and masks what it returns.

The docstrings of the public methods are the descriptions that the model is given, and all that a tool returns goes to
the model's provider.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from mendloop.workers.reports.model import Failure
from mendloop.workers.reports.read import read_output
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import clean
from mendloop.workers.triage import builtin, citations, memory, texts
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.ordinary.errors import raised_by
from mendloop.workers.triage.ordinary.signals import explain
from mendloop.workers.triage.project.files import walk
from mendloop.workers.triage.services.divergence import diff_contract_vs_impl

MAX_READ_LINES = 200
MAX_MATCHES = 50
MAX_SEARCHED_FILES = 3_000
MAX_LINE_CHARACTERS = 400


@dataclass(frozen=True)
class Tools:
    inquiry: Inquiry
    failures: tuple[Failure, ...]

    def extract_evidence(self, evidence: list[str]) -> dict[str, Any]:
        """Check citations before giving them. Returns a reason for each miss."""
        return citations.extract_evidence(self.inquiry.root, evidence)

    def category_classifier(self, context: str = "") -> dict[str, Any]:
        """The built-in triager's opinion of this bug, or, if `context` is given, of that error text alone."""
        if context.strip():
            failure = read_output("the command", 1, clean(context), self.inquiry.root)
            signal, diagnosis = explain(raised_by(failure), self.inquiry.codebase)
            return {
                "category": diagnosis.category,
                "confidence": diagnosis.confidence,
                "hints": [signal, diagnosis.quote],
            }
        draft = builtin.judge(self.inquiry, self.failures)
        verdict = draft.verdict
        hints = [verdict.root_cause, *draft.signals, *verdict.evidence, *verdict.suspect_files]
        return {"category": verdict.category, "confidence": verdict.confidence, "hints": list(map(clean, hints))}

    def diff_contract_vs_impl(self, unit: str) -> dict[str, Any]:
        """Compare the routes, statuses and fields that a unit declares with those in the trace and in its code."""
        return diff_contract_vs_impl(self.inquiry.project, self.inquiry.run, unit)

    def find_similar_bug(self, signature: str) -> list[dict[str, Any]]:
        """Earlier bugs like this error message or fingerprint, with their verdict, fix and any correction."""
        similar = memory.find_similar_bug(self.inquiry.history, signature)
        return [bug.model_dump(mode="json", exclude_defaults=True) for bug in similar]

    def read(self, path: str, first_line: int = 1) -> str:
        """Up to 200 lines of a file, given relative to the project. Of a file over 10 MB, only parts are shown."""
        lines = islice(self._lines(path), max(first_line - 1, 0), None)
        shown = "\n".join(line[:MAX_LINE_CHARACTERS] for line in islice(lines, MAX_READ_LINES))
        return shown or "Nothing to read: no such lines, or not a visible text file of the project."

    def grep(self, text: str, path: str = ".") -> str:
        """The lines that contain this literal text, in any letter case, in a file or under a folder of the project."""
        root = self.inquiry.root
        files = [path] if texts.regular_file(root, path) else islice(walk(root, path), MAX_SEARCHED_FILES)
        matches = (
            f"{file}:{line[:MAX_LINE_CHARACTERS]}"
            for file in files
            for line in self._lines(file, holding=text)
            if text.lower() in line.lower()
        )
        return "\n".join(islice(matches, MAX_MATCHES)) or "No match."

    def _lines(self, path: str, holding: str = "") -> Iterator[str]:
        """A file's masked lines, each after its number. Nothing if the file lacks the text `holding`.

        Hidden files such as .env are never shown, because they hold secrets that masking would not recognise.
        """
        root = self.inquiry.root
        if not (file := texts.regular_file(root, path)):
            return
        is_copy = any(map(file.is_relative_to, (Layout(root).blobs, Layout(root).verdicts)))
        if not is_copy and any(part.startswith(".") for part in file.relative_to(root).parts):
            return
        try:
            for window in texts.windows(file):
                if window.holds(holding) and "\0" not in window.text:
                    lines, numbered = clean(window.text).split("\n"), not texts.is_huge(file)
                    yield from (f"{n}: {line}" if numbered else f" {line}" for n, line in enumerate(lines, 1))
        except OSError:
            return
