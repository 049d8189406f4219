"""Running one function of a module in a process of its own, which spares a server its memory, time and threads."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from mendloop.events.base import InputError
from mendloop.workers.system import process
from mendloop.workers.system.masking import clean


def call(
    root: Path,
    module: str,
    function: str,
    data: bytes,
    timeout_seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
) -> dict[str, Any]:
    """Run the module, which must call `answer`, and return the function's result. Its InputError is raised here."""
    with tempfile.TemporaryDirectory() as scratch:
        reply, output = Path(scratch, "reply"), Path(scratch, "output")
        command = [*process.python_module(module), function, str(reply)]
        ended = process.run(
            command, cwd=root, stdin=data, stdout=output, timeout_seconds=timeout_seconds, cancelled=cancelled
        )
        if ended.code:
            cause = ended.stopped or process.tail(output, 500).decode(errors="replace").strip()
            raise ChildProcessError(f"{function} failed: {clean(cause)}")
        result: dict[str, Any] = orjson.loads(reply.read_bytes())
    if "error" in result:
        raise InputError(result["error"])
    return result


def answer(dispatch: Callable[[str, Path, bytes], dict[str, Any]]) -> None:
    """The child's side of `call`. `dispatch` is given the function's name, the project's root and the data."""
    _, name, reply = sys.argv
    try:
        result = dispatch(name, Path.cwd(), sys.stdin.buffer.read())
    except InputError as error:
        result = {"error": str(error)}
    Path(reply).write_bytes(orjson.dumps(result))
