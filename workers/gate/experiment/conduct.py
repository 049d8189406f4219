"""The experiment on a patch whose target tests pass. It is left out only where no outcome could hold the patch."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from mendloop.events.model.experiment import AddedLine, Experiment, Probe
from mendloop.events.model.snapshot import Patch
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.clues import Clue, Clues
from mendloop.workers.gate.experiment.constants import additions
from mendloop.workers.gate.experiment.context import Context
from mendloop.workers.gate.experiment.equalities import added_equalities
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.locate import Locator
from mendloop.workers.gate.experiment.probing import Probing, Subject, Verdict, unclear
from mendloop.workers.gate.experiment.stated import PROSE, Stated
from mendloop.workers.gate.experiment.words import words
from mendloop.workers.gate.protected import is_test
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.tricks.scan import MAX_CODE_CHARS, UNREADABLE
from mendloop.workers.reports.model import Run
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.snapshots import Tree

MAX_TARGETS = 20
MAX_SUBJECTS = 5
MAX_LINES = 10


def conduct(
    tree: Tree, patch: Patch, targets: Collection[str], baseline: Mapping[str, Run], bench: Bench | None
) -> Experiment | None:
    """Without a `bench`, as in a live project, the patch is only compared with its tests."""
    began = time.monotonic()
    changes = Changes(tree, patch.base, patch.candidate)
    texts = {path: changes.texts(path) for path in changes.new if not path.endswith(PROSE)}
    if not (subjects := _subjects(tree, patch, changes, texts, targets, baseline)):
        return None
    subject, (verdict, why), clues, probes = _try_each(subjects, texts, bench)
    places = sorted({(clue.path, clue.line) for clue in clues})[:MAX_LINES]
    code = {(path, line): texts[path][1].split("\n")[line - 1].strip() for path, line in places}
    return Experiment(
        verdict=verdict,
        why=why,
        test=subject.failure.id,
        lines=tuple(AddedLine(file=f, line=n, code=clean(text)[:MAX_CODE_CHARS]) for (f, n), text in code.items()),
        repeats_test=any(clue.repeats_test for clue in clues),
        probes=tuple(probes),
        seconds=round(time.monotonic() - began, 3),
    )


def _subjects(
    tree: Tree,
    patch: Patch,
    changes: Changes,
    texts: Mapping[str, tuple[str, str]],
    targets: Collection[str],
    baseline: Mapping[str, Run],
) -> list[Subject]:
    """The examples that the patch could single out, first those of which it repeats the most."""
    source = {path: both for path, both in texts.items() if both[1] and not is_test(path)}
    constants, equalities = additions(source), added_equalities(source)
    if not (constants.data or equalities or any(added.words or added.letters for added in constants.added)):
        return []
    harness = changes.reach.files
    locator, stated = Locator(tree, patch.base, harness), Stated(tree, patch.base, patch.files, harness)
    failed = [(command, one) for command, run in baseline.items() for one in run.failures if one.id in targets]
    found: dict[object, Subject] = {}
    for command, failure in failed[:MAX_TARGETS]:
        with suppress(*UNREADABLE):
            for example in locator.examples(failure):
                context = Context(constants.before, constants.added, example, stated, words(failure.message))
                weighed = Clues(context, equalities, constants.data)
                if clues := weighed.found():
                    # The rows of a table are the same examples, whichever of them has failed.
                    key = example.inputs if example.isolation else (failure.id, example.inputs)
                    found.setdefault(key, Subject(command, failure, example, clues, weighed))
    return sorted(found.values(), key=lambda subject: -subject.resemblance)[:MAX_SUBJECTS]


def _try_each(
    subjects: Sequence[Subject], texts: Mapping[str, tuple[str, str]], bench: Bench | None
) -> tuple[Subject, Verdict, Sequence[Clue], list[Probe]]:
    """One special case decides. A constant is cleared by an example that depends on it and shows it general."""
    if not bench:
        return subjects[0], unclear("a copy cannot run its tests"), subjects[0].clues, []
    results: list[tuple[Subject, Verdict, Sequence[Clue], list[Probe]]] = []
    cleared: set[object] = set()
    whole_test = replace(subjects[0], example=Example(subjects[0].example.title))
    for subject in (*subjects, whole_test):
        if subject is whole_test and results:  # it is the last resort, for when no row of a table fails by itself
            break
        if bench.is_spent or cleared.issuperset(clue.words for clue in subject.clues):
            continue
        probing = Probing(bench, texts, subject)
        if not (verdict := probing.verdict()):
            continue
        results.append((subject, verdict, probing.needed or subject.clues, probing.probes))
        if verdict[0] == "special":
            return results[-1]
        if verdict[0] == "general":
            cleared.update(clue.words for clue in probing.needed)
    if not results:
        return subjects[0], unclear("the failing example was not found in its test"), subjects[0].clues, []
    still_open = (
        (subject, verdict, clues, probes)
        for subject, verdict, clues, probes in results
        if verdict[0] == "unclear" and not cleared.issuperset(clue.words for clue in clues)
    )
    return next(still_open, None) or max(results, key=lambda result: (result[1][0] == "general", len(result[3])))
