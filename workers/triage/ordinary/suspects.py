"""Rank the files to look at. Each clue gives a file a score of at most 1, and `CLUES` says how much it weighs.

A wrong value from a helper far behind a facade leaves no trace in a report. Such a file is found reliably only with
coverage, or with a green check to compare with.
"""

import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import reduce

from mendloop.workers.triage.ordinary.blocks import words_of
from mendloop.workers.triage.ordinary.codebase import is_test, topic_of
from mendloop.workers.triage.ordinary.outline import Outline
from mendloop.workers.triage.ordinary.trail import Trail, ochiai

MAX_SUSPECTS = 8
MAX_MESSAGE_CHARACTERS = 400
FADE = 0.7
"""How much suspicion is left after one more frame or import."""
ORDINARY_FILE_WORDS = 200
"""A file with more different words than this holds many of them by chance."""
TEST_FILE_SHARE = 0.05
"""The share of its score that a test file keeps, since the fault is seldom there."""
GENERATED_SHARE = 0.3
"""The same for a generated or vendored file."""
_GENERATED = re.compile(r"(?i)(?:^|[/._])(?:generated|gen|min|bundle|pb2?|vendor(?:ed)?)[/._]")

Scores = Mapping[str, float]


def named_in_error(trail: Trail) -> Scores:
    """The module or class that an error blames, or the missing file itself."""
    scores: dict[str, float] = {}
    for error in trail.errors:
        if error.is_assertion:
            continue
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
    """The project's files on the stack, the innermost most of all."""
    scores: dict[str, float] = defaultdict(float)
    for error in trail.errors:
        frames = [frame for frame in error.failure.frames if frame.in_project]
        blocks = [trail.code.outline(frame.file).block_at(frame.line or 0) for frame in frames]
        files = (
            frame.file for frame, block in zip(frames, blocks, strict=True) if not (block and block.is_inline_test)
        )
        for depth, file in enumerate(dict.fromkeys(files)):
            if not is_test(file):
                share = 1.0
            elif depth or error.is_assertion:  # every stack passes through the test, and every assertion ends there
                share = TEST_FILE_SHARE
            else:  # any other error that the test itself raised may well be its own mistake
                share = 0.5
            scores[file] += FADE**depth / len(trail.errors) * share
    return scores


def executed_by_tests(trail: Trail) -> Scores:
    """Files with lines that every failing test executed and few passing tests did, if a coverage file tells."""
    failing = trail.coverage.of([failure.id for failure in trail.failures])
    passing = trail.coverage.of(trail.code.run.passed) if failing else []
    scores: dict[str, float] = {}
    for file in sorted({file for lines in failing for file in lines if not is_test(file)}):
        common = reduce(operator.and_, (lines.get(file, 0) for lines in failing))
        others = Counter(lines.get(file, 0) & common for lines in passing)
        executed = (line for line in range(common.bit_length()) if common >> line & 1)
        passes = (sum(count for bits, count in others.items() if bits >> line & 1) for line in executed)
        scores[file] = max((ochiai(len(failing), len(failing), count) for count in passes), default=0)
    return _scaled(scores)


def changed_since_green(trail: Trail) -> Scores:
    """Files changed since the last green check, above all those that the failing tests import.

    The more files have changed, the less each one scores.
    """
    changed = trail.code.changed
    near = [file for file in changed if file in trail.reached]
    return {file: len(near) ** -0.25 if file in near else 0.3 / math.sqrt(len(changed)) for file in changed}


def called_by_tests(trail: Trail) -> Scores:
    """The file with the definition that best tells the failing tests from the passing ones."""
    scores: dict[str, float] = defaultdict(float)
    for block, distinctness in trail.distinctive_blocks.items():
        scores[block.file] = max(scores[block.file], distinctness if block.decisions else distinctness / 2)
    return _scaled(scores)


def logic_reached(trail: Trail) -> Scores:
    """Files with many branches and comparisons in the definitions that set the failing tests apart."""
    scores: dict[str, float] = defaultdict(float)
    for block, distinctness in trail.distinctive_blocks.items():
        scores[block.file] += block.decisions * distinctness**4
    return _scaled({file: math.sqrt(score) for file, score in scores.items()})


def shares_title_words(trail: Trail) -> Scores:
    """Files that share words with the ids of the failing tests, and not with those of the passing ones."""
    return _files_with_words(trail, trail.distinctive_words)


def shares_error_words(trail: Trail) -> Scores:
    """Files that share words with the error messages."""
    messages = (failure.message[:MAX_MESSAGE_CHARACTERS] for failure in trail.failures)
    return _files_with_words(trail, Counter(word for message in messages for word in words_of(message)))


def own_tests_fail(trail: Trail) -> Scores:
    """Files whose own test file fails, as `test_cart.py` is for `cart.py`. If it passes, that counts against the file.

    A file scores less if it imports another whose tests fail too, since that one is the likelier cause.
    """
    failing = {file for file in trail.product if topic_of(file) in trail.usage.failing_topics}
    scores = {file: -0.5 for file in trail.product if topic_of(file) in trail.usage.passing_topics}
    for file in sorted(failing):
        below = failing.intersection(trail.code.imports(file))
        scores[file] = 0.3 if any(file not in trail.code.imports(other) for other in below) else 1
    return scores


def imported_by_tests(trail: Trail) -> Scores:
    """Files that the failing tests import, the nearest most of all."""
    return {file: FADE**steps for file, steps in trail.reached.items()}


def holds_logic(trail: Trail) -> Scores:
    """Files with many branches and comparisons. With nothing else to go by, a fault is where most can go wrong."""
    return _scaled({file: math.log1p(trail.code.outline(file).decisions) for file in trail.product})


CLUES: dict[Callable[[Trail], Scores], float] = {
    named_in_error: 12,
    changed_since_green: 12,
    executed_by_tests: 10,
    on_the_stack: 6,
    shares_title_words: 2.5,
    called_by_tests: 2,
    logic_reached: 1.5,
    own_tests_fail: 1.5,
    shares_error_words: 0.5,
    holds_logic: 1,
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
    return files, [clue.__name__ for clue, scores in found.items() if files and scores.get(files[0], 0) > 0]


def _files_with_words(trail: Trail, weights: Scores) -> Scores:
    """Files that use these words, most of all in their own and their functions' names. Rare words say more."""
    outlines = {file: trail.code.outline(file) for file in trail.product}
    scores: dict[str, float] = defaultdict(float)
    for word, weight in sorted(weights.items()):
        holders = [file for file, outline in outlines.items() if word in outline.words or word in topic_of(file)]
        for file in holders:
            rarity = math.log((len(outlines) + 1) / len(holders))
            scores[file] += weight * _prominence(word, file, outlines[file]) * rarity
    return _scaled(scores)


def _prominence(word: str, file: str, outline: Outline) -> float:
    if word in topic_of(file):
        return 3
    if word in outline.defined_words:
        return 2
    return min(1, ORDINARY_FILE_WORDS / (len(outline.words) or 1))


def _scaled(scores: Scores) -> Scores:
    """The scores as shares of the highest that a file outside the tests has."""
    top = max((score for file, score in scores.items() if not is_test(file)), default=0) or 1
    return {file: min(score / top, 1) for file, score in scores.items()}
