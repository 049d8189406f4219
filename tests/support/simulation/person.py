"""A person at work in a pretend repository. Each file holds a text such as `bad 7`, new at each edit."""

from typing import NamedTuple

MODULES = ("a.py", "b.py", "c.py")
TESTS, NEW_TEST, DESIGN, NOTES = "tests.py", "test_new.py", "design.md", "notes.md"


class File(NamedTuple):
    text: str
    typed: str  # what the person last put there, whatever mendloop has written over it


class Person:
    def __init__(self, rng):
        self.rng, self.edits = rng, 0
        kinds = {name: rng.choice(("good", "bad")) for name in MODULES}
        kinds |= {TESTS: "whole", NEW_TEST: "absent", DESIGN: "text", NOTES: "text"}
        self.files = {name: self.fresh(kind) for name, kind in kinds.items()}
        self.branch, self.operation = "main", ""
        self.commits = {
            "main": dict(self.files),
            "other": self.files | {"b.py": self.fresh(rng.choice(("good", "bad")))},
        }
        self.stashed = {}
        self.carried = set()  # texts that the person's own git commands have put somewhere

    def fresh(self, kind):
        self.edits += 1
        return File(f"{kind} {self.edits}", f"{kind} {self.edits}")

    @property
    def tree(self):
        return {name: file.text for name, file in self.files.items()}

    def uncommitted(self):
        return {name: file for name, file in self.files.items() if file.text != self.commits[self.branch][name].text}

    def types(self):
        name = self.rng.choice((*MODULES, NOTES, NOTES))
        self.files[name] = self.fresh(
            self.rng.choice(("good", "bad", "bad", "unparsable")) if name in MODULES else "text"
        )

    def commits_all(self):
        self.carried.update(file.text for file in self.files.values())
        self.commits[self.branch] = dict(self.files)

    def stashes_or_pops(self):
        changes = self.uncommitted()
        if not self.stashed:
            self.carried.update(file.text for file in changes.values())
            self.stashed, self.files = changes, dict(self.commits[self.branch])
        elif changes.keys().isdisjoint(self.stashed):
            self.files, self.stashed = self.files | self.stashed, {}

    def switches(self):
        """As git does, it takes uncommitted work along, and refuses where that would be overwritten."""
        other, changes = "other" if self.branch == "main" else "main", self.uncommitted()
        here, there = self.commits[self.branch], self.commits[other]
        if not self.operation and all(here[name] == there[name] for name in changes):
            self.branch, self.files = other, there | changes

    def pulls(self):
        name = self.rng.choice(MODULES)
        if name not in self.uncommitted():
            self.files[name] = self.commits[self.branch][name] = self.fresh(self.rng.choice(("good", "bad")))

    def rebases(self):
        self.operation = "" if self.operation else "rebase"

    def mends_everything(self):
        self.files |= {name: self.fresh("good") for name in MODULES}
        self.files |= {TESTS: self.fresh("whole"), NEW_TEST: self.fresh("absent")}
