"""Running mendloop with a PATH that holds only what a test puts there, so no installed agent can be started."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MENDLOOP = (sys.executable, "-P", "-m", "mendloop.daemon")
BASICS = ("git", "sh", "bash", "env", "cat", "sed", "mkdir", "dirname", "basename", "mktemp", "sleep", "uname")


def private_path(folder, *programs):
    """A folder of links to the basics and to `programs`, given by name or path. Missing ones are left out."""
    folder.mkdir(exist_ok=True)
    for program in (*BASICS, *programs):
        if (found := shutil.which(program)) and not (link := folder / Path(program).name).exists():
            link.symlink_to(found)
    return folder


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def write_program(path, source):
    """An executable Python script."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{source}")
    path.chmod(0o755)


def mendloop(root, *arguments, path, env=(), wrapper=()):
    return run_apart([*wrapper, *MENDLOOP, *arguments], root, path, env)


def run_apart(command, root, path, env):
    """With an empty home and a clean environment."""
    home = path.parent / "home"
    home.mkdir(exist_ok=True)
    return subprocess.run(
        command,
        cwd=root,
        env={"PATH": str(path), "HOME": str(home), "LANG": "C.UTF-8", **dict(env)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )


def mostly_slow(cases, *quick):
    """Named cases as pytest's parameters. All but the `quick` ones are left to `make test-slow`."""
    assert cases.keys() >= set(quick)
    return [
        pytest.param(*case, id=name, marks=() if name in quick else pytest.mark.slow) for name, case in cases.items()
    ]
