"""The page as one document, for the server and for the exported audit alike."""

import re
import secrets
from base64 import b64encode
from pathlib import Path

import orjson

from mendloop.daemon.web.history import History, entry, every_explanation, recorded
from mendloop.events.base import InputError
from mendloop.events.log.lines import AnyEvent
from mendloop.events.model.decisions import CauseFound, LandRequested
from mendloop.events.model.facts import RepairFinished
from mendloop.events.model.snapshot import Patch
from mendloop.events.v1 import facts as v1_facts
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.masking import mask

STATIC = Path(__file__).with_name("static")
_IMPORT = re.compile(r'from "\./([\w.]+)"')


def document(script: str, data: object = None) -> str:
    """With `data`, the document has all that it shows, and may not connect to anything."""
    nonce = secrets.token_hex(16)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; base-uri 'none'; "
        f"form-action 'none'; require-trusted-types-for 'script'; connect-src '{'self' if data is None else 'none'}'"
    )
    parts = {
        "policy": policy,
        "nonce": nonce,
        "icon": b64encode((STATIC / "icon.svg").read_bytes()).decode(),
        "styles": "".join(path.read_text("utf-8") for path in sorted(STATIC.glob("*.css"))),
        "modules": _embedded({"imports": _modules(script)}),
        "data": _embedded(data),
        "script": script,
    }
    return re.sub(r"\$(\w+)", lambda slot: parts[slot[1]], (STATIC / "page.html").read_text("utf-8"))


def _modules(name: str) -> dict[str, str]:
    """A module and those that it imports, as an import map: the files need no address or token of their own."""
    source = (STATIC / name).read_text("utf-8")
    named = _IMPORT.sub(r'from "\1"', source) + f"//# sourceURL={name}"
    modules = {name: f"data:text/javascript;base64,{b64encode(named.encode()).decode()}"}
    for imported in _IMPORT.findall(source):
        modules |= _modules(imported)
    return modules


def _embedded(value: object) -> str:
    """JSON that cannot end the element that holds it."""
    return orjson.dumps(value).decode().replace("<", "\\u003c")


def export(log: Path, until: int | None, blobs: Blobs | None = None) -> str:
    """The audit of a log, as a file that needs nothing else. With `blobs`, it holds the patches too."""
    history, entries = History(), []
    for event in history.follow(log):
        entries.append(entry(event) | {"event": recorded(event)})
        if blobs and (blob := _patch_blob(event)):
            entries[-1]["patch"] = mask(blobs.text(blob))
        if event.seq == until:
            break
    if not entries or until not in (None, len(entries)):
        raise InputError(f"--at {until}: the log has seq 1 to {len(entries)}" if entries else "the log is empty")
    data = {"entries": entries, "history": history.after(0), "rules": every_explanation()}
    return document("export.js", data | {"seqs_by_bug": history.seqs_by_bug, "has_patches": bool(blobs)})


def _patch_blob(event: AnyEvent) -> str:
    """All that an agent had changed when its round ended, what was to be landed, or the hunks of a cause."""
    match event:
        case RepairFinished(whole=Patch(blob=blob)) | LandRequested(patch=Patch(blob=blob)):
            return blob
        case CauseFound(cause=cause):
            return cause.diff
        case v1_facts.RepairFinished():
            return event.total_patch
    return ""
