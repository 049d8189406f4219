"""What each signal of the built-in triager means, drawn from the signals' own docstrings."""

import inspect

from mendloop.workers.triage.ordinary.signals import SIGNALS as ORDINARY_SIGNALS
from mendloop.workers.triage.services.judge import SIGNALS as SERVICE_SIGNALS


def signal_explanations() -> dict[str, str]:
    """By the name that a verdict records: when the signal applies, and which category it gives.

    The order is that in which they are tried. The signals for HTTP calls between services come first, and a failure
    that cannot be tied to such a call goes to the ordinary ones.
    """
    return {signal.__name__: _first_paragraph(signal) for signal in (*SERVICE_SIGNALS, *ORDINARY_SIGNALS)}


def _first_paragraph(signal: object) -> str:
    docstring = inspect.getdoc(signal) or ""
    return " ".join(docstring.partition("\n\n")[0].split())
