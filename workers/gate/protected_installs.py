"""Tells a package manager's work in .venv or node_modules from an edit to the installed runner."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mendloop.workers.tree.disk import Version

_NODE_PACKAGE = re.compile(r".*node_modules/(@[^/]+/)?[^/]+/")


def edited_installs(root: Path, paths: list[str], old: Mapping[str, Version], new: Mapping[str, Version]) -> list[str]:
    """Those of the changed installed files that no install, upgrade or removal accounts for."""
    homes = {path[: path.index("/site-packages/")] for path in paths if "/site-packages/" in path}
    recorded = {
        f"{home}/site-packages/{name}": digest
        for home in homes
        for record in (root / home / "site-packages").glob("*.dist-info/RECORD")
        for name, digest in re.findall(r"(?m)^(.+),sha256=([\w-]+)", record.read_text(errors="replace"))
    }

    def accounted_for(path: str) -> bool:
        if package := _NODE_PACKAGE.match(path):
            manifest = f"{package[0]}package.json"
            project = root / path[: path.index("node_modules/")] / "package.json"
            return project.exists() and _release(old.get(manifest)) != _release(new.get(manifest))
        if path not in new:
            return path not in recorded
        data = new[path].data
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        return (
            recorded.get(path) == digest
            or (path.endswith("/_virtualenv.pth") and data.strip() == b"import _virtualenv")
            or (path.endswith("/easy-install.pth") and not re.search(rb"(?m)^import\s", data))
        )

    return [path for path in paths if not accounted_for(path)]


def _release(manifest: Version | None) -> object:
    with suppress(ValueError, AttributeError):
        return manifest and json.loads(manifest.data).get("version")
    return None
