"""A triager that is a language model with read-only tools. It needs the `model` extra."""

import asyncio
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import orjson
import pydantic_ai
from pydantic import ValidationError
from pydantic_ai import Agent, RunUsage, UnexpectedModelBehavior, UsageLimits

from mendloop.events.base import explain
from mendloop.events.model.verdict import Verdict
from mendloop.workers.triage.command import request_for
from mendloop.workers.triage.draft import Draft
from mendloop.workers.triage.inquiry import Inquiry
from mendloop.workers.triage.request import Subject
from mendloop.workers.triage.selfcheck import RefusedError
from mendloop.workers.triage.tools import Tools

MAX_FAILURES_SHOWN = 5
MAX_REQUESTS = 25

pydantic_ai.BANNER_ENABLED = False


def ask_model(inquiry: Inquiry, subject: Subject, tokens_spent: list[int]) -> Draft:
    """One attempt, in a conversation of its own. Its tokens are added to `tokens_spent` however it ends.

    The token limit is checked between requests, so the last request can pass it.
    """
    settings = inquiry.context.settings
    tools = Tools(inquiry, inquiry.failures(subject))
    offered: list[Callable[..., Any]] = [
        tools.read,
        tools.grep,
        tools.extract_evidence,
        tools.category_classifier,
        tools.diff_contract_vs_impl,
        tools.find_similar_bug,
    ]
    agent = Agent(
        settings.model,
        instructions=files(__package__).joinpath("instructions.md").read_text("utf-8"),
        output_type=Verdict,
        tools=offered,
        retries={"tools": 2, "output": 0},  # the engine owns the one retry of a verdict
    )
    usage = RunUsage()
    limits = UsageLimits(request_limit=MAX_REQUESTS, total_tokens_limit=max(settings.max_tokens - sum(tokens_spent), 0))

    async def converse() -> Verdict:
        async with asyncio.timeout(settings.timeout_seconds), agent:
            return (await agent.run(_prompt(inquiry, subject), usage=usage, usage_limits=limits)).output

    try:
        return Draft(asyncio.run(converse()))
    except TimeoutError:
        raise TimeoutError(f"it timed out after {settings.timeout_seconds:g} s") from None
    except UnexpectedModelBehavior as error:
        cause = explain(error.__cause__) if isinstance(error.__cause__, ValidationError) else error.message
        raise RefusedError(f"the answer is not a verdict: {cause}") from None
    finally:
        tokens_spent.append(usage.total_tokens)


def _prompt(inquiry: Inquiry, subject: Subject) -> str:
    """All of it is JSON, so that no text from a report can pass for an instruction's end or start."""
    request = request_for(inquiry, subject)
    project = inquiry.project
    facts: dict[str, Any] = {
        **{key: request[key] for key in ("report", "units", "refusals") if key in request},
        "run_folder": inquiry.run.folder,
        "design_files": sorted({statement.source.file for statement in project.design.statements}),
        "unreadable_files": project.problems,
        "failure_count": len(request["failures"]),
        "failures": request["failures"][:MAX_FAILURES_SHOWN],
        "memory": [bug.model_dump(mode="json", exclude_defaults=True) for bug in inquiry.similar(subject)],
    }
    return orjson.dumps(facts).decode()
