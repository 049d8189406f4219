"""One script that runs the checks, so that an agent's permission rules need to allow only plain words.

Agents take a command apart before they match it, and refuse one that holds `&&`, `2>&1`, `>` or a comma.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from mendloop.workers.system.layout import HOME_NAME, write_atomically

SCRIPT = f"./{HOME_NAME}/check"  # in the agent's copy, where no snapshot sees it; relative, so it needs no quotes


def calls(checks: Sequence[str]) -> list[str]:
    """The command that runs each check."""
    return [f"{SCRIPT} {number}" for number in range(1, len(checks) + 1)]


def write(root: Path, checks: Sequence[str], search_path: str) -> None:
    """PATH is set again because an agent's shell may have read a profile that replaces it."""
    lines = [
        "#!/bin/sh",
        f"export PATH={shlex.quote(search_path)}",
        f"cd {shlex.quote(str(root))} || exit",
        'case "$*" in',
        *(f"{number}) exec /bin/sh -c {shlex.quote(check)} 2>&1 ;;" for number, check in enumerate(checks, 1)),
        "esac",
        f"echo 'usage: {SCRIPT} NUMBER, from 1 to {len(checks)}' >&2",
        "exit 2\n",
    ]
    write_atomically(root / SCRIPT, "\n".join(lines).encode(errors="surrogateescape"))
    (root / SCRIPT).chmod(0o755)
