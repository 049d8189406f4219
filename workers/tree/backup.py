"""A copy of the store for the length of a round, since `git clean -ffdx` takes it along with a person's work."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import ZipFile

from mendloop.workers.tree.store import Store

MAX_BACKUP_BYTES = 500_000_000
RECENT_BLOB_SECONDS = 86_400


@contextmanager
def backed_up(store: Store, record: Path) -> Iterator[None]:
    """If the round's `record` is gone afterwards, put back what is missing. The copy has no name, so it cannot leak."""
    home, recent = store.layout.store, time.time() - RECENT_BLOB_SECONDS
    with ExitStack() as held:
        copy = None
        with suppress(OSError):  # no room for a copy is no reason to stop
            files = [record, *(path for path in store.folder.rglob("*") if path.is_file())]
            files += (blob for blob in store.layout.blobs.glob("[0-9a-f]*") if blob.stat().st_mtime > recent)
            if sum(file.stat().st_size for file in files) <= MAX_BACKUP_BYTES:
                with ZipFile(nameless := held.enter_context(tempfile.TemporaryFile()), "w") as archive:
                    for file in files:
                        archive.write(file, file.relative_to(home))
                copy = nameless
        try:
            yield
        finally:
            if copy and not (record.exists() and (store.folder / "HEAD").exists()):
                store.prepare()
                with ZipFile(copy) as archive:
                    archive.extractall(home, [name for name in archive.namelist() if not (home / name).exists()])


@contextmanager
def project_held(root: Path) -> Iterator[None]:
    """A lock on the project's folder itself. Unlike the tree's lock file, it outlasts the store."""
    folder = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
