"""The project's tree: what is in it now, what was in it then, and the difference."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mendloop.workers.tree import disk, kinds
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.git import GitError, fields
from mendloop.workers.tree.listing import Listing
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.stamp_cache import StampCache
from mendloop.workers.tree.stamps import UNSURE, Stamp, stamps_of
from mendloop.workers.tree.store import Store

_POLL_SECONDS = 0.05


class Tree:
    """Snapshot ids are equal exactly when the counted content is."""

    def __init__(
        self,
        root: Path,
        scope: Scope = Scope(),  # noqa: B008
        *,
        store: Store | None = None,
        cache: Path | None = None,
    ) -> None:
        """A workspace's tree shares the project's `store`, and has a `cache` of its own."""
        self.root = root.resolve()
        self.scope = scope
        self.store = store or Store(self.root)
        self._cache = cache or self.store.folder / "seen"
        self._entries: dict[str, dict[str, str]] = {}

    @classmethod
    def as_last_seen(cls, root: Path) -> "Tree":
        """With the scope of the latest snapshot, for a reader that has no config at hand."""
        scope = cls(root)._recall().scope
        return cls(root, Scope.model_validate_json(scope) if scope else Scope())

    def differs_from(self, snapshot: str) -> bool:
        """Whether the tree is no longer the snapshot, or the snapshot is unknown. This writes nothing."""
        return not self.store.trees(snapshot) or bool(self.modified_since(snapshot))

    def _recall(self) -> StampCache:
        return StampCache.recall(self._cache, self.store)

    def look(self) -> Listing:
        return Listing(self.root, self.scope)

    def snapshot(self, also: Iterable[str] = ()) -> str:
        """Record the tree. `also` names files to record even though they would not count."""
        self.store.prepare()
        cached = self._recall()
        taken, guides = time.time_ns(), cached.guides
        counted = cached.look(self.root, self.scope, taken)
        for path in map(native, also):
            if path not in counted and disk.load_inside(self.root, path):
                counted |= stamps_of(self.root, [path])
                cached.hidden.add(path)
                cached.guides = {"": UNSURE}  # so that the next snapshot lists afresh
        if not cached.snapshot or cached.guides is not guides or cached.stamps != counted:
            cached.snapshot = self.store.write(cached.snapshot, cached.update(self.root, counted, taken))
            cached.remember(self._cache)
        self.store.renew(cached.snapshot)
        self._entries[cached.snapshot] = cached.entries
        return cached.snapshot

    def derive(self, base: str, files: Mapping[str, Version | None]) -> str:
        """The snapshot that is `base` with these files changed, or deleted."""
        changes = sorted(files.items(), key=lambda change: change[1] is not None)
        return self.store.write(self.store.resolve(base), ((native(path), version) for path, version in changes))

    def hidden(self) -> set[str]:
        """The counted files, present or deleted, that lie where the user's git would not show a change."""
        return set(map(spelled, self._recall().hidden))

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

    def patch(self, a: str, b: str, paths: Iterable[str], prefix: str = "") -> bytes:
        """A patch for `git apply`."""
        return self.store.patch(self.store.resolve(a), self.store.resolve(b), sorted(map(native, paths)), prefix)

    def modified_since(self, snapshot: str) -> list[str]:
        """The files that differ from the snapshot now. Empty for an unknown snapshot. This writes nothing."""
        if not self.store.trees(snapshot):
            return []
        cached = self._recall()
        then = dict(cached.entries) if cached.snapshot == snapshot else self.entries(snapshot)
        for _difference in cached.update(self.root, cached.look(self.root, self.scope, 0), 0):
            pass
        return sorted({spelled(path) for path, _ in then.items() ^ cached.entries.items()})

    def mentioning(self, snapshot: str, word: str) -> list[str]:
        """The text files that have this word in them."""
        with suppress(GitError):  # also how git says that there are none
            found = self.store.git("grep", "-I", "-l", "-z", "-w", "-F", "-e", native(word), snapshot)
            return [spelled(path.partition(":")[2]) for path in fields(found)]
        return []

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

    def wait_until_quiet(
        self, seconds: float, cancelled: Callable[[], bool], matters: Callable[[str], bool] = bool
    ) -> None:
        """Return once no file that matters has changed for `seconds`. The tree is looked at once in each wait."""
        if seconds <= 0:
            return
        earlier = {path for path in self._recall().entries if matters(spelled(path))}
        known = frozenset(earlier)
        stamps = self._stamps(known, matters)
        while not cancelled():
            # A deletion leaves its time only on the folder. A time in the future costs one full wait.
            times = [stamp[0] / 1e9 for stamp in stamps.values()]
            for folder in {(self.root / path).parent for path in earlier - stamps.keys()}:
                times.append(next(f for f in (folder, *folder.parents) if f.exists()).stat().st_ctime)
            left = min(seconds, max(times, default=0) + seconds - time.time())
            if left <= 0:
                return
            deadline = time.monotonic() + left
            while (left := deadline - time.monotonic()) > 0:
                if cancelled():
                    return
                time.sleep(min(left, _POLL_SECONDS))
            if (now := self._stamps(known, matters)) == stamps:
                return
            stamps, earlier = now, set(stamps)

    def _stamps(self, known: Collection[str], matters: Callable[[str], bool]) -> dict[str, Stamp]:
        def is_report(path: str) -> bool:
            if not path.endswith((".xml", ".json", ".tap", ".trx")):
                return False
            version = disk.load(self.root / path)
            return bool(version and kinds.is_report(path, version.data))

        return {
            path: stamp
            for path, stamp in self.look().counted.items()
            if path in known or (matters(spelled(path)) and not is_report(path))
        }

    def drop_bytecode(self) -> None:
        """Delete the project's .pyc files, which could stand in for source that has just been rewritten.

        Python trusts one whose source has the same size and the same second, and some kinds without looking at all.
        """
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
        return self.store.prune([*keep, self._recall().snapshot or ""], older_than_seconds)
