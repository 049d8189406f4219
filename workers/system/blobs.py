"""Bulky things that the log names by digest: runs, output, patches."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from mendloop.workers.system.layout import write_atomically


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def path(self, digest: str) -> Path:
        return self.folder / digest

    def put(self, data: bytes, *, durable: bool = True) -> str:
        digest = hashlib.sha256(data).hexdigest()
        write_atomically(self.path(digest), data, durable=durable)
        return digest

    def get(self, digest: str) -> bytes:
        return self.path(digest).read_bytes()

    def text(self, digest: str) -> str:
        """The blob for display, which is empty when there is none or it has been pruned."""
        return self.get(digest).decode(errors="replace") if self.path(digest).is_file() else ""
