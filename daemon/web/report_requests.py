"""Requests that parse reports. Each runs in a process of its own, which spares the daemon its memory and time."""

import secrets
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mendloop.daemon.api import child_process
from mendloop.daemon.config import load_config
from mendloop.daemon.loop.triage_context import context_for
from mendloop.events.base import InputError
from mendloop.workers.reports import watched
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.triage.texts import regular_file

TIMEOUT_SECONDS = 900
_NAMES = {
    "junit": "report.xml",
    "trx": "report.trx",
    "tap": "report.tap",
    "go-json": "report.ndjson",
    "log": "report.log",
    "result-json": watched.RESULT,
}


class TriageAsked(BaseModel):
    """The ids beside `run_id` are passed through to an external triager."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    run_id: str = Field(
        min_length=1, max_length=1_000, description="The run_id in a result.json, or a path from a watched folder"
    )
    mode: Literal["triage", "resume"] = Field(default="triage", description="Either moves an old verdict to history/")
    pid: str | None = None
    call_id: str | None = None
    company_id: str | None = None
    resume_token: str | None = None


def send(layout: Layout, name: Literal["store_report", "triage_run"], data: bytes) -> dict[str, Any]:
    return child_process.call(layout.root, __name__, name, data, TIMEOUT_SECONDS)


def store_report(root: Path, data: bytes) -> dict[str, Any]:
    """Nothing of the path comes from the request."""
    from mendloop.workers.reports.read import read_report

    with tempfile.NamedTemporaryFile(suffix=".out") as draft:  # under this name, text counts only if it holds a trace
        draft.write(data)
        draft.flush()
        run = read_report(Path(draft.name), root)
    name = _NAMES.get(run.format, "report.json")
    folder = f"upload-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
    path = Path(_watched_folder(root, for_log=run.format == "log"), folder, name)
    write_atomically(root / path, data, durable=True)
    run_id = folder if name == watched.RESULT else f"{folder}/{name}"
    return {"path": path.as_posix(), "run_id": run_id} | run.model_dump(include={"format", "red", "total", "failed"})


def _watched_folder(root: Path, *, for_log: bool) -> str:
    """Where an upload goes. A folder that is not for logs is preferred, and then one that exists."""
    folders = [folder for folder in load_config(root).watch if (root / folder).resolve().is_relative_to(root)]
    if not (fit := [folder for folder in folders if not for_log or watched.holds_logs(f"{folder}/")]):
        kind = f"{watched.LOG_FOLDER}/ folder" if for_log else "folder"
        raise InputError(f"`watch` names no {kind} inside the project to put it in")
    return min(fit, key=lambda folder: (watched.holds_logs(f"{folder}/"), not (root / folder).is_dir()))


def triage_run(root: Path, data: bytes) -> dict[str, Any]:
    from mendloop.workers.triage.ondemand import triage_path

    asked, config = TriageAsked.model_validate_json(data), load_config(root)
    places = (Path(folder, asked.run_id, name) for folder in config.watch for name in (watched.RESULT, ""))
    report = next((place for place in places if ".." not in place.parts and regular_file(root, str(place))), None)
    if not (report := report or _result_with_id(root, config.watch, asked.run_id)):
        raise InputError(f"no run {asked.run_id!r} in {', '.join(config.watch)}")
    ids = asked.model_dump(exclude={"run_id", "mode"}, exclude_none=True)
    return triage_path(root, root / report, context_for(root, config).model_copy(update={"passthrough": ids}))


def _result_with_id(root: Path, folders: Sequence[str], run_id: str) -> Path | None:
    """The newest result.json with this run_id in it."""
    from mendloop.workers.reports.read import read_report

    results = (entry for entry in watched.entries(root, folders).values() if entry.name == watched.RESULT)
    for entry in sorted(results, key=lambda entry: -entry.modified_at):
        with suppress(InputError):
            if read_report(watched.on_disk(root, entry.path), root, confined=True).run_id == run_id:
                return Path(entry.path)
    return None


def _dispatch(name: str, root: Path, data: bytes) -> dict[str, Any]:
    return {"store_report": store_report, "triage_run": triage_run}[name](root, data)


if __name__ == "__main__":
    child_process.answer(_dispatch)
