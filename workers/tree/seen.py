"""The tree as the latest snapshot saw it, so that a file with the same stamp is not read again."""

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
from mendloop.workers.tree.store import Commit, Store

_FILE = "last-seen"


@dataclass
class Shelf:
    """The counted files, or the spares."""

    stamps: dict[str, Stamp] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)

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


@dataclass
class Seen:
    commit: Commit | None = None
    files: Shelf = field(default_factory=Shelf)
    spare: Shelf = field(default_factory=Shelf)
    hidden: set[str] = field(default_factory=set)
    guides: dict[str, Stamp] = field(default_factory=dict)
    scope: str = ""

    def look(self, root: Path, scope: Scope, taken: int) -> tuple[dict[str, Stamp], dict[str, Stamp]]:
        """The stamps of the counted files and of the spares. The tree is walked only if the list may have changed."""
        if self.scope == repr(scope) and stamps_of(root, self.guides) == self.guides:
            return stamps_of(root, self.files.stamps), stamps_of(root, self.spare.stamps)
        listing = Listing(root, scope, self.files.stamps if self.scope == repr(scope) else ())
        self.hidden = listing.hidden | {path for path in self.hidden if path not in listing.counted}
        self.guides = {path: settled(stamp, taken) for path, stamp in listing.guides.items()}
        self.scope = repr(scope)
        return listing.counted, listing.spare

    @classmethod
    def recall(cls, store: Store) -> Self:
        """Only a cache: without it, every file is read."""
        with suppress(OSError, ValueError, EOFError, TypeError):
            commit, files, spare, *rest = marshal.loads((store.folder / _FILE).read_bytes())
            if any(ref.name == commit[1] for ref in store.trees(commit[0])):
                return cls(Commit(*commit), Shelf(**files), Shelf(**spare), *rest)
        return cls()

    def remember(self, store: Store) -> None:
        # marshal takes names that are not UTF-8, and is the quickest to load.
        state = tuple(self.commit or ()), vars(self.files), vars(self.spare), self.hidden, self.guides, self.scope
        write_atomically(store.folder / _FILE, marshal.dumps(state, 2))
