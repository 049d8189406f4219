"""The project's source as a graph of imports, walked once for a run and read only as far as its failures lead."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache

from mendloop.workers.reports.model import Failure, Frame, Run
from mendloop.workers.tree.git import GitError
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.ordinary.blocks import NAME, Block, words_of
from mendloop.workers.triage.ordinary.outline import Outline, outline
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES, BrokenFileError, is_inside, parsed
from mendloop.workers.triage.request import Context
from mendloop.workers.triage.survey import Survey

MAX_REACHED_FILES = 150
MAX_TEST_FILES = 40
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/|(?:^|/)(?:test_[^/]*|conftest|tests?)\.\w+$"
    r"|(?:[._-](?:test|spec)|[a-z](?:Tests?|IT|Spec))\.\w+$"
)
_BOOKKEEPING = re.compile(r"(?:^|/)\.(?:git(?:hub|ignore|attributes|modules|keep)?|vscode|editorconfig)(?:/|$)")
# Endings that an import leaves out of a file's path.
_FOLDER_ENTRY_POINT = re.compile(r"/(?:__init__|index|mod|lib)$")
_PACKAGE_ENTRY_POINT = re.compile(r"/(?:src|lib)/(?:index|lib)$")
_PACKAGE_IS_FOLDER = (".go", ".java", ".kt", ".scala")
# Files can import each other when their suffixes map to the same one here.
_FAMILIES = {".mjs": ".js", ".cjs": ".js", ".jsx": ".js", ".ts": ".js", ".tsx": ".js", ".kt": ".java"}


@lru_cache(maxsize=10_000)
def is_test(file: str) -> bool:
    return bool(_TEST.search(file))


@lru_cache(maxsize=10_000)
def topic_of(file: str) -> frozenset[str]:
    """What a file is about, by its name: the same for `cart.py`, `cart/index.ts` and `test_cart.py`."""
    module = _FOLDER_ENTRY_POINT.sub("", "/" + posixpath.splitext(file)[0])
    return words_of(posixpath.basename(module)) - {"test", "spec", "src"}


def _family(file: str) -> str:
    suffix = posixpath.splitext(file)[1]
    return _FAMILIES.get(suffix, suffix)


def _fit(block: Block, test_id: str, on_stack: list[Block]) -> tuple[bool, bool, bool, int]:
    """A sort key for the blocks that could be the test with this id. The greatest fits best."""
    is_last = bool(block.title) or test_id.partition("[")[0].endswith(block.name)
    return is_last, block in on_stack, block.owner in test_id, len(block.name)


def _package_name(_file: str, text: str) -> str:
    manifest = json.loads(text)
    return str(manifest.get("name", "")) if isinstance(manifest, dict) else ""


class Codebase:
    def __init__(self, survey: Survey, run: Run, context: Context) -> None:
        self.root, self.run, self._context = survey.root, run, context
        self._survey = survey
        self.outline = cache(self._outline)
        self.imports = cache(self._imports)
        self._package_of = cache(self._package)
        self._tests: dict[str, Block | None] = {}

    @property
    def files(self) -> list[str]:
        return self._survey.sources

    @cached_property
    def changed(self) -> list[str]:
        """The files that differ from the last green check. None are known without one."""
        if snapshot := self._context.green_snapshot:
            with suppress(GitError, OSError):
                modified = Tree(self.root, self._context.scope).modified_since(snapshot)
                return [file for file in modified if not _BOOKKEEPING.search(file)]
        return []

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Files by every ending of the path under which they can be imported."""
        modules = defaultdict(list)
        for file in self.files:
            stem = "/" + posixpath.splitext(file)[0]
            folder = [posixpath.dirname(stem)] if file.endswith(_PACKAGE_IS_FOLDER) else []
            shortened = (ending.sub("", stem) or "/" for ending in (_FOLDER_ENTRY_POINT, _PACKAGE_ENTRY_POINT))
            for name in dict.fromkeys((stem, *shortened, *folder)):
                parts = name.split("/")
                for start in range(len(parts)):
                    modules["/".join(parts[start:])].append(file)
        return dict(modules)

    def line_at(self, frame: Frame) -> str:
        """The source line that a frame points to. Empty if the file has no such line."""
        return "".join(self.outline(frame.file).lines[(frame.line or 1) - 1 : frame.line])

    def module(self, name: str, importer: str) -> list[str]:
        """The project's files that an import names.

        Rust crates, Go modules and path aliases put words of their own before the path, so parts of the name are tried.
        """
        stem, suffix = posixpath.splitext(name)
        name = stem if suffix in SOURCE_SUFFIXES else name
        if name.startswith("."):
            spellings = [posixpath.normpath(posixpath.join("/", posixpath.dirname(importer), name))]
        elif importer.endswith((".go", ".rs")) or name.startswith(("@/", "~/")):
            parts = name.split("/")
            spans = [(start, end) for start in range(len(parts)) for end in range(len(parts), start, -1)]
            spellings = ["/".join(parts[a:b]) for a, b in sorted(spans, key=lambda span: (-span[1], span[0]))]
            if importer.endswith(".rs") and parts[0] not in ("std", "core", "alloc"):
                spellings += ["/" + re.sub(r"(?:^|(?<=/))(?:src|tests)/.*", "src/lib", importer), "src/lib"]
        elif _family(importer) == ".js" and f"{name}/".startswith(f"{self._package_of(posixpath.dirname(importer))}/"):
            spellings = ["/".join(name.split("/")[2 if name.startswith("@") else 1 :]) or "index"]
        else:
            spellings = [name, *([posixpath.dirname(name)] if importer.endswith(_PACKAGE_IS_FOLDER) else [])]
        for spelling in spellings:
            if files := [file for file in self._modules.get(spelling, ()) if _family(file) == _family(importer)]:
                return files
        return []

    def place_for(self, missing: str, importer: str) -> list[str]:
        """Where in the project a missing file belongs. The report may come from a checkout at another path."""
        if missing.startswith("."):
            missing = posixpath.join(posixpath.dirname(importer), missing)
        parts = posixpath.normpath(missing).split("/")
        endings = ["/".join(parts[start:]) for start in range(1, len(parts) - 1)] if not parts[0] else ["/".join(parts)]
        inside = (path for path in endings if not path.startswith(".."))
        return [path for path in inside if "/" not in path or is_inside(self.root, path.partition("/")[0])][:1]

    def reach(self, starts: Iterable[str]) -> dict[str, int]:
        """The files that these lead to, nearest first, each with the number of imports on the way."""
        steps = dict.fromkeys(starts, 0)
        queue = list(steps)
        for file in queue:
            for imported in self.imports(file):
                if imported not in steps and len(steps) < MAX_REACHED_FILES:
                    steps[imported] = steps[file] + 1
                    queue.append(imported)
        return steps

    def homes_of(self, failure: Failure) -> list[str]:
        """The files that a failure's id names. A test that a class inherits is written in another."""
        owner = failure.id.partition("::")[0].rpartition(" ")[2]
        if owner.endswith(".rs"):  # the path of a unit test's module follows that of its crate's root
            crate = self._modules.get(owner.removesuffix(".rs"), [])
            modules = failure.id.split("::")[1:-1] if owner.startswith("src/") else []
            paths = ("/".join(["src", *modules[:end]]) for end in range(len(modules), 0, -1))
            return [*next(filter(None, map(self._modules.get, paths)), []), *crate]
        if failure.test_file and self.outline(failure.test_file).lines:
            return [failure.test_file]
        parts = owner.split(".")
        paths = ("/".join(parts[:end]) for end in range(len(parts), 0, -1))
        return list(filter(is_test, next(filter(None, map(self._modules.get, paths)), [])))[:MAX_TEST_FILES]

    def test_of(self, failure: Failure) -> Block | None:
        """The failing test's source, found by its name or title, else by the line at which it failed."""
        if failure.id not in self._tests:
            self._tests[failure.id] = self._find_test(failure)
        return self._tests[failure.id]

    def _find_test(self, failure: Failure) -> Block | None:
        frames = [frame for frame in reversed(failure.frames) if frame.in_project]
        at_frames = [self.outline(frame.file).block_at(frame.line or 0) for frame in frames]
        on_stack = [block for block in at_frames if block and (block.is_inline_test or is_test(block.file))]
        homes = self.homes_of(failure)
        inherited = (file for home in homes for file in self.imports(home) if is_test(file))
        known = [*(block.file for block in on_stack), *homes, *inherited]
        anywhere = [*filter(None, [failure.file]), *filter(is_test, self.files)]
        names = NAME.findall(failure.id.partition("[")[0].rpartition(".rs")[2])[-2:]
        for file in list(dict.fromkeys(known or anywhere))[:MAX_TEST_FILES]:
            blocks = self.outline(file).blocks
            titled = [block for block in blocks if block.is_titled(failure.id)]
            if found := titled or [block for block in blocks if block.name in names and not block.title]:
                return max(found, key=lambda block: _fit(block, failure.id, on_stack))
        return next(iter(on_stack), None)

    def _package(self, folder: str) -> str:
        """The name under which the JavaScript package around a folder imports itself."""
        with suppress(BrokenFileError):
            return parsed(self.root, posixpath.join(folder, "package.json"), _package_name)
        return self._package_of(posixpath.dirname(folder)) if folder.strip("/") else ""

    def _outline(self, file: str) -> Outline:
        try:
            return parsed(self.root, file, outline)
        except BrokenFileError:
            return Outline()

    def _imports(self, file: str) -> list[str]:
        own = self.outline(file)
        found = [imported for name in own.imports for imported in self.module(name, file)]
        if file.endswith(".rs"):  # a path such as `crate::a::b` needs no import
            found += self.module("crate", file)
        if file.endswith(_PACKAGE_IS_FOLDER):  # a package's files see each other without an import
            package = re.sub(r"^.*?src/\w+/(?:java|kotlin|scala)/", "", posixpath.dirname(file)) or "/"
            found += self._modules.get(package, ())
            if file.endswith(".go"):
                found = [other for other in found if not is_test(other)]
            else:
                found = [other for other in found if posixpath.splitext(posixpath.basename(other))[0] in own.names]
        return list(dict.fromkeys(found))
