"""Whether a patch takes a person's change back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mendloop.events.base import Frozen, InputError
from mendloop.events.model.reply import Trick
from mendloop.events.model.snapshot import Patch
from mendloop.workers.cause.commits import Commits
from mendloop.workers.cause.hunks import Difference, lines_of
from mendloop.workers.system.masking import clean
from mendloop.workers.system.text import decode
from mendloop.workers.tree import repository
from mendloop.workers.tree.snapshots import Tree


class Intention(Frozen):
    """A change that a person has said was meant."""

    bug: str
    before: str
    after: str


def only_takes_back(tree: Tree, patch: Patch) -> bool:
    """Whether each line that the patch removes is uncommitted, and each that it adds is one that HEAD had."""
    commits = Commits(tree, patch.base, repository.position(tree.root).head)
    if not commits.latest:
        return False
    versions = (commits.snapshot(commits.latest[0]), patch.base, patch.candidate)
    committed, base, candidate = (_lines(tree, snapshot, patch.files) for snapshot in versions)
    return base - candidate <= base - committed and candidate - base <= committed - base


def _lines(tree: Tree, snapshot: str, paths: Sequence[str]) -> Counter[tuple[str, bytes]]:
    files = tree.versions(snapshot, paths).items()
    return Counter((path, line.strip()) for path, version in files for line in lines_of(version))


def undone_intentions(tree: Tree, base: str, candidate: str, intentions: Sequence[Intention]) -> Iterator[Trick]:
    """Each intended hunk whose new lines the patch removes, and whose old lines it brings back."""
    paths = tree.changed(base, candidate) if intentions else []
    before, after = _lines(tree, base, paths), _lines(tree, candidate, paths)
    removed, added = before - after, after - before
    for intention in intentions:
        with suppress(InputError):  # its snapshots have been deleted
            change = Difference(tree, intention.before, intention.after)
            for piece in (piece for file in change.files if file.file in paths for piece in change.hunks(file)):
                old, new = (Counter((piece.file, line.strip()) for line in side) for side in (piece.old, piece.new))
                if old != new and new - old <= removed and old - new <= added:
                    code = clean(decode(b"".join((piece.old or piece.new)[:1])))[:200]
                    why = f"takes back the change that you called intended in {intention.bug}"
                    yield Trick(file=piece.file, line=piece.hunk.line, kind="takes_back", why=why, code=code)
