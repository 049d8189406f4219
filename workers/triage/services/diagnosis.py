"""What a signal returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from mendloop.events.model.verdict import Category
from mendloop.workers.triage.project.files import Quote
from mendloop.workers.triage.services.trace import Hop

UNSURE = 0.45  # a confidence at which a person is asked


@dataclass(frozen=True)
class CallDiagnosis:
    """What a signal concludes about a failing HTTP call."""

    category: Category
    confidence: float
    cause: str
    hop: Hop  # the call at which things first went wrong
    quotes: Sequence[Quote] = ()  # the evidence
    units: tuple[str, ...] = ()  # those that must change
    sites: Sequence[Quote] = ()  # lines of source to look at
    patch: str = ""  # for contract_mismatch: the sentence that the design should have
    design_settles: bool = True
