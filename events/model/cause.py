"""The cause of failing tests, as a search has shown it by running them on other versions of the project."""

from typing import Literal

from pydantic import Field

from mendloop.events.base import Frozen


class Hunk(Frozen):
    """Changed lines in the file as it is today, without context. Where lines were only removed, there are none."""

    file: str
    line: int
    lines: int


class Commit(Frozen):
    id: str
    subject: str
    author: str


class SearchRun(Frozen):
    """One start of the test runner."""

    version: str = Field(description="What it ran on, in words")
    snapshot: str
    outcome: Literal["passed", "failed", "failed_otherwise", "absent"]


class Cause(Frozen):
    kind: Literal["change", "new_test", "no_change", "unknown"]
    why: str = Field(description="A sentence for a person")
    tests: tuple[str, ...] = Field(description="Those that it explains")
    summary: str = Field(default="", description="How the first of them fails")
    shown: bool = Field(default=True, description="False if the tests did not fail in the search")
    commit: Commit | None = Field(default=None, description="None if it is not committed")
    hunks: tuple[Hunk, ...] = Field(default=(), description="For `unknown`, as far as it was narrowed down")
    key: str = Field(default="", description="Equal for the same hunks, wherever in their files they have moved")
    diff: str = Field(default="", description="Blob of the hunks as a patch")
    snapshot: str = Field(default="", description="The tree in which the tests fail")
    without: str = Field(default="", description="The same with the hunks taken back, where they pass")
    stands_alone: bool = Field(default=False, description="`snapshot` is the person's tree, and not an old commit")
    runs: tuple[SearchRun, ...] = ()

    @property
    def is_uncommitted_change(self) -> bool:
        return self.kind == "change" and not self.commit
