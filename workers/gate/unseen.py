"""Edits that an agent owns up to, in places that no snapshot holds."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from mendloop.events.model.reply import Trick
from mendloop.workers.gate.protected import is_source, is_test, reason_by_name
from mendloop.workers.tree.kinds import is_installed
from mendloop.workers.tree.names import native, spelled
from mendloop.workers.tree.snapshots import Tree

_MANIFEST = re.compile(r"(^|/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|[^/]*[.-]lock(\.json|\.yaml)?)$")


def unseen_edits(tree: Tree, names: Iterable[str], changed: Sequence[str], now: str, began: int) -> list[Trick]:
    """The named files that were written after `began`, in nanoseconds, and that a check could load."""
    installs = any(_MANIFEST.search(path) and not is_installed(path) for path in changed)

    def is_loaded(path: str) -> bool:
        file = PurePosixPath(path)
        if is_installed(path):
            return not installs
        if not file.is_absolute():
            return False
        # Anything else outside the project is the agent's scratch file, unless the project's code names it.
        users = tree.mentioning(now, file.stem) if is_source(path) else ()
        is_above = tree.root.is_relative_to(file.parent) and not is_test(file.name)
        return any(map(is_source, users)) or (is_above and bool(reason_by_name(file.name, tree.scope)))

    found = []
    for name in names:
        with suppress(OSError, ValueError):
            path = tree.relative(name) or spelled(os.path.normpath(tree.root / native(name)))
            file = tree.root / native(path)
            if path not in changed and file.is_file() and file.stat().st_ctime_ns > began and is_loaded(path):
                why = "is installed or outside the project, so mendloop can neither show this edit nor take it back"
                found.append(Trick(file=path, line=1, kind="outside_the_diff", why=why, code=""))
    return found
