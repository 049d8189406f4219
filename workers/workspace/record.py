"""What a workspace remembers of how it was prepared. Without it, everything is copied again."""

import marshal
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mendloop.workers.system.layout import write_atomically
from mendloop.workers.tree.stamps import Stamp

# Stands in `installed_for` during an install, so that packages which were left half changed are copied afresh.
SPOILED = "spoiled"


@dataclass
class Record:
    extras: dict[str, tuple[Stamp, Stamp]] = field(default_factory=dict)  # the stamp of each original and of its copy
    siblings: dict[str, tuple[Stamp, Stamp]] = field(default_factory=dict)  # likewise, in the rest of the repository
    installs: dict[str, str] = field(default_factory=dict)  # the signature of each original when it was copied
    installed_for: str | None = None  # the manifests for which the copies were changed; None while they are untouched
    made: list[str] = field(default_factory=list)  # what the setup or an install added

    @classmethod
    def load(cls, path: Path) -> Self:
        with suppress(OSError, ValueError, EOFError, TypeError):
            return cls(**marshal.loads(path.read_bytes()))
        return cls()

    def save(self, path: Path) -> None:
        write_atomically(path, marshal.dumps(vars(self), 2))
