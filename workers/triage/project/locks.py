"""Places where Python code takes a lock that it still holds."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from mendloop.workers.triage.project.files import Quote

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def self_deadlocks(lines: Sequence[Quote]) -> list[Quote]:
    found: list[Quote] = []
    for file, own in groupby(lines, key=lambda line: line.file):
        source = list(own)
        if file.endswith(".py"):
            with suppress(SyntaxError, ValueError, RecursionError):
                module = _Module(ast.parse("\n".join(line.text for line in source)))
                found += (source[number - 1] for number in module.faulty_lines())
    return found


class _Module:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._functions = {node.name: node for node in ast.walk(tree) if isinstance(node, _Function)}
        self._locks = {
            ast.unparse(name)
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign)
            for name, value in zip(_parts(node.targets[0]), _parts(node.value), strict=False)
            if _name_called(value) == "Lock"  # an RLock may be taken again
        }

    def faulty_lines(self) -> Iterator[int]:
        for node in ast.walk(self._tree):
            if isinstance(node, ast.With | ast.AsyncWith):
                for lock in self._taken_by(node):
                    yield from self._takings(lock, node.body, set())
        for function in self._functions.values():
            yield from self._leaks(function)

    def _taken_by(self, node: ast.AST) -> set[str]:
        if isinstance(node, ast.With | ast.AsyncWith):
            return {ast.unparse(item.context_expr) for item in node.items} & self._locks
        return {lock for lock in self._locks if isinstance(node, ast.Call) and _is_call(node, f"{lock}.acquire")}

    def _takings(self, lock: str, body: Iterable[ast.stmt], followed: set[str]) -> Iterator[int]:
        """The lines that take the lock, in these statements and in the module's functions that they call."""
        for node in (node for statement in body for node in ast.walk(statement)):
            if lock in self._taken_by(node):
                yield getattr(node, "lineno", 1)
            elif (name := _name_called(node, own=True)) in self._functions and name not in followed:
                followed.add(name)
                yield from self._takings(lock, self._functions[name].body, followed)

    def _leaks(self, function: _Function) -> Iterator[int]:
        """A way out of the function after `acquire` and before any `release`, with no `finally` to release it."""
        nodes = list(ast.walk(function))
        final_statements = (statement for node in nodes if isinstance(node, ast.Try) for statement in node.finalbody)
        in_finally = [part for statement in final_statements for part in ast.walk(statement)]
        for lock in self._locks:
            taken, released = (
                [node.lineno for node in nodes if isinstance(node, ast.Call) and _is_call(node, f"{lock}.{method}")]
                for method in ("acquire", "release")
            )
            if taken and released and not any(_is_call(node, f"{lock}.release") for node in in_finally):
                exits = (node.lineno for node in nodes if isinstance(node, ast.Return | ast.Raise))
                yield from (line for line in exits if min(taken) < line < min(released))


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _is_call(node: ast.AST, callee: str) -> bool:
    """Whether the node calls `callee` with no arguments. An `acquire` with a timeout does not wait for ever."""
    return isinstance(node, ast.Call) and not (node.args or node.keywords) and ast.unparse(node.func) == callee


def _name_called(node: ast.AST, *, own: bool = False) -> str:
    """With `own`, only a plain function or a method of `self` has a name: `rows.get` is not the module's `get`."""
    callee = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    return callee.removeprefix("self.") if own else callee.rpartition(".")[2]
