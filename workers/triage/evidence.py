"""Citations that stay valid when a report is overwritten, wiped, or lies outside the project.

They point into the masked copy that the daemon keeps of a report, or into a transcript that is written here.
"""

import hashlib
from pathlib import Path

from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.system.layout import HOME_NAME, Layout, write_atomically
from mendloop.workers.system.masking import mask
from mendloop.workers.triage import texts
from mendloop.workers.triage.citations import cite, parse, why_unverified


def cite_failure(root: Path, run: Run, failure: Failure, quote: str = "") -> str:
    """Cite a failure in its report, else in the report's copy, else in a transcript of what was read."""
    source = failure.source or next(iter(run.sources), "")
    quote = quote or failure.message or failure.stack or failure.output
    copy = run.copies.get(source)
    # A check's private report is deleted with its job, so its copy is preferred.
    paths = (copy, source) if source.startswith(f"{HOME_NAME}/") else (source, copy)
    for text in (quote, failure.id):
        for path in filter(None, paths):
            if citation := cite(root, path, text):
                return citation
    heading = "Transcript of a failure"
    path = _transcribe(root, "failure.txt", "\n".join((heading, source, failure.id, quote, failure.stack)))
    return cite(root, path, quote) or f"{path}: {heading}"


def as_recorded(root: Path, run: Run, citation: str) -> str | None:
    """The citation as it is recorded: free of secrets, and pointing where a plain text search finds it.

    None if nothing but a secret was quoted. One that is false is left as it is, for the self-check to refuse.
    """
    if not (cited := parse(citation)):
        return citation
    if why_unverified(root, citation):
        copy = None if cited.absent else run.copies.get(cited.path)
        moved = f"{copy}{citation.removeprefix(cited.path)}"
        return (
            as_recorded(root, run, moved)
            if copy and copy != cited.path and not why_unverified(root, moved)
            else citation
        )
    if cited.absent:
        return citation if mask(citation) == citation else None
    file = root.joinpath(cited.path).resolve()
    if not texts.is_huge(file):
        whole = texts.windows(file)[0]
        if not whole.shows(cited.quote):  # the file is not UTF-8, so a UTF-8 transcript is cited instead
            return cite(root, _transcribe(root, file.name, whole.text), cited.quote, cited.line)
    return citation if mask(citation) == citation else cite(root, cited.path, cited.quote, cited.line)


def _transcribe(root: Path, name: str, text: str) -> str:
    """Write the text masked and as UTF-8, in a folder named by its hash. Returns the project-relative path."""
    data = mask(text).encode(errors="replace")
    file = Layout(root).verdicts / "transcripts" / hashlib.sha256(data).hexdigest()[:16] / name
    if not file.is_file():
        Layout(root).prepare()
        write_atomically(file, data)
    return file.relative_to(root).as_posix()
