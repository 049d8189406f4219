"""Points an editable install at the workspace, in an interpreter that the workspace shares with the project.

It runs in the project's own Python, which may be old and has no mendloop.
"""

import importlib
import os
import sys
from contextlib import suppress


def _in_copy(path: str) -> str:
    project, real = os.environ["MENDLOOP_PROJECT"], os.path.realpath(path)
    if not (real + os.sep).startswith(project + os.sep):
        return path
    return os.environ["MENDLOOP_COPY"] + real[len(project) :]


def _redirect() -> None:
    sys.path[:] = [_in_copy(path) if path else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # the finder that setuptools installs
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = _in_copy(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_in_copy, paths)


def _run_the_next_hook() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow the start of every interpreter)
    sys.path[:] = [path for path in sys.path if path != here]
    this = sys.modules.pop(__name__)
    with suppress(ImportError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if "MENDLOOP_COPY" in os.environ:
        _redirect()
    _run_the_next_hook()
