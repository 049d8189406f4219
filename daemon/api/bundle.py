"""One bug in one zip file, which can be verified with no project.

    story.ndjson        the bug's own events, as `why` lists them
    events.ndjson       the whole log up to the bug's last event, since a decision follows from all that came before
    runs/, evidence/    each run, and the text of its failures
    patches/, agent/    each round's diff, prompt and output
    manifest.json       the hash of the log's last line, and which files were masked or had been pruned

It holds no snapshot and no other bug's diff. The log names each blob by its digest, and the manifest names the log's
last line, so the manifest's digest stands for the whole file.
"""

import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import Field, ValidationError

from mendloop.events.base import Frozen, InputError, explain
from mendloop.events.log import audit
from mendloop.events.log.lines import AnyEvent, DamagedLogError, Position
from mendloop.events.log.story import story
from mendloop.events.v1 import facts as v1_facts
from mendloop.workers.reports.model import Run
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout, write_atomically
from mendloop.workers.system.masking import mask

MAX_BYTES = 2_000_000_000  # unpacked
MANIFEST, LOG, STORY = "manifest.json", "events.ndjson", "story.ndjson"


class Manifest(Frozen):
    format: Literal["mendloop-bundle/1"] = "mendloop-bundle/1"
    bug: str
    head: str = Field(description="SHA-256 of the log's last line")
    masked: dict[str, str] = Field(description="The digest of each file that had a secret, as it is here")
    pruned: tuple[str, ...] = Field(description="Files that the events name and that no longer existed")

    @property
    def fingerprint(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()


class TamperedError(Exception):
    """The bundle is not as it was made."""


@dataclass(frozen=True)
class Verified:
    manifest: Manifest
    audit: audit.Audit
    files: int  # how many match their digests in the log


def pack(layout: Layout, bug: str, target: Path, *, unmasked_log: bool = False) -> Manifest:
    events, blobs = story(layout.log, bug), Blobs(layout.blobs)
    masked, pruned = {}, []

    def original(name: str) -> bytes | None:
        path = blobs.path(Path(name).stem)
        return path.read_bytes() if path.is_file() else None

    with tempfile.TemporaryFile() as draft:
        with ZipFile(draft, "w", ZIP_DEFLATED) as bundle:
            head = _copy_log(layout.log, events[-1].seq, bundle, unmasked_log)
            bundle.writestr(STORY, _lines(layout.log, events))
            for name in _files(events, original):
                if (data := original(name)) is None:
                    pruned.append(name)
                    continue
                if (hidden := _masked(data)) != data:
                    data, masked[name] = hidden, sha256(hidden).hexdigest()
                bundle.writestr(name, data)
            manifest = Manifest(bug=bug, head=head, masked=masked, pruned=tuple(pruned))
            bundle.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        draft.seek(0)
        write_atomically(target, draft.read())
    return manifest


def _copy_log(log: Path, last_seq: int, bundle: ZipFile, unmasked_log: bool) -> str:
    position = Position()
    with log.open("rb") as lines, bundle.open(LOG, "w", force_zip64=True) as copy:
        for line in islice(lines, last_seq):
            position.advance(line)
            if not unmasked_log and _masked(line) != line:
                raise InputError(
                    f"line {position.seq} of {log} seems to hold a secret, and masking it would break the chain. "
                    "Look at it; --unmasked-log bundles it anyway"
                )
            copy.write(line)
    return position.head


def verify(file: Path) -> Verified:
    """Nothing in the bundle is run, and no name in it becomes a path."""
    try:
        bundle = ZipFile(file)
    except BadZipFile:
        raise InputError(f"{file} is not a bundle, or it was cut off") from None
    with bundle, tempfile.TemporaryDirectory() as scratch:
        if not {MANIFEST, LOG, STORY} <= set(bundle.namelist()):
            raise InputError(f"{file} is not a bundle: it lacks {MANIFEST}, {LOG} or {STORY}")
        if sum(member.file_size for member in bundle.infolist()) > MAX_BYTES:
            raise InputError(f"{file} unpacks to more than {MAX_BYTES:,} bytes")
        try:
            with bundle.open(LOG) as packed, (log := Path(scratch, LOG)).open("wb") as copy:
                shutil.copyfileobj(packed, copy)
            return _verify(bundle, Manifest.model_validate_json(bundle.read(MANIFEST)), log)
        except ValidationError as error:
            raise TamperedError(f"{MANIFEST}: {explain(error)}") from None
        except (DamagedLogError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise TamperedError(str(error)) from None


def _verify(bundle: ZipFile, manifest: Manifest, log: Path) -> Verified:
    audited = audit.verify(log)
    position = audited.replay.position
    if (position.head, position.offset) != (manifest.head, log.stat().st_size):
        raise TamperedError(f"the log's end, at seq {position.seq}, is not the one that was bundled")
    events = story(log, manifest.bug)
    if not events or bundle.read(STORY) != _lines(log, events):
        raise TamperedError(f"{STORY} is not what the log says about {manifest.bug}")
    present = set(bundle.namelist())
    names = _files(events, lambda name: bundle.read(name) if name in present else None)
    for name in names:
        if name not in present and name not in manifest.pruned:
            raise TamperedError(f"{name} is missing")
        if name in present and sha256(bundle.read(name)).hexdigest() != manifest.masked.get(name, Path(name).stem):
            raise TamperedError(f"{name} was edited")
    for member in bundle.infolist():
        known = member.filename in (*names, MANIFEST, LOG, STORY) and member is bundle.getinfo(member.filename)
        if not (known or member.is_dir()):
            raise TamperedError(f"{member.filename} was added")
    return Verified(manifest, audited, len(present.intersection(names) - manifest.masked.keys()))


def _files(events: list[AnyEvent], read: Callable[[str], bytes | None]) -> list[str]:
    """The name in the bundle of each blob that the events name, and of the copies that verdicts cite."""
    names = [f"{kind}/{blob}{suffix}" for event in events for kind, blob, suffix in _blobs(event) if blob]
    for name in [name for name in names if name.startswith("runs/")]:
        with suppress(ValidationError):  # it was pruned, or else its digest will tell
            copies = Run.model_validate_json(read(name) or b"").copies.values()
            names += (f"evidence/{Path(copy).name}.txt" for copy in copies)
    return list(dict.fromkeys(names))


def _blobs(event: AnyEvent) -> Iterator[tuple[str, str, str]]:
    if event.type == "report_read" and event.run:
        yield "runs", event.run.blob, ".json"
    elif event.type == "check_finished":
        yield from (("runs", run.blob, ".json") for run in event.runs)
    elif event.type == "repair_finished":
        if isinstance(event, v1_facts.RepairFinished):
            wholes = [event.total_patch]
        else:
            wholes = [patch.blob for patch in (event.whole, event.fix, event.with_tests) if patch]
        yield from (("patches", blob, ".diff") for blob in (event.patch, *wholes))
        yield from (("agent", event.request, ".json"), ("agent", event.output, ".txt"))
    elif event.type == "land_finished" and event.merged:
        yield "patches", event.merged.blob, ".diff"
    elif isinstance(event, v1_facts.RevertFinished):
        yield "patches", event.patch, ".diff"


def _lines(log: Path, events: list[AnyEvent]) -> bytes:
    wanted = {event.seq for event in events}
    with log.open("rb") as lines:
        return b"".join(line for seq, line in enumerate(lines, 1) if seq in wanted)


def _masked(data: bytes) -> bytes:
    return mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
