"""The self-check that every verdict must pass before it is recorded, whoever made it.

It must fit the `Verdict` model (rule 1), name a behaviour (2), have citations that verify (3), have a patch exactly for
`contract_mismatch` (4), and have a confidence and units that suit its category (5). That the triager changed no file
(6) is checked in command.py, since the other triagers have no way to write.
"""

import re
from collections.abc import Iterator

from mendloop.events.model.verdict import Verdict
from mendloop.workers.triage.citations import extract_evidence
from mendloop.workers.triage.project.model import Project

MIN_CAUSE_CHARACTERS = 20
AMBIGUITY_CEILING = 0.6
MAX_CITATIONS = 50
# Words that say only that something failed. A root cause needs at least two words besides these.
_FILLER = re.compile(
    r"\b(?:the|an?|this|that|some|something|it|there|is|was|were|are|has|have|had|did|does|not|no|and|of|in|to|for|with"
    r"|because|due|during|again|as|one|more|several|all|unit|integration|tests?|cases?|suite|run|check|build|assertion"
    r"|code|fail\w*|errors?|bugs?|problems?|issues?|wrong|went|broken?|pass\w*|work\w*|occurred|happened|unknown"
    r"|reasons?|cause|root|(?:un)?expected(?:ly)?|please|see|logs?|details)\b"
    r"|测试|用例|集成|单元|失败|错误|出错|问题|没有|通过|运行|执行|发生|出现|原因|未知|不明|代码|一个|这个|某些|[了的未在中请]",
    re.IGNORECASE,
)


class RefusedError(Exception):
    """A triager gave no usable verdict. Each argument is a reason."""


def refusals(verdict: Verdict, project: Project) -> list[str]:
    rules = (_names_a_behaviour, _citations_verify, _patch_suits, _confidence_suits, _units_suit)
    return [reason for rule in rules for reason in rule(verdict, project)]


def _names_a_behaviour(verdict: Verdict, _project: Project) -> Iterator[str]:
    if len(verdict.root_cause.strip()) < MIN_CAUSE_CHARACTERS:
        yield f"root_cause is shorter than {MIN_CAUSE_CHARACTERS} characters"
    elif len(re.findall(r"[\u4e00-\u9fff]{1,2}|[^\W\u4e00-\u9fff]+", _FILLER.sub(" ", verdict.root_cause))) < 2:
        yield "root_cause names no behaviour: say who did what instead of what"


def _citations_verify(verdict: Verdict, project: Project) -> Iterator[str]:
    if not 1 <= len(verdict.evidence) <= MAX_CITATIONS:
        yield f"evidence needs from 1 to {MAX_CITATIONS} citations"
    for result in extract_evidence(project.root, verdict.evidence[:MAX_CITATIONS])["failed"]:
        yield f"{result['reason']} ({result['citation'][:300]})"


def _patch_suits(verdict: Verdict, project: Project) -> Iterator[str]:
    patch = verdict.proposed_sdd_patch
    if (patch is not None) != (verdict.category == "contract_mismatch"):
        yield "proposed_sdd_patch must be given for contract_mismatch, and only then"
    elif patch and not project.has_section(patch.target_section):
        yield f"the design has no section {patch.target_section}"


def _confidence_suits(verdict: Verdict, _project: Project) -> Iterator[str]:
    if verdict.category == "spec_ambiguous" and verdict.confidence >= AMBIGUITY_CEILING:
        yield f"the confidence of spec_ambiguous must stay under {AMBIGUITY_CEILING}"


def _units_suit(verdict: Verdict, project: Project) -> Iterator[str]:
    rewrites = verdict.category in ("impl_bug", "contract_mismatch")
    if rewrites != bool(verdict.affected_units):
        yield f"{verdict.category} needs {'at least one affected unit' if rewrites else 'an empty affected_units'}"
    if unknown := [unit for unit in verdict.affected_units if unit not in project.units]:
        yield f"unknown units {', '.join(unknown)}; the project has {', '.join(project.units)}"
