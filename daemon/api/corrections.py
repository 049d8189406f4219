"""Checking a person's correction against the project."""

from collections.abc import Sequence
from pathlib import Path

from mendloop.daemon.config import load_config
from mendloop.events.base import InputError
from mendloop.events.model.verdict import Correction
from mendloop.workers.system.masking import clean
from mendloop.workers.triage.project.load import load_project

MAX_NOTE_CHARACTERS = 2_000


def correction(root: Path, category: str, units: Sequence[str], note: str) -> Correction:
    if units and category in ("infra_flake", "spec_ambiguous"):
        raise InputError(f"no unit is at fault in {category}, so name none")
    known = load_project(root, load_config(root).design).units if units else {}
    if unknown := [unit for unit in units if unit not in known]:
        raise InputError(f"no unit {unknown[0]!r}; the units are {', '.join(known)}")
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InputError(f"the note is over {MAX_NOTE_CHARACTERS:,} characters")
    return Correction.model_validate({"category": category, "affected_units": units, "note": clean(note)})
