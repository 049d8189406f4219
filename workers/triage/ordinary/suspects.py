"""The files to look at. Each clue scores files from 0 to 1, and `CLUES` says how much it weighs."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mendloop.workers.triage.ordinary.codebase import Codebase, is_test
from mendloop.workers.triage.ordinary.errors import Raised
from mendloop.workers.triage.ordinary.outline import NAME, Block, words_of

MAX_SUSPECTS = 8
MAX_CALL_DEPTH = 5
FADE = 0.7
"""How much suspicion is left after one more frame, call or import."""
ORDINARY_FILE_WORDS = 200
"""A file with more different words than this holds many of them by chance."""
TEST_FILE_SHARE = 0.05
GENERATED_SHARE = 0.3
_GENERATED = re.compile(r"(?i)(?:^|[/._])(?:generated|gen|min|bundle|pb2?|vendor(?:ed)?)[/._]")

Scores = Mapping[str, float]


@dataclass(frozen=True)
class Trail:
    """Where the failures of one bug lead."""

    code: Codebase
    errors: Sequence[Raised]

    @cached_property
    def tests(self) -> list[Block]:
        return list(dict.fromkeys(filter(None, (self.code.test_of(error.failure) for error in self.errors))))

    @cached_property
    def reached(self) -> dict[str, int]:
        failures = [error.failure for error in self.errors]
        frames = [frame.file for failure in failures for frame in failure.frames if frame.in_project]
        known = [
            file
            for failure in failures
            if (file := failure.test_file or failure.file) and self.code.outline(file).lines
        ]
        return self.code.reach([*(test.file for test in self.tests), *frames, *known])

    @cached_property
    def telling_names(self) -> dict[str, float]:
        """Names that the failing tests use, each the more telling the fewer passing tests use it (Ochiai)."""
        failing = Counter(name for test in self.tests for name in self.code.names_in(test))
        passing = self.code.passing_names
        return {name: n / math.sqrt(len(self.tests) * (n + passing[name])) for name, n in sorted(failing.items())}


def named_in_error(trail: Trail) -> Scores:
    """The module or class that an error blames, or the missing file itself."""
    scores: dict[str, float] = {}
    for error in (error for error in trail.errors if not error.is_assertion):
        importer = next((frame.file for frame in error.failure.frames if frame.in_project), error.failure.file or "")
        for name in re.findall(r"(?:from|module|named) '([^']+)'", error.headline):
            path = name.replace(".", "/") if importer.endswith(".py") else name
            scores |= dict.fromkeys(trail.code.module(path, importer), 1.0)
        for owner in re.findall(r"'(\w+)' (?:object )?has no attribute", error.headline):
            scores |= {file: 1.0 for file in trail.reached if owner in trail.code.outline(file).definitions}
        if absent := re.search(r"(?:find module|such file[^']*) '([^']+\.\w+)'", error.headline):
            scores |= dict.fromkeys(trail.code.place_for(absent[1], importer), 1.0)
    return scores


def on_the_stack(trail: Trail) -> Scores:
    scores: dict[str, float] = defaultdict(float)
    for error in trail.errors:
        for depth, file in enumerate(dict.fromkeys(frame.file for frame in error.failure.frames if frame.in_project)):
            # Every failed assertion ends in its test. Any other error that does may well be the test's own.
            innocent = is_test(file) and (depth or error.is_assertion)
            scores[file] += (
                FADE**depth / len(trail.errors) * (TEST_FILE_SHARE if innocent else 0.5 if is_test(file) else 1)
            )
    return scores


def changed_since_green(trail: Trail) -> Scores:
    """Above all what the failing tests can reach. The more has changed, the less it says."""
    changed = trail.code.changed
    near = [file for file in changed if file in trail.reached]
    return {file: len(near) ** -0.25 if file in near else 0.3 / math.sqrt(len(changed)) for file in changed}


def called_by_tests(trail: Trail) -> Scores:
    """Follow names from the failing tests through the definitions that they reach."""
    definitions = defaultdict(list)
    for file in trail.reached:
        for block in trail.code.outline(file).blocks:
            definitions[block.name].append(block)
    scores: dict[str, float] = defaultdict(float)
    seen = set(trail.tests)
    names = trail.telling_names
    for _ in range(MAX_CALL_DEPTH):
        onward: dict[str, float] = defaultdict(float)
        for name, weight in sorted(names.items(), key=lambda item: (-item[1], item[0])):
            for block in (block for block in definitions.get(name, ()) if block not in seen):
                seen.add(block)
                share = weight / math.sqrt(len(definitions[name]))
                scores[block.file] = max(scores[block.file], share)
                for used in block.names & definitions.keys():
                    onward[used] = max(onward[used], share * FADE)
        names = onward
    return _scaled(scores)


def shares_words(trail: Trail) -> Scores:
    """Files that speak of what sets the failing tests apart, most of all in their own and their functions' names."""
    weights: dict[str, float] = defaultdict(float)
    errors = (name for error in trail.errors if not error.is_assertion for name in NAME.findall(error.headline))
    for name, weight in (*trail.telling_names.items(), *((name, 0.5) for name in errors)):
        for word in words_of(name):
            weights[word] = max(weights[word], weight)
    outlines = {file: trail.code.outline(file) for file in trail.reached if not is_test(file)}
    scores: dict[str, float] = defaultdict(float)
    for word, weight in sorted(weights.items()):
        holders = [file for file, outline in outlines.items() if word in outline.words or word in words_of(_stem(file))]
        for file in holders:
            in_passing = min(1, ORDINARY_FILE_WORDS / (len(outlines[file].words) or 1))
            place = 3 if word in words_of(_stem(file)) else 2 if word in outlines[file].defined_words else in_passing
            scores[file] += weight * place * math.log((len(outlines) + 1) / len(holders))
    return _scaled(scores)


def named_like_tests(trail: Trail) -> Scores:
    """`test_cart.py` is about `cart.py`."""
    topics = [words_of(_stem(file)) - {"test", "spec"} for file, steps in trail.reached.items() if not steps]
    return {file: 1.0 for file in trail.reached if (words := words_of(_stem(file))) and words in topics}


def imported_by_tests(trail: Trail) -> Scores:
    return {file: FADE**steps for file, steps in trail.reached.items()}


CLUES: dict[Callable[[Trail], Scores], float] = {
    named_in_error: 6,
    changed_since_green: 5,
    on_the_stack: 4,
    called_by_tests: 1.5,
    shares_words: 1.5,
    named_like_tests: 0.7,
    imported_by_tests: 0.3,
}


def rank(trail: Trail) -> tuple[list[str], list[str]]:
    """The likeliest files, and the clues that point to the first."""
    found = {clue: clue(trail) for clue in CLUES}
    totals: dict[str, float] = defaultdict(float)
    for clue, scores in found.items():
        for file, score in scores.items():
            share = TEST_FILE_SHARE if is_test(file) and clue not in (named_in_error, on_the_stack) else 1
            totals[file] += CLUES[clue] * score * share * (GENERATED_SHARE if _GENERATED.search(file) else 1)
    files = sorted(totals, key=lambda file: (-round(totals[file], 6), file))[:MAX_SUSPECTS]
    return files, [clue.__name__ for clue, scores in found.items() if files and scores.get(files[0])]


def _scaled(scores: Scores) -> Scores:
    top = max((score for file, score in scores.items() if not is_test(file)), default=0) or 1
    return {file: min(score / top, 1) for file, score in scores.items()}


def _stem(file: str) -> str:
    return posixpath.basename(file).partition(".")[0]
