"""Copying installed packages, so that nothing done in a workspace reaches the person's own.

A link would be quicker, but a write through it would change their packages, and uv would point their environment at
the copy. `cp` shares the blocks where the file system can.
"""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mendloop.workers.workspace.cache import remove

_MAX_SCRIPT_BYTES = 1_000_000
# The files in which package managers write down where the project or the packages are.
_FILES_WITH_PATHS = (
    *("bin/*", "pyvenv.cfg", "lib/*/site-packages/*.pth", "lib/*/site-packages/*.egg-link"),
    *("lib/*/site-packages/_*editable*.py", "lib/*/site-packages/*.dist-info/direct_url.json"),
    "lib/*/site-packages/*.dist-info/RECORD",  # Poetry lists full paths, and the next install deletes what is listed
    *(".bin/*", ".*.json", ".modules.yaml"),
)


def copy_install(source: Path, target: Path, translate: Callable[[str], str]) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(["/bin/cp", "-a", "--", source.resolve(), target], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise OSError(f"{source} could not be copied: {cause}")
    for file in (file for pattern in _FILES_WITH_PATHS for file in target.glob(pattern)):
        _rewrite(file, translate)
    for link in _package_links(target):
        repoint(link, translate)


def _rewrite(file: Path, translate: Callable[[str], str]) -> None:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_SCRIPT_BYTES:
        return
    old = file.read_bytes()
    if b"\0" not in old and (new := os.fsencode(translate(os.fsdecode(old)))) != old:
        mode = file.stat().st_mode
        file.unlink()  # it may be read-only
        file.write_bytes(new)
        file.chmod(mode)


def _package_links(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(entry.path)
            elif entry.name.startswith("@") or entry.name in (".bin", "bin"):
                yield from _package_links(Path(entry.path))


def repoint(link: Path, translate: Callable[[str], str]) -> None:
    """A link that names the project by its full path would lead out of the workspace."""
    old = os.readlink(link)  # noqa: PTH115 (a Path would tidy the target)
    if old.startswith("/") and (new := translate(old)) != old:
        link.unlink()
        link.symlink_to(new)
