"""What every layer shares: the base of all values, and the one error that is meant for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

_MAX_FAULTS_SHOWN = 5


class Frozen(BaseModel):
    """An immutable value. Schemas are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Section(BaseModel):
    """A table of mendloop.toml, where an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid", allow_inf_nan=False)


class InputError(Exception):
    """Bad usage, config or input. The message names the cause, and is shown without a traceback."""


def explain(error: ValidationError) -> str:
    return explain_faults(error.errors())


def explain_faults(errors: Sequence[Mapping[str, Any]]) -> str:
    """Say in one line which fields are wrong and why."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in errors[:_MAX_FAULTS_SHOWN])
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
