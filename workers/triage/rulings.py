"""Verdicts that do not come from evidence alone: a person's correction, a bug past its limits, and the fallback."""

import re
from collections.abc import Sequence

from mendloop.events.model.verdict import Correction, DesignPatch, Verdict
from mendloop.workers.triage.project.model import Project
from mendloop.workers.triage.request import Subject

FALLBACK_CONFIDENCE = 0.3
ASKING_CONFIDENCE = 0.5
WHAT_FAILED = ("The code is wrong: repair it", "The test or the design is wrong", "The environment failed")


def question(text: str, options: Sequence[str] = WHAT_FAILED) -> str:
    lettered = (f"{chr(ord('A') + number)}) {option}" for number, option in enumerate(options))
    return "\n".join((" ".join(text.split()), *lettered))


def with_options(text: str) -> str:
    """Anyone's question, with each option on a line of its own."""
    if re.search(r"(?s)\nA\) .*\nB\) ", text):
        return text
    rest, parts = text, []
    for letter in "ABCDEFGH":
        pieces = re.split(rf"(?<![A-Za-z0-9])[(（]?{letter}(?:[)）、]|[.:：]\s)\s*", rest, maxsplit=1)
        if len(pieces) == 1:
            break
        parts.append(pieces[0])
        rest = pieces[1]
    asked, *options = (re.sub(r"(?:[,;]|,? or)$", "", " ".join(part.split())) for part in (*parts, rest))
    return question(asked, options) if len(options) > 1 else question(text)


def corrected(verdict: Verdict, correction: Correction, project: Project) -> Verdict:
    """The verdict with a person's correction applied, and its other fields made to suit the new category."""
    category = correction.category
    units: tuple[str, ...] = ()
    if category in ("impl_bug", "contract_mismatch"):
        named = tuple(unit for unit in correction.affected_units if unit in project.units)
        likely = (*filter(None, map(project.unit_of, verdict.suspect_files)), *reversed(list(project.units)))
        units = named or verdict.affected_units or likely[:1]
    cause = f"A person ruled that this failure is {category}: {correction.note or verdict.root_cause}"
    patch = None
    if category == "contract_mismatch":
        sections = [f"#unit-{unit}" for unit in units]
        section = next(filter(project.has_section, sections), sections[0])
        earlier = verdict.proposed_sdd_patch
        patch = earlier if earlier and earlier.target_section in sections else None
        patch = patch or DesignPatch(target_section=section, text=cause)
    asking = category == "spec_ambiguous"
    is_no_longer_flake = verdict.category == "infra_flake" and category != "infra_flake"
    return verdict.model_copy(
        update={
            "category": category,
            "root_cause": cause,
            "affected_units": units,
            "confidence": ASKING_CONFIDENCE if asking else 1.0,
            "proposed_sdd_patch": patch,
            "l3_question": verdict.l3_question if asking else None,
            "failure_class": "" if is_no_longer_flake else verdict.failure_class,
            "design_settles": True,
        }
    )


def exhausted(verdict: Verdict, subject: Subject) -> Verdict:
    """The verdict as a question for a person, because the bug's rounds are spent or it came back twice."""
    spent = subject.exhausted == "rounds_spent"
    fate = "Every repair round was spent without a fix" if spent else "This bug has come back twice after a fix"
    tried = ". ".join(attempt.rstrip(". ") for attempt in subject.tried)
    options = ("The test is right: try again", "The code is right: the test or the design must change")
    return verdict.model_copy(
        update={
            "category": "spec_ambiguous",
            "root_cause": f"{fate}: {verdict.root_cause}",
            "affected_units": (),
            "confidence": ASKING_CONFIDENCE,
            "proposed_sdd_patch": None,
            "l3_question": question(f"{fate}. Tried: {tried or 'nothing on record'}. Which is right?", options),
        }
    )


def fallback(reasons: Sequence[str], citation: str) -> Verdict:
    cause = f"Triage gave no usable verdict: {'; '.join(reasons[:5])}"
    return Verdict(
        root_cause=cause,
        category="spec_ambiguous",
        confidence=FALLBACK_CONFIDENCE,
        evidence=(citation,),
        l3_question=question(f"{cause.rstrip('.')}. What failed?"),
    )
