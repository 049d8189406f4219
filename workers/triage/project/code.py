"""Find places in a unit's source: where a route is handled or called, and where a stack trace points."""

import re
from collections.abc import Iterable

from mendloop.workers.triage.project.endpoints import METHODS, PARAMETER
from mendloop.workers.triage.project.files import Quote, lines_of
from mendloop.workers.triage.project.model import Project

FRAME = re.compile(r"""((?:[\w.@-]{1,80}[/\\]){0,12}[\w.-]{1,80}\.\w{1,5})(?:\\?", line |:)(\d+)""")
METHOD = re.compile(rf"(?<![a-z])({'|'.join(METHODS)})(?![a-z])", re.IGNORECASE)
MAX_HANDLER_LINES = 60


def source_lines(project: Project, unit: str) -> list[Quote]:
    return [line for file in project.sources_of(unit) for line in lines_of(project.root, file)]


def route_site(lines: Iterable[Quote], method: str, path: str) -> Quote | None:
    """The line that spells a route, however its language writes parameters."""
    fixed = map(re.escape, PARAMETER.split(path.rstrip("/")))
    spelled = re.compile(r"(?<![\w/])" + r"(?:\[\^/\]|[^/\s])*?".join(fixed) + r"""/?\$?["'`?]""")
    sites = [line for line in lines if "/" in line.text and spelled.search(line.text)]
    return min(sites, key=lambda line: method not in map(str.upper, METHOD.findall(line.text)), default=None)


def handler(lines: list[Quote], site: Quote) -> list[Quote]:
    """The lines from a route's site to where the next route is spelled at the same depth."""
    depth = len(site.text) - len(site.text.lstrip())
    body = [site]
    for line in lines[lines.index(site) + 1 :][:MAX_HANDLER_LINES]:
        if line.file != site.file or re.match(rf"""\s{{0,{depth}}}\S.*["'`]\^?(?:[A-Z]+ )?/""", line.text):
            break
        body.append(line)
    return body


def stack_sites(project: Project, unit: str, stack: str) -> list[Quote]:
    """The unit's own lines in a stack trace, innermost first. The trace may come from another machine."""
    files = project.files_of(unit)
    sites = []
    for written, number in FRAME.findall(stack):
        path = "/" + written.replace("\\", "/")
        named = (f for f in files if path.endswith(f"/{f}") or f"/{f}".endswith(path))
        inside = (f for f in files if path.endswith(f.removeprefix(project.units[unit].path)))
        if file := next(named, None) or next(inside, None):
            sites += lines_of(project.root, file)[int(number) - 1 : int(number)]
    return sites[::-1] if "most recent call last" in stack else sites
