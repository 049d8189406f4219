"""Turn a diagnosis into a draft verdict: its citations, files to look at, question or patch, and call chain."""

from collections.abc import Iterable

from mendloop.events.model.verdict import Call, DesignPatch, Verdict
from mendloop.workers.reports.model import Run
from mendloop.workers.system.masking import mask
from mendloop.workers.triage.citations import cite, cite_absence
from mendloop.workers.triage.draft import BROKEN_FILE_PENALTY, Draft
from mendloop.workers.triage.ordinary.suspects import MAX_SUSPECTS
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.diagnosis import UNSURE, CallDiagnosis
from mendloop.workers.triage.services.notes import failing_unit_tests, notes_on
from mendloop.workers.triage.services.scene import UNTRACED, Scene
from mendloop.workers.triage.services.topic import topic_of

UNTRACED_CONFIDENCE = 0.65  # without the trace, the fault may lie behind the unit that was called


def draft_of(run: Run, scene: Scene, diagnosis: CallDiagnosis, signals: tuple[str, ...]) -> Draft | None:
    project = scene.project
    units = tuple(unit for unit in diagnosis.units if unit in project.units)
    if diagnosis.units and not units:
        return None
    sites = [*diagnosis.sites[:3], *(site for unit in units for site in scene.site(unit, diagnosis.hop))]
    quotes = [*_from_report(run, scene), diagnosis.hop.source, *diagnosis.quotes, *sites]
    if diagnosis.category == "impl_bug":
        quotes += (rule.source for rule in topic_of(scene).rules[:2])
    for unit in units:
        quotes += [*notes_on(scene, unit)[:1], *failing_unit_tests(scene, unit)]
    if not (evidence := _cited(scene, quotes)):
        return None
    cause, confidence = diagnosis.cause, diagnosis.confidence
    if scene.top.source is UNTRACED and len(project.units) > 1:
        confidence = min(confidence, UNTRACED_CONFIDENCE)
    if problems := (*project.problems, *scene.records.problems):
        cause += f" Could not read {'; '.join(problems[:3])}."
        confidence -= BROKEN_FILE_PENALTY
    files = [site.file for site in sites]
    if diagnosis.category == "contract_mismatch":
        files += (contract.file for unit in units if (contract := project.units[unit].contract))
    files += (file for unit in units for file in project.files_of(unit))
    verdict = Verdict(
        run_id=run.run_id,
        root_cause=mask(cause),
        category=diagnosis.category,
        affected_units=units,
        confidence=round(confidence, 2),
        proposed_sdd_patch=_patch(scene, diagnosis),
        evidence=evidence,
        l3_question=_question(scene, diagnosis),
        suspect_files=tuple(dict.fromkeys(files))[:MAX_SUSPECTS],
        design_settles=diagnosis.design_settles,
    )
    return Draft(verdict, signals, _calls(scene, diagnosis))


def _from_report(run: Run, scene: Scene) -> list[Quote]:
    failure = scene.symptom.failure
    source = failure.source or run.sources[0]
    name = scene.symptom.case if failure.detail else failure.message.strip().partition("\n")[0]
    return [Quote(run.copies.get(source, source), name)]


def _cited(scene: Scene, quotes: Iterable[Quote]) -> tuple[str, ...]:
    root = scene.project.root
    citations = (
        cite_absence(root, quote.file, quote.text)
        if quote.absent
        else cite(root, quote.file, quote.text, quote.line, offset=quote.offset)
        for quote in dict.fromkeys(quotes)
        if quote.text
    )
    return tuple(dict.fromkeys(filter(None, citations)))


def _patch(scene: Scene, diagnosis: CallDiagnosis) -> DesignPatch | None:
    """Aimed at the section of a unit to rewrite, else at that of the unit that answers the call."""
    if diagnosis.category != "contract_mismatch":
        return None
    targets = [f"#unit-{unit}" for unit in (*diagnosis.units, diagnosis.hop.callee, *scene.project.units)]
    target = next(filter(scene.project.has_section, targets), targets[0])
    text = f"{diagnosis.patch} The contract and code of {' and '.join(diagnosis.units)} must follow this."
    return DesignPatch(target_section=target, text=mask(text))


def _question(scene: Scene, diagnosis: CallDiagnosis) -> str | None:
    if not diagnosis.design_settles:
        return mask(
            f"The design does not settle {diagnosis.hop}. Which side should change?\n"
            f"A) {diagnosis.hop.caller}, which makes the call\nB) {diagnosis.hop.callee}, which answers it"
        )
    if diagnosis.category != "spec_ambiguous" and diagnosis.confidence > UNSURE:
        return None
    got, expected = scene.symptom.contrast
    return mask(
        f"What should {scene.top.callee} answer to {scene.top} in {scene.symptom.case}?\n"
        f"A) {expected}, as the test expects\nB) {got}, as the code does now"
    )


def _calls(scene: Scene, diagnosis: CallDiagnosis) -> tuple[Call, ...]:
    hops = scene.chain if diagnosis.hop in scene.chain else [diagnosis.hop, *scene.chain]
    return tuple(
        Call(
            caller=hop.caller,
            callee=hop.callee,
            method=hop.method,
            url=mask(hop.url),
            status=hop.status,
            error=mask(hop.error),
            first_wrong=hop is diagnosis.hop,
        )
        for hop in hops
    )
