"""What a job has begun to write in the person's tree."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from mendloop.events.model.snapshot import Change
from mendloop.workers.system.layout import write_atomically


@dataclass(frozen=True)
class WriteRecord:
    """It is on disk before the first byte, so that the writes can be taken back if the job dies."""

    path: Path

    def changes(self) -> list[Change]:
        return TypeAdapter(list[Change]).validate_json(self.path.read_bytes()) if self.path.exists() else []

    def save(self, changes: list[Change]) -> None:
        write_atomically(self.path, TypeAdapter(list[Change]).dump_json(changes), durable=True)

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
