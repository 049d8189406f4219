"""A cache of the tree as the latest snapshot found it, so that a file with the same stamp is not read again."""

import marshal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mendloop.workers.system.layout import write_atomically
from mendloop.workers.tree import disk, kinds
from mendloop.workers.tree.disk import Version
from mendloop.workers.tree.listing import Listing
from mendloop.workers.tree.scope import Scope
from mendloop.workers.tree.stamps import Stamp, settled, stamps_of
from mendloop.workers.tree.store import Store


@dataclass
class StampCache:
    """The fields' names are stored in the cache file. `hidden` and `guides` are those of `Listing`."""

    snapshot: str | None = None
    stamps: dict[str, Stamp] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    guides: dict[str, Stamp] = field(default_factory=dict)
    scope: str = ""

    def look(self, root: Path, scope: Scope, taken: int) -> dict[str, Stamp]:
        """The stamps of the counted files. The tree is walked only if the list may have changed."""
        if self.scope == scope.model_dump_json() and stamps_of(root, self.guides) == self.guides:
            return stamps_of(root, self.stamps)
        listing = Listing(root, scope, self.stamps if self.scope == scope.model_dump_json() else ())
        self.hidden = listing.hidden
        self.guides = {path: settled(stamp, taken) for path, stamp in listing.guides.items()}
        self.scope = scope.model_dump_json()
        return listing.counted

    def update(self, root: Path, stamps: dict[str, Stamp], taken: int) -> Iterator[tuple[str, Version | None]]:
        """Catch up with the tree, and yield each difference, deletions first."""
        for path in sorted(self.entries.keys() - stamps.keys()):
            del self.entries[path]
            yield path, None
        known, self.stamps = self.stamps.get, stamps
        for path in sorted(path for path, stamp in stamps.items() if known(path) != stamp):
            stamps[path] = settled(stamps[path], taken)
            version = disk.load(root / path)
            if version is None or kinds.is_report(path, version.data):
                if self.entries.pop(path, None):
                    yield path, None
            elif (entry := version.entry) != self.entries.get(path):
                self.entries[path] = entry
                yield path, version

    @classmethod
    def recall(cls, cache: Path, store: Store) -> Self:
        """Load the cache. If it is missing or damaged, or its snapshot is gone, an empty one makes every file be
        read.
        """
        with suppress(OSError, ValueError, EOFError, TypeError):
            cached = cls(**marshal.loads(cache.read_bytes()))
            if store.trees(cached.snapshot or ""):
                return cached
        return cls()

    def remember(self, cache: Path) -> None:
        # marshal takes names that are not UTF-8, and is the quickest to load.
        write_atomically(cache, marshal.dumps(vars(self), 2))
