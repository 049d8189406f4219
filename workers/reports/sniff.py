"""What a file's name and place tell, for a watcher that must stay light."""

import re
from pathlib import Path, PurePath

_NEVER_REPORTS = """
    .png .jpg .jpeg .gif .webp .bmp .ico .svg .pdf .webm .mp4 .mov .avi .zip .gz .tgz .tar .bz2 .xz .zst .7z .jar
    .html .htm .css .js .map .woff .woff2 .ttf .pyc .class .tmp .temp .part .partial .crdownload .swp .swx .lock
    .bin .idx
"""
_NEVER_SUFFIXES = (*_NEVER_REPORTS.split(), "~")
_REPORT_SUFFIXES = (".xml", ".json", ".jsonl", ".ndjson", ".tap", ".trx", ".har")
RECORDING = re.compile(
    r'"log"\s*+:\s*+\{\s*+"(?:version|creator|browser|pages|entries|comment|_\w+)"\s*+:'
    r'|"collection"\s*+:\s*+\{\s*+"(?:_|info|item|auth|event|variable)"\s*+:'
)
RECORDING_HEAD_CHARS = 4096


def is_recording(name: str, head: str) -> bool:
    """Whether it is a HAR or Newman's JSON. These hold cookies and tokens in forms that masking does not know."""
    return name.lower().endswith(".har") or bool(RECORDING.search(head, 0, RECORDING_HEAD_CHARS))


def named_like_report(path: Path) -> bool:
    """For an empty file, the name is all there is to go by."""
    return path.suffix.lower() in _REPORT_SUFFIXES and path.name != "http-trace.ndjson"


def might_be_report(name: str) -> bool:
    """False only for names that no report has. Content decides about the rest."""
    name = PurePath(name).name.lower()
    if name.startswith("."):
        return name == ".report.json"  # where pytest-json-report writes by default
    return name != "triage.json" and not name.endswith(_NEVER_SUFFIXES)


def are_run_folders(parent: str, folders: list[str]) -> bool:
    """Whether the sub-folders are integration runs, judged by a few. There may be thousands, which walks skip."""
    return len(folders) > 8 and sum(Path(parent, name, "result.json").exists() for name in folders[:4]) > 1
