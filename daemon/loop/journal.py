"""The log's one writer. A fact and the decisions that follow from it reach the disk before anything acts on them."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple

from mendloop.daemon.config import Config
from mendloop.events.base import InputError
from mendloop.events.log.lines import DamagedLogError, Position, read, seal
from mendloop.events.log.replay import Replay, resume
from mendloop.events.model.envelope import FORMAT_VERSION, Envelope, Fact
from mendloop.events.model.facts import Configured, LogUpgraded
from mendloop.events.model.state import State
from mendloop.events.rules import RULES_VERSION
from mendloop.workers.jobs.folder import sync_folder
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.locks import try_lock
from mendloop.workers.system.machine import sync_to_disk
from mendloop.workers.tree import repository

CHECKPOINT_EVENTS = 1_000  # between two checkpoints, at least
CHECKPOINT_EVENTS_PER_BUG = 10  # and this many more for each bug
SHORT_LOG_BYTES = 200_000  # a log up to this size is read whole, which finds damage that a checkpoint would hide


def load(layout: Layout) -> Replay:
    """The current state, for a reader or the writer."""
    layout.recover_log()
    try:
        is_long = (stamp := _stamp(layout.log)) and stamp.size > SHORT_LOG_BYTES
        return resume(layout.log, layout.checkpoint) if is_long else Replay().catch_up(layout.log)
    except DamagedLogError as error:
        raise InputError(
            f"{layout.log}: {error}. Put it back from a backup; or keep a copy, and cut it down to its first "
            f"{error.seq - 1} lines, which forgets all that came after them"
        ) from None


class Journal:
    def __init__(self, layout: Layout, lock: IO[bytes], clock: Callable[[], float] = time.time) -> None:
        self.layout, self._lock, self._clock = layout, lock, clock
        self._replay = load(layout)
        self._file = _open_log(layout)
        self._size = self._replay.position.offset
        self._events: list[Envelope] = []
        self._lines: list[bytes] = []
        self.torn_tail = self._set_aside_tail()
        self._stamp = _stamp(layout.log)
        sync_folder(layout.home)
        self._settle()  # a crash may have come between a fact and its decisions
        if self._replay.v1_state:
            self.record(LogUpgraded(branch=repository.position(layout.root).branch))

    @classmethod
    def open(cls, layout: Layout, clock: Callable[[], float] = time.time) -> "Journal | None":
        """None while another process is the writer."""
        if not (lock := _take_lock(layout)):
            return None
        try:
            return cls(layout, lock, clock)
        except BaseException:
            lock.close()
            raise

    @property
    def state(self) -> State:
        return self._replay.state

    def record(self, fact: Fact) -> None:
        """Add the fact and its decisions to the state. They reach the disk at the next `commit`."""
        self._append(fact, datetime.fromtimestamp(round(self._clock(), 3), UTC))
        self._settle()

    def configure(self, config: Config, *, attended: bool) -> None:
        """Record the config and the rules' version, unless the log already has them."""
        policy, digest, state = config.policy(attended=attended), config.digest(), self.state
        if (policy, digest, RULES_VERSION) != (state.configured, state.config_digest, state.rules_version):
            self.record(Configured(policy=policy, rules_version=RULES_VERSION, digest=digest))

    def _settle(self) -> None:
        while decision := self._replay.decide():
            self._append(decision, self.state.at)

    def _append(self, event: Envelope, at: datetime) -> None:
        is_owed_in_format_1 = self._replay.v1_state and not isinstance(event, Fact)
        sealed, line = seal(event, self._replay.position, at, 1 if is_owed_in_format_1 else FORMAT_VERSION)
        self._replay.apply(sealed)
        if not is_owed_in_format_1:  # listeners know only the current format
            self._events.append(sealed)
        self._lines.append(line)

    def commit(self) -> list[Envelope]:
        """Write and sync what was recorded, and return it. After an OSError nothing is lost: call it again."""
        if not self._lines:
            return []
        data = memoryview(b"".join(self._lines))
        try:
            # After a full disk, part of the data is there already. Readers may have seen it, so it stays.
            while (done := os.fstat(self._file.fileno()).st_size - self._size) < len(data):
                self._file.write(data[done:])
            sync_to_disk(self._file.fileno())
        finally:
            self._stamp = _stamp(self.layout.log)
        self._size += len(data)
        events, self._events, self._lines = self._events, [], []
        self._save_checkpoint(CHECKPOINT_EVENTS + CHECKPOINT_EVENTS_PER_BUG * len(self.state.bugs))
        return events

    def _save_checkpoint(self, least_events: int) -> None:
        """Save one if more than this many events have come since the last. Saving takes longer with every bug."""
        if not self._lines and self.state.seq - self._replay.saved_seq > least_events:
            with suppress(OSError):
                write_atomically(self.layout.checkpoint, self._replay.checkpoint())

    def restore_log(self) -> None:
        """Put the log back if someone else has deleted it or added to it, as `git clean -x` does. Raises at an edit."""
        if _stamp(log := self.layout.log) == self._stamp:
            return
        if not self.layout.root.is_dir():
            raise InputError(f"{self.layout.root} was removed or moved")
        self.layout.prepare()
        if not _is_at(self._lock, self.layout.writer_lock):
            if not (lock := _take_lock(self.layout)):
                raise InputError(f"{self.layout.home} was removed, and another mendloop has started a new log there")
            self._lock.close()
            self._lock = lock
        if not _is_at(self._file, log):
            self._file.seek(0)
            with (draft := log.with_suffix(".ndjson.new")).open("wb") as copy:
                shutil.copyfileobj(self._file, copy)
                copy.flush()
                sync_to_disk(copy.fileno())
            draft.replace(log)
            self._file.close()
            self._file = _open_log(self.layout)
        self._set_aside_tail()
        position = Position()
        for _ in read(log, position):
            pass
        if position.offset != self._size or (not self._lines and position != self._replay.position):
            raise InputError(f"{log} was edited while mendloop was writing it; put it back from a backup")
        self._stamp = _stamp(log)

    def _set_aside_tail(self) -> Path | None:
        """Move whatever follows the last whole event to a file of its own."""
        self._file.seek(self._size)
        if not (tail := self._file.read()):
            return None
        aside = self.layout.log.with_suffix(f".ndjson.torn-{self.state.seq}-{time.time_ns()}")
        write_atomically(aside, tail, durable=True)
        self._file.truncate(self._size)
        return aside

    def close(self) -> None:
        self._save_checkpoint(len(self.state.bugs))
        self._file.close()
        self._lock.close()


class _Stamp(NamedTuple):
    inode: int
    size: int
    changed_at_ns: int


def _stamp(path: Path) -> _Stamp | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return _Stamp(status.st_ino, status.st_size, status.st_ctime_ns)
    return None


def _open_log(layout: Layout) -> IO[bytes]:
    file = layout.log.open("a+b", buffering=0)
    if not _is_at(file, layout.log_link):
        with suppress(OSError):  # not every file system has hard links
            layout.log_link.unlink(missing_ok=True)
            layout.log_link.hardlink_to(layout.log)
    return file


def _take_lock(layout: Layout) -> IO[bytes] | None:
    layout.prepare()
    if lock := try_lock(layout.writer_lock):
        with suppress(OSError):  # it only tells a second `up` who has the lock
            lock.truncate(0)
            os.write(lock.fileno(), b"%d" % os.getpid())
    return lock


def _is_at(file: IO[bytes], path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())
