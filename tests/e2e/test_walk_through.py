"""The commands of docs/walk-through.md, as a reader would type them, print what the page says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import private_path

PAGE = (Path(__file__).parents[2] / "docs/walk-through.md").read_text()


@pytest.mark.slow
def test_the_walk_through_works(tmp_path):
    typed = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    script = re.sub(r"(?m)^(.*)  # exits (\d)$", r'test "$(\1 >&2; echo $?)" = \2', typed)
    path = private_path(tmp_path / "bin", "tar", "gzip", "rm", "redis-server")
    who = {f"GIT_{role}_{part}": "dev" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    env = (
        os.environ | who | {"PATH": f"{Path(sys.executable).parent}:{path}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    )

    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)

    printed = done.stdout + done.stderr
    assert done.returncode == 0, printed
    for line in "".join(re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)).splitlines():
        assert line in printed
