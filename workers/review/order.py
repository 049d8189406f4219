"""What a review is given."""

from mendloop.events.base import Frozen
from mendloop.workers.cause.settings import SearchSettings
from mendloop.workers.tree.scope import Scope
from mendloop.workers.workspace.settings import WorkspaceSettings


class Variant(Frozen):
    """A snapshot, and how it is checked."""

    snapshot: str
    commands: tuple[str, ...]
    install: tuple[str, ...] = ()  # manifests, if it needs other packages than the person has


class ReviewOrder(Frozen):
    base: Variant
    today: Variant
    scope: Scope
    timeout_seconds: float
    ready: str | None = None
    ready_timeout_seconds: float = 30
    settings: WorkspaceSettings = WorkspaceSettings()
    budget: SearchSettings = SearchSettings()
