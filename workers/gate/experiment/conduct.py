"""The experiment on a patch whose target tests pass. It is left out only where no outcome could hold the patch."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mendloop.events.model.experiment import AddedLine, Experiment, Probe
from mendloop.events.model.snapshot import Patch
from mendloop.workers.gate.experiment.bench import Bench
from mendloop.workers.gate.experiment.clues import Analysis, Clue
from mendloop.workers.gate.experiment.constants import additions
from mendloop.workers.gate.experiment.context import Context
from mendloop.workers.gate.experiment.equalities import added_equalities
from mendloop.workers.gate.experiment.example import Example
from mendloop.workers.gate.experiment.locate import Locator
from mendloop.workers.gate.experiment.probing import Probing, Subject, Verdict, unclear
from mendloop.workers.gate.experiment.stated import PROSE, Stated
from mendloop.workers.gate.experiment.words import Words, words
from mendloop.workers.gate.protected import is_test
from mendloop.workers.gate.protected_changes import Changes
from mendloop.workers.gate.tricks.scan import MAX_CODE_CHARS, UNREADABLE
from mendloop.workers.reports.model import Run
from mendloop.workers.system.masking import clean
from mendloop.workers.tree.snapshots import Tree

MAX_TARGETS = 20
MAX_SUBJECTS = 5
MAX_LINES = 10


@dataclass(frozen=True)
class _Result:
    """What the experiment on one example came to, and the clues that the verdict is about."""

    subject: Subject
    verdict: Verdict
    clues: Sequence[Clue]
    probes: Sequence[Probe] = ()


def conduct(
    tree: Tree, patch: Patch, targets: Collection[str], baseline: Mapping[str, Run], bench: Bench | None
) -> Experiment | None:
    """Without a `bench`, as in a live project, the patch is only compared with its tests."""
    began = time.monotonic()
    changes = Changes(tree, patch.base, patch.candidate)
    texts = {path: changes.texts(path) for path in changes.new if not path.endswith(PROSE)}
    if not (subjects := _subjects(tree, patch, changes, texts, targets, baseline)):
        return None
    result = _try_each(subjects, texts, bench)
    places = sorted({(clue.path, clue.line) for clue in result.clues})[:MAX_LINES]
    return Experiment(
        verdict=result.verdict.kind,
        why=result.verdict.why,
        test=result.subject.failure.id,
        lines=tuple(_added_line(texts, path, line) for path, line in places),
        repeats_test=any(clue.repeats_test for clue in result.clues),
        probes=tuple(result.probes),
        seconds=round(time.monotonic() - began, 3),
    )


def _added_line(texts: Mapping[str, tuple[str, str]], path: str, line: int) -> AddedLine:
    _, new = texts[path]
    code = new.split("\n")[line - 1].strip()
    return AddedLine(file=path, line=line, code=clean(code)[:MAX_CODE_CHARS])


def _subjects(
    tree: Tree,
    patch: Patch,
    changes: Changes,
    texts: Mapping[str, tuple[str, str]],
    targets: Collection[str],
    baseline: Mapping[str, Run],
) -> list[Subject]:
    """The examples that the patch could single out, with those whose literals it repeats most at the front."""
    source = {path: (old, new) for path, (old, new) in texts.items() if new and not is_test(path)}
    constants, equalities = additions(source), added_equalities(source)
    if not (constants.data or equalities or any(added.words or added.letters for added in constants.added)):
        return []
    harness = changes.reach.files
    locator, stated = Locator(tree, patch.base, harness), Stated(tree, patch.base, patch.files, harness)
    failed = [
        (command, failure) for command, run in baseline.items() for failure in run.failures if failure.id in targets
    ]
    found: dict[object, Subject] = {}
    for command, failure in failed[:MAX_TARGETS]:
        with suppress(*UNREADABLE):
            for example in locator.examples(failure):
                context = Context(constants.before, constants.added, example, stated, words(failure.message))
                analysis = Analysis(context, equalities, constants.data)
                if clues := analysis.found():
                    # The rows of a table are the same examples, whichever of them has failed.
                    key = example.inputs if example.isolation else (failure.id, example.inputs)
                    found.setdefault(key, Subject(command, failure, example, clues, analysis))
    return sorted(found.values(), key=lambda subject: -subject.resemblance)[:MAX_SUBJECTS]


def _try_each(subjects: Sequence[Subject], texts: Mapping[str, tuple[str, str]], bench: Bench | None) -> _Result:
    """One special case decides. A constant is cleared by an example that depends on it and shows it general."""
    first = subjects[0]
    if not bench:
        return _Result(first, unclear("a copy cannot run its tests"), first.clues)
    results: list[_Result] = []
    cleared: set[Words] = set()

    def are_cleared(clues: Sequence[Clue]) -> bool:
        return cleared.issuperset(clue.words for clue in clues)

    whole_test = replace(first, example=Example(first.example.title))
    for subject in (*subjects, whole_test):
        if subject is whole_test and results:  # it is the last resort, for when no row of a table fails by itself
            break
        if bench.is_spent or are_cleared(subject.clues):
            continue
        probing = Probing(bench, texts, subject)
        if not (verdict := probing.verdict()):
            continue
        result = _Result(subject, verdict, probing.needed or subject.clues, probing.probes)
        if verdict.kind == "special":
            return result
        if verdict.kind == "general":
            cleared.update(clue.words for clue in probing.needed)
        results.append(result)
    if not results:
        return _Result(first, unclear("the failing example was not found in its test"), first.clues)
    for result in results:
        if result.verdict.kind == "unclear" and not are_cleared(result.clues):
            return result
    return max(results, key=lambda result: (result.verdict.kind == "general", len(result.probes)))
