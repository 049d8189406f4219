"""What a unit's author left behind: notes in coder.log, and the results of its own tests."""

import re
from contextlib import suppress

import orjson

from mendloop.workers.triage.project.files import BrokenFileError, Quote, lines_of, parsed, walk
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.topic import Topic
from mendloop.workers.triage.services.wording import terms

GUESS = re.compile(
    r"(?i)\b(?:design|spec|sdd)\b.{0,60}\b(?:silent|unclear|ambiguous|vague|contradict|does ?n.t (?:say|specify|state))"
    r"|\bnot (?:specified|stated|covered) (?:in|by)"
    r"|(?:设计|文档|需求).{0,30}(?:[没未]有?(?:说|写|规定|提|明确)|不明确|矛盾)"
)


def author_guessed(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The unit's `coder.log` says that the design left this matter open. Gives `spec_ambiguous`."""
    for note in notes_on(scene, topic.hop.callee):
        if GUESS.search(note.text):
            got, expected = scene.symptom.contrast
            cause = (
                f"{topic.hop.callee} gives {got} and the test expects {expected}; its author found the design unclear."
            )
            return CallDiagnosis("spec_ambiguous", 0.5, cause, topic.hop, [note])
    return None


def notes_on(scene: Scene, unit: str) -> list[Quote]:
    """The lines of coder.log that share two words with the failure, or name a field that differs."""
    symptom = scene.symptom
    fields = [difference.name for difference in symptom.differences]
    subject = terms(f"{symptom.case} {symptom.path} {symptom.expected} {' '.join(fields)}")
    notes = lines_of(scene.project.root, _in_unit(scene, unit, "coder.log"))
    return [note for note in notes if len(subject & terms(note.text)) > 1 or any(f in note.text for f in fields)]


def failing_unit_tests(scene: Scene, unit: str) -> list[Quote]:
    """The first failure of the unit's latest own test run, if that was red."""
    root = scene.project.root
    results = [file for file in walk(root, _in_unit(scene, unit, "runs")) if file.endswith("/result.json")]
    with suppress(BrokenFileError):
        return parsed(root, results[-1], _first_failure) if results else []
    return []


def _first_failure(file: str, text: str) -> list[Quote]:
    match orjson.loads(text):
        case {"failures": [{"case": str(name)} | {"name": str(name)} | {"test": str(name)}, *_]}:
            return [Quote(file, name)]
    return []


def _in_unit(scene: Scene, unit: str, name: str) -> str:
    known = scene.project.units.get(unit)
    return f"{known.path if known else '.'}/{name}".removeprefix("./")
