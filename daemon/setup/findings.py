"""What `doctor` and `try-agent` report: one line for each thing tried, and how to mend it."""

from collections.abc import Iterable
from typing import Literal

from mendloop.daemon.cli.common import print_json
from mendloop.daemon.present.terminal import say
from mendloop.events.base import Frozen

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


class Finding(Frozen):
    state: Literal["ok", "warn", "fail"]
    subject: str
    detail: str
    mend: str = ""


def ok(subject: str, detail: str) -> Finding:
    return Finding(state="ok", subject=subject, detail=detail)


def warn(subject: str, detail: str, mend: str = "") -> Finding:
    return Finding(state="warn", subject=subject, detail=detail, mend=mend)


def fail(subject: str, detail: str, mend: str = "") -> Finding:
    return Finding(state="fail", subject=subject, detail=detail, mend=mend)


def report(findings: Iterable[Finding], *, as_json: bool) -> bool:
    """Show each finding as it is made. True if none failed."""
    made = []
    for finding in findings:
        made.append(finding)
        if not as_json:
            text = "\n".join(filter(None, (finding.detail, finding.mend))).replace("\n", "\n" + " " * 16)
            say((f"{finding.state:<6}", _STYLES[finding.state]), (f"{finding.subject:<10}", "bold"), text)
    sound = all(finding.state != "fail" for finding in made)
    if as_json:
        print_json({"ok": sound, "findings": [finding.model_dump() for finding in made]})
    return sound
