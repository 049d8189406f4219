"""triage.json, and the history of those it replaced."""

import hashlib
import itertools
import re
from contextlib import suppress
from pathlib import Path

import orjson
from pydantic import ValidationError

from mendloop.events.model.cause import Cause
from mendloop.events.model.verdict import Verdict
from mendloop.events.status import cause_summary
from mendloop.workers.reports.model import Run
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import mask

_READABLE = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


def verdict_file(root: Path, run: Run) -> Path:
    """Beside a result.json of the project; otherwise in a folder named after the report's path."""
    if run.folder is not None and (folder := (root / run.folder).resolve()).is_relative_to(root) and folder.is_dir():
        return folder / "triage.json"
    name = re.sub(r"[^\w.-]+", "-", Path(next(iter(run.sources), "run")).name, flags=re.ASCII)[-60:]
    digest = hashlib.sha256("\0".join(run.sources).encode(errors="backslashreplace")).hexdigest()[:12]
    return Layout(root).verdicts / f"{name}-{digest}" / "triage.json"


def record(root: Path, run: Run, verdict: Verdict) -> str:
    """Write the verdict and return its path. At no moment is an earlier triage.json missing."""
    file = verdict_file(root, run)
    if file.is_relative_to(Layout(root).home):
        Layout(root).prepare()
    history = file.parent / "history"
    if file.is_file() and not (file.is_symlink() or history.is_symlink()):
        names = (history / f"triage-{number:04}.json" for number in itertools.count(len(list(history.glob("*"))) + 1))
        write_atomically(next(name for name in names if not name.exists()), file.read_bytes())
    write_atomically(file, orjson.dumps(verdict.model_dump(), option=_READABLE))
    return file.relative_to(root).as_posix()


def lead_with_cause(layout: Layout, run: Run, cause: Cause) -> None:
    """Put the cause, with its diff, at the top of the run's triage.json."""
    file = verdict_file(layout.root, run)
    with suppress(FileNotFoundError, ValidationError):
        verdict = Verdict.model_validate_json(file.read_bytes()).model_dump()
        found = cause_summary(cause) | {"diff": mask(Blobs(layout.blobs).text(cause.diff))}
        if cause.kind != "unknown":
            write_atomically(file, orjson.dumps({"cause": found, **verdict}, option=_READABLE))
