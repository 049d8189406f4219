"""The project's source as a graph of imports, walked once for a run and read only as far as its failures lead."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain

from mendloop.workers.reports.model import Failure, Run
from mendloop.workers.tree.git import GitError
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.triage.ordinary.outline import NAME, Block, Outline, outline
from mendloop.workers.triage.project.files import SOURCE_SUFFIXES, BrokenFileError, is_inside, parsed
from mendloop.workers.triage.request import Context
from mendloop.workers.triage.survey import Survey

MAX_REACHED_FILES = 150
MAX_TEST_FILES = 40
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/|(?:^|/)(?:test_[^/]*|conftest|tests?)\.\w+$"
    r"|(?:[._-](?:test|spec)|[a-z](?:Tests?|IT|Spec))\.\w+$"
)
_ENTRY_POINT = re.compile(r"/(?:__init__|index|mod|(?:src/)?lib)$")
_PACKAGE_IS_FOLDER = (".go", ".java", ".kt", ".scala")
_FAMILIES = {".mjs": ".js", ".cjs": ".js", ".jsx": ".js", ".ts": ".js", ".tsx": ".js", ".kt": ".java"}


def is_test(file: str) -> bool:
    return bool(_TEST.search(file))


def _family(file: str) -> str:
    suffix = posixpath.splitext(file)[1]
    return _FAMILIES.get(suffix, suffix)


class Codebase:
    def __init__(self, survey: Survey, run: Run, context: Context) -> None:
        self.root, self.run, self._context = survey.root, run, context
        self._survey = survey
        self.outline = cache(self._outline)
        self.imports = cache(self._imports)

    @property
    def files(self) -> list[str]:
        return self._survey.sources

    @cached_property
    def changed(self) -> list[str]:
        """The files that differ from the last green check. None are known without one."""
        if snapshot := self._context.green_snapshot:
            with suppress(GitError, OSError):
                return Tree(self.root, self._context.scope).modified_since(snapshot)
        return []

    @cached_property
    def passing_names(self) -> Counter[str]:
        """How many passing tests use each name, in the files of the failing ones and then in others."""
        failing = dict.fromkeys(filter(None, map(self.test_of, self.run.failures[:200])))
        files = dict.fromkeys([*(block.file for block in failing), *filter(is_test, self.files)])
        passed = "\n".join(self.run.passed)
        names = set(NAME.findall(passed))
        blocks = (block for file in list(files)[:MAX_TEST_FILES] for block in self.outline(file).blocks)
        tests = (b for b in blocks if b not in failing and (b.name in passed if " " in b.name else b.name in names))
        return Counter(chain.from_iterable(map(self.names_in, tests)))

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Files by every ending of the path under which they can be imported."""
        modules = defaultdict(list)
        for file in self.files:
            stem = "/" + posixpath.splitext(file)[0]
            folder = [posixpath.dirname(stem)] if file.endswith(_PACKAGE_IS_FOLDER) else []
            for name in dict.fromkeys((stem, _ENTRY_POINT.sub("", stem) or "/", *folder)):
                parts = name.split("/")
                for start in range(len(parts)):
                    modules["/".join(parts[start:])].append(file)
        return dict(modules)

    def names_in(self, test: Block) -> frozenset[str]:
        """The names that a test uses, itself or through the helpers and fixtures of its file."""
        helpers = self.outline(test.file).definitions
        return test.names.union(*(helpers[name][0].names for name in test.names if name in helpers))

    def module(self, name: str, importer: str) -> list[str]:
        """The project's files that an import names. Crates, modules and aliases put words before the path."""
        stem, suffix = posixpath.splitext(name)
        name = stem if suffix in SOURCE_SUFFIXES else name
        if name.startswith("."):
            spellings = [posixpath.normpath(posixpath.join("/", posixpath.dirname(importer), name))]
        elif importer.endswith((".go", ".rs")) or name.startswith(("@/", "~/")):
            parts = name.split("/")
            spans = [(start, end) for start in range(len(parts)) for end in range(len(parts), start, -1)]
            spellings = ["/".join(parts[a:b]) for a, b in sorted(spans, key=lambda span: (-span[1], span[0]))]
            spellings += ["src/lib"] if importer.endswith(".rs") and parts[0] != "std" else []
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

    def test_of(self, failure: Failure) -> Block | None:
        """The failing test's source, found by its name, else by the line at which it failed."""
        frames = [frame for frame in reversed(failure.frames) if frame.in_project and is_test(frame.file)]
        files = [*(frame.file for frame in frames), *filter(None, [failure.test_file, failure.file])]
        title = failure.id.partition("[")[0]
        names = NAME.findall(title)
        known = [file for file in dict.fromkeys(files) if self.outline(file).lines]
        for file in known[:3] or self._test_files(names):
            blocks = self.outline(file).blocks
            if named := [b for b in blocks if (title.endswith(b.name) if " " in b.name else b.name in names[-2:])]:
                around = (b for b in named for f in frames if b.first_line <= (f.line or 0) <= b.last_line)
                return min([*around] or named, key=lambda block: (not title.endswith(block.name), len(block.text)))
        return next(filter(None, (self.outline(frame.file).block_at(frame.line or 0) for frame in frames)), None)

    def _test_files(self, names: list[str]) -> list[str]:
        """Where a test may be when its report gives no file: first in the files that its id mentions."""
        mentioned = [file for name in reversed(names) for file in self._modules.get(name, ())]
        return [*mentioned, *filter(is_test, self.files)][:MAX_TEST_FILES]

    def _outline(self, file: str) -> Outline:
        try:
            return parsed(self.root, file, outline)
        except BrokenFileError:
            return Outline()

    def _imports(self, file: str) -> list[str]:
        own = self.outline(file)
        found = [imported for name in own.imports for imported in self.module(name, file)]
        if file.endswith(_PACKAGE_IS_FOLDER):  # a package's files see each other without an import
            package = re.sub(r"^.*?src/\w+/(?:java|kotlin|scala)/", "", posixpath.dirname(file)) or "/"
            found += self._modules.get(package, ())
            if file.endswith(".go"):
                found = [other for other in found if not is_test(other)]
            else:
                found = [other for other in found if posixpath.splitext(posixpath.basename(other))[0] in own.names]
        return list(dict.fromkeys(found))
