"""What a file's name and first bytes tell, for a watcher that must stay light."""

import os
from pathlib import Path, PurePath

_NEVER_REPORTS = """
    .png .jpg .jpeg .gif .webp .bmp .ico .svg .pdf .webm .mp4 .mov .avi .zip .gz .tgz .tar .bz2 .xz .zst .7z .jar
    .html .htm .css .js .map .woff .woff2 .ttf .pyc .class .tmp .temp .part .partial .crdownload .swp .swx .lock
    .bin .idx
"""
_NEVER_SUFFIXES = (*_NEVER_REPORTS.split(), "~")
_REPORT_SUFFIXES = (".xml", ".json", ".jsonl", ".ndjson", ".tap", ".trx")


def named_like_report(path: Path) -> bool:
    """For an empty file, the name is all there is to go by."""
    return path.suffix.lower() in _REPORT_SUFFIXES and path.name != "http-trace.ndjson"


def might_be_report(name: str) -> bool:
    """False only for names that no report has. Content decides about the rest."""
    name = PurePath(name).name.lower()
    if name.startswith("."):
        return name == ".report.json"  # where pytest-json-report writes by default
    return name != "triage.json" and not name.endswith(_NEVER_SUFFIXES)


def declares_its_end(path: Path) -> bool:
    """Whether a cut would always be noticed, as in XML or one JSON document, so nobody need wait for the writer."""
    if path.suffix.lower() in (".log", ".txt", ".jsonl", ".ndjson"):
        return False
    try:
        with open(path, "rb", buffering=0, opener=without_waiting) as file:
            head = (file.read(512) or b"").replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    except OSError:
        return False
    is_go_stream = any(key in head for key in (b'"Time"', b'"Action"', b'"ImportPath"'))
    return head.startswith(b"<") or (head.startswith(b"{") and len(head) > len(b'{"ImportPath"') and not is_go_stream)


def without_waiting(path: str, flags: int) -> int:
    """An opener for which a pipe with no writer does not block."""
    return os.open(path, flags | os.O_NONBLOCK)


def are_run_folders(parent: str, folders: list[str]) -> bool:
    """A project can hold thousands of them, so a walk in search of its code should not go in."""
    return len(folders) > 8 and sum(Path(parent, name, "result.json").exists() for name in folders[:4]) > 1
