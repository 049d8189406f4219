"""The folders around a workspace mirror those around the repository, so that `../lib` and `../agent.py` resolve."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mendloop.workers.workspace.cache import remove

LEVELS_ABOVE_REPOSITORY = 2
MAX_NEIGHBOURS = 2_000


def anchor(top: Path) -> Path:
    """The highest folder that is mirrored."""
    return [top, *top.parents][: LEVELS_ABOVE_REPOSITORY + 1][-1]


def link_neighbours(root: Path, copy: Path, highest: Path) -> None:
    """Put a link beside the copy, and beside each folder above it, for all that lies beside the original.

    Anything else that a run or an agent has left there is removed.
    """
    levels = len(root.relative_to(highest).parts)
    for inner, mirror in reversed(list(zip((root, *root.parents), (copy, *copy.parents)[:levels], strict=False))):
        if mirror.is_symlink() or mirror.is_file():
            mirror.unlink()
        mirror.mkdir(parents=True, exist_ok=True)
        wanted = _names(inner.parent) - {inner.name, ".git"}
        with os.scandir(mirror.parent) as listing:
            present = {entry.name: entry.is_symlink() for entry in listing}
        for name, is_link in present.items():
            if name == inner.name or (is_link and name in wanted):
                wanted.discard(name)
            else:
                remove(mirror.parent / name)
        for name in wanted:
            (mirror.parent / name).symlink_to(inner.parent / name)


def _names(folder: Path) -> set[str]:
    with suppress(OSError), os.scandir(folder) as listing:
        return {entry.name for entry in islice(listing, MAX_NEIGHBOURS)}
    return set()
