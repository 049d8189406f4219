"""The project's tree: what is in it now, what was in it then, and the difference."""

import marshal
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mendloop.workers.layout import write_atomically
from mendloop.workers.tree import disk, kinds
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.listing import Listing, Stamp, stamp_of
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.store import EMPTY, Store

# File systems round their times, so a stamp this fresh could be given again to other content.
_FRESH_NANOSECONDS = 2_100_000_000
_BATCH_BYTES = 64_000_000
_POLL_SECONDS = 0.05


@dataclass
class _Shelf:
    """The counted files or the spares as last seen, so that a file with the same stamp is not read again."""

    stamps: dict[str, Stamp] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)

    def update(self, root: Path, stamps: dict[str, Stamp], fresh_after: int) -> Iterator[tuple[str, Version | None]]:
        """Catch up with the tree, and yield each difference, deletions first."""
        for path in self.entries.keys() - stamps.keys():
            del self.entries[path]
            yield path, None
        known, self.stamps = self.stamps.get, dict(stamps)
        for path in sorted(path for path, stamp in stamps.items() if known(path) != stamp):
            if stamps[path][0] > fresh_after:
                del self.stamps[path]
            version = disk.load(root / path)
            if version is None or kinds.is_report(path, version.data):
                if self.entries.pop(path, None):
                    yield path, None
            elif (entry := version.entry) != self.entries.get(path):
                self.entries[path] = entry
                yield path, version


class Tree:
    """Snapshot ids are equal exactly when the counted content is. Whoever takes or prunes one holds the tree's lock."""

    def __init__(self, root: Path, scope: Scope = Scope()) -> None:  # noqa: B008
        self.root = root.resolve()
        self.scope = scope
        self.store = Store(self.root)
        self._memory = self.store.folder / "last-seen"
        self._entries: dict[str, dict[str, str]] = {}

    def look(self) -> Listing:
        return Listing(self.root, self.scope)

    def snapshot(self, label: str, also: Iterable[str] = ()) -> str:
        """Record the tree. `also` names files to record even though they would not count."""
        self.store.prepare()
        ids, files, spare = self._recall()
        fresh_after = time.time_ns() - _FRESH_NANOSECONDS
        listing = self.look()
        for path in map(native, also):
            if path not in listing.counted and disk.load_inside(self.root, path):
                listing.counted[path] = stamp_of((self.root / path).lstat())
        batch: list[tuple[str, Version | None]] = []
        size = 0
        stamps = files.stamps, spare.stamps
        for prefix, shelf, seen in (("files/", files, listing.counted), ("spare/", spare, listing.spare)):
            for path, version in shelf.update(self.root, seen, fresh_after):
                if size > _BATCH_BYTES:
                    ids, batch, size = self.store.write(ids[1], batch, label), [], 0
                batch.append((prefix + path, version))
                size += len(version.data) if version else 0
        if batch or not ids[2]:
            ids = self.store.write(ids[1], batch, label)
        self.store.keep(*ids)
        if batch or stamps != (files.stamps, spare.stamps):
            write_atomically(self._memory, marshal.dumps((ids, vars(files), vars(spare)), 2))
        self._entries = {ids[0]: files.entries, **dict(list(self._entries.items())[:3])}
        return ids[0]

    def _recall(self) -> tuple[tuple[str, str, str], _Shelf, _Shelf]:
        with suppress(OSError, ValueError, EOFError, TypeError):
            ids, files, spare = marshal.loads(self._memory.read_bytes())
            if self.store.trees(ids[0]):
                return ids, _Shelf(**files), _Shelf(**spare)
        return (EMPTY, EMPTY, ""), _Shelf(), _Shelf()

    def entries(self, snapshot: str) -> dict[str, str]:
        """The mode and object id of each native path in a snapshot."""
        if snapshot not in self._entries:
            self._entries[snapshot] = self.store.entries(self.store.resolve(snapshot))
        return self._entries[snapshot]

    def paths(self, snapshot: str) -> list[str]:
        return sorted(map(spelled, self.entries(snapshot)))

    def versions(self, snapshot: str, paths: Iterable[str]) -> dict[str, Version]:
        """Those of the paths that the snapshot holds, read in one go."""
        entries = self.entries(snapshot)
        held = {path: entry for path in paths if (entry := entries.get(native(path)))}
        return dict(zip(held, self.store.versions(list(held.values())), strict=True))

    def read(self, snapshot: str, path: str) -> bytes | None:
        version = self.versions(snapshot, [path]).get(path)
        return version.data if version and version.kept else None

    def changed(self, a: str, b: str) -> list[str]:
        if a == b:
            return []
        return sorted(map(spelled, self.store.changed(self.store.resolve(a), self.store.resolve(b))))

    def patch(self, a: str, b: str, paths: Sequence[str] | None = None) -> bytes:
        """A patch for `git apply`. Installed packages and git's own files are left out unless `paths` names them."""
        changed = self.changed(a, b)
        if paths is None:
            paths = [path for path in changed if not kinds.is_installed(path) and "/.git/" not in f"/{path}"]
        return self.store.patch(a, b, [native(path) for path in sorted(set(changed).intersection(paths))])

    def modified_since(self, snapshot: str) -> list[str]:
        """Writes nothing, so it needs no lock. Empty for an unknown snapshot."""
        if not self.store.trees(snapshot):
            return []
        ids, files, _ = self._recall()
        then = dict(files.entries) if ids[0] == snapshot else self.entries(snapshot)
        for _difference in files.update(self.root, self.look().counted, 0):
            pass
        return sorted({spelled(path) for path, _ in then.items() ^ files.entries.items()})

    def relative(self, name: str) -> str | None:
        """A path as an agent or a person named it, in mendloop's spelling. None if it is outside the project."""
        with suppress(OSError, ValueError, RuntimeError):
            file = self.root / native(name)
            if "\\" in name and not os.path.lexists(file):
                file = self.root / native(name).replace("\\", "/")
            # The last part stays as it is: a symlink is a file of its own.
            real = file.resolve() if file.name == ".." else file.parent.resolve() / file.name
            if real != self.root and "\0" not in name:
                return spelled(real.relative_to(self.root).as_posix())
        return None

    def wait_until_quiet(self, seconds: float, cancelled: Callable[[], bool]) -> None:
        """Return once no counted file has changed for `seconds`. The tree is looked at once in each wait."""
        if seconds <= 0:
            return
        _, files, _ = self._recall()
        stamps, earlier = self._stamps(), set(files.entries)
        while not cancelled():
            # A deletion leaves its time only on the folder. A time in the future costs one full wait.
            times = [stamp[0] / 1e9 for stamp in stamps.values()]
            for folder in {(self.root / path).parent for path in earlier - stamps.keys()}:
                times.append(next(f for f in (folder, *folder.parents) if f.exists()).stat().st_ctime)
            if (left := min(seconds, max(times, default=0) + seconds - time.time())) <= 0:
                return
            deadline = time.monotonic() + left
            while (left := deadline - time.monotonic()) > 0:
                if cancelled():
                    return
                time.sleep(min(left, _POLL_SECONDS))
            if (now := self._stamps()) == stamps:
                return
            stamps, earlier = now, set(stamps)

    def _stamps(self) -> dict[str, Stamp]:
        def is_report(path: str) -> bool:
            version = disk.load(self.root / path)
            return bool(version and kinds.is_report(path, version.data))

        known = self._recall()[1].entries
        return {
            path: stamp
            for path, stamp in self.look().counted.items()
            if path in known or not (path.endswith((".xml", ".json", ".tap", ".trx")) and is_report(path))
        }

    def drop_bytecode(self) -> None:
        """Python trusts a .pyc whose source has the same size and second, and some without looking at all."""
        for path in self.look().bytecode:
            with suppress(OSError):
                (self.root / path).unlink()
        if (prefix := os.environ.get("PYTHONPYCACHEPREFIX")) and Path(prefix).is_absolute():
            mirror = Path(prefix, *self.root.parts[1:])
            for file in mirror.rglob("*.pyc"):
                if not kinds.is_installed(str(file)):
                    file.unlink(missing_ok=True)

    def prune(self, keep: Collection[str], older_than_seconds: float) -> int:
        """Delete the snapshots last seen that long ago, except `keep` and the latest. Returns how many went."""
        return self.store.prune({*keep, self._recall()[0][0]}, older_than_seconds)
