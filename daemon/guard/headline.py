"""A judgement in one line."""

from mendloop.events.model.judgement import Judgement
from mendloop.events.phrases import count, listing


def headline(judgement: Judgement) -> str:
    faults = []
    if judgement.broken:
        faults.append(f"it breaks {listing(judgement.broken)}")
    if judgement.overruled and not judgement.allow_test_changes:
        faults.append(f"it overrules {listing(judgement.overruled)}")
    if judgement.tricks:
        faults.append(f"it has a trick at {listing([f'{trick.file}:{trick.line}' for trick in judgement.tricks])}")
    if faults:
        return f"The change is refused: {'; '.join(faults)}."
    if judgement.not_judged:
        return f"The change is not judged. {' '.join(judgement.not_judged)}"
    if judgement.base == judgement.tree:
        return f"Nothing has changed since {judgement.base_name}."
    passes = f", with {count(judgement.passed, 'test')} passing" if judgement.passed else ""
    return f"The change breaks nothing since {judgement.base_name}{passes}."
