"""Translating the paths of the person's project into those of its copy and back, in text and in the environment."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mendloop.workers.tree.git import REPOSITORY_VARIABLES

_PYTHON_HOOK = Path(__file__).with_name("python_hook")
# A cache that is shared with the person's own runs would hand them a build of unproven code, or us one of theirs.
_SHARED_CACHES = ("PYTHONPYCACHEPREFIX", "CARGO_TARGET_DIR")


class Translation:
    """Replaces whole folder names in any text: a command, a script, a variable or a report."""

    def __init__(self, folders: Mapping[Path, Path]) -> None:
        self._new = {str(old): str(new) for old, new in folders.items()}
        names = "|".join(map(re.escape, sorted(self._new, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])({names})(?![\w-]|\.\w)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._new[found[1]], text)

    def in_json(self, value: Any) -> Any:
        """The value with each of its strings translated."""
        if isinstance(value, dict):
            return {key: self.in_json(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.in_json, value))
        return self(value) if isinstance(value, str) and "/" in value else value


def environment_for(
    inherited: Mapping[str, str], translate: Translation, *, project: Path, copy: Path, virtualenv: Path | None
) -> dict[str, str]:
    dropped = (*REPOSITORY_VARIABLES, *_SHARED_CACHES)
    found = {name: translate(value) for name, value in inherited.items() if name not in dropped}
    found |= {"PWD": str(copy), "MENDLOOP_PROJECT": str(project), "MENDLOOP_COPY": str(copy)}
    found["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_PYTHON_HOOK), found.get("PYTHONPATH"))))
    # uv and pnpm would hard-link what they install to a store that the person's own packages are linked to as well.
    found["UV_LINK_MODE"] = "copy"
    if any((folder / "pnpm-lock.yaml").exists() for folder in (copy, *copy.parents)):
        found["npm_config_package_import_method"] = found["pnpm_config_package_import_method"] = "clone-or-copy"
    if virtualenv:
        found["VIRTUAL_ENV"] = str(virtualenv)
    if (copy / "Cargo.toml").exists() or "CARGO_TARGET_DIR" in inherited:
        found["CARGO_TARGET_DIR"] = str(copy / "target")
    return found
