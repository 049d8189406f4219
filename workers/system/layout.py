"""Where mendloop keeps its own files in a project."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mendloop.workers.system.machine import sync_to_disk

CONFIG_NAME = "mendloop.toml"
HOME_NAME = ".mendloop"


@dataclass(frozen=True)
class Layout:
    root: Path

    @cached_property
    def home(self) -> Path:
        return self.root / HOME_NAME

    @cached_property
    def log(self) -> Path:
        return self.home / "events.ndjson"

    @cached_property
    def store(self) -> Path:
        """Holds the snapshots' repository, so `git clean -fdx` in the project spares everything in it."""
        return self.home / "store"

    @cached_property
    def checkpoint(self) -> Path:
        return self.store / "checkpoint.json"

    @cached_property
    def blobs(self) -> Path:
        return self.store / "blobs"

    @cached_property
    def jobs(self) -> Path:
        return self.store / "jobs"

    @cached_property
    def inbox(self) -> Path:
        return self.store / "inbox"

    @cached_property
    def writer_lock(self) -> Path:
        return self.store / "writer.lock"

    @cached_property
    def tree_lock(self) -> Path:
        """Held by whatever writes in the person's tree or runs tests there."""
        return self.store / "tree.lock"

    @cached_property
    def run_lock(self) -> Path:
        """Held by `mendloop run`, whose overrides end when it is free."""
        return self.store / "run.lock"

    @cached_property
    def verdicts(self) -> Path:
        """triage.json of reports that have no run folder."""
        return self.home / "triage"

    @cached_property
    def crashes(self) -> Path:
        """The traces that a server has printed, one file for each crash."""
        return self.home / "failures"

    @cached_property
    def log_link(self) -> Path:
        """A second name for the log, inside the store."""
        return self.store / "events.link"

    def recover_log(self) -> None:
        """Put the log back from its hard link after `git clean -fdx`.

        That removes the .gitignore beside the log too, which tells it from a person who deleted the log to start
        afresh.
        """
        if not self.log.exists() and not (self.home / ".gitignore").exists():
            with suppress(OSError):
                self.log.hardlink_to(self.log_link)

    def prepare(self) -> None:
        """Make the folders, hidden from the project's own git."""
        self.recover_log()
        for folder in (self.blobs, self.jobs, self.inbox):
            make_folder(folder)
        if not (ignore := self.home / ".gitignore").exists():
            ignore.write_text("*\n")


def make_folder(folder: Path) -> None:
    """With its parents, but never a project's own folder: one that was renamed must not come back."""
    if folder.is_dir():
        return
    for parent in (folder, *folder.parents):
        if parent.name == HOME_NAME:
            parent.mkdir(exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)


def write_atomically(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Readers see the old file or the whole new one. With `durable`, so do readers after a power cut."""
    make_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                sync_to_disk(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
