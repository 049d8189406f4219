"""Trees and their differences. A content id is equal for two trees exactly when their files are."""

from pydantic import Field

from mendloop.events.base import Frozen
from mendloop.events.model.reply import Findings


class Snapshot(Frozen):
    """The content of the person's tree, and where git stood."""

    content: str = ""
    head: str = ""
    branch: str = Field(default="", description="HEAD when it is detached; empty without git")
    operation: str = Field(default="", description="The merge, rebase or the like that is under way")


class Patch(Frozen):
    """The difference from a base to a candidate, both given by their content ids."""

    base: str
    candidate: str
    files: tuple[str, ...]
    blob: str
    changes_dependencies: bool = False
    findings: Findings = Findings()


class Change(Frozen):
    """Files that were written in the person's tree, with its content ids before and after."""

    before: str
    after: str
    files: tuple[str, ...]
    permissions: dict[str, int] = Field(default_factory=dict, description="Of deleted files, which git would forget")


class Proof(Frozen):
    """Whether a check in a workspace tests the workspace's own source."""

    works: bool
    why: str
    conclusive: bool = Field(default=True, description="False if too little ran to tell, so it is tried again")
    commands: tuple[str, ...] = ()
    environment: str = Field(default="", description="Digest of the installed packages and search paths")
