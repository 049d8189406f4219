"""Runs as evidence: kept as blobs, summed up for the log, and asked what passed."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from mendloop.events.model.facts import Group, Observation
from mendloop.events.model.state import Target
from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.model import Claim, Run
from mendloop.workers.reports.outcome import passing
from mendloop.workers.system.blobs import Blobs
from mendloop.workers.system.layout import Layout

MAX_FLAKY_IN_LOG = 20


def observe(layout: Layout, run: Run, source: str) -> Observation:
    """Keep the run, with a readable copy of its failures that can be cited after the runner has wiped its folder."""
    blobs = Blobs(layout.blobs)
    if run.failures:
        text = "\n\n".join(f"FAILED {f.id}\n{f.message}\n{f.stack}\n{f.output}".strip() for f in run.failures)
        digest = blobs.put(f"{text}\n".encode(), durable=False)  # the run's own blob holds the same
        copy = blobs.path(digest).relative_to(layout.root).as_posix()
        run = run.model_copy(update={"copies": dict.fromkeys(run.sources, copy)})
    groups = tuple(
        Group(
            fingerprint=found.fingerprint,
            kind=found.kind,
            summary=found.summary,
            tests=tuple(failure.id for failure in found.failures),
        )
        for found in group(run)
    )
    return Observation(
        blob=blobs.put(run.model_dump_json().encode()),
        source=source,
        folder=run.folder,
        format=run.format,
        red=run.red,
        total=run.total,
        failed=len(run.failures),
        names_passes=run.names_passes,
        groups=groups,
        flaky=run.flaky[:MAX_FLAKY_IN_LOG],
    )


def load_run(layout: Layout, blob: str) -> Run:
    return Run.model_validate_json(Blobs(layout.blobs).get(blob))


def passed_among(
    layout: Layout,
    observations: Sequence[Observation],
    targets: Iterable[Target],
    failed_in: Mapping[str, str],
    *,
    is_check: bool,
) -> tuple[str, ...]:
    """The targets that these runs show passing. A failure in any of them outweighs a pass in another.

    `failed_in` has the blob of the run in which a test last failed, where that is known.
    """
    failing = {test for observation in observations for found in observation.groups for test in found.tests}
    candidates = [target for target in targets if target.test not in failing]
    if not candidates:
        return ()
    commands = {observation.source for observation in observations} if is_check else set()
    claim_of = cache(lambda blob: _claim_of(layout, blob))
    passed: set[str] = set()
    for observation in observations:
        run = load_run(layout, observation.blob)
        # A test that failed in one of these commands passes only there: another may have a test of the same name.
        own = [candidate for candidate in candidates if candidate.source == observation.source and is_check]
        others = [candidate for candidate in candidates if candidate.source not in commands]
        if claim := run.claim:
            others = [
                candidate for candidate in others if _is_same_suite(claim, claim_of(failed_in.get(candidate.test)))
            ]
        passed |= passing(
            run, ((candidate.test, candidate.kind, candidate.total) for candidate in own), same_command=True
        )
        passed |= passing(run, ((candidate.test, candidate.kind, candidate.total) for candidate in others))
        if ran_through(run):
            passed.update(
                candidate.test
                for candidate in candidates
                if candidate.kind == "command" and candidate.source == observation.source
            )
    return tuple(sorted(passed))


def _claim_of(layout: Layout, blob: str | None) -> Claim | None:
    with suppress(FileNotFoundError):
        return load_run(layout, blob).claim if blob else None
    return None


def _is_same_suite(now: Claim, earlier: Claim | None) -> bool:
    """Whether two result.json files are of one suite: they give the same name, or both give none.

    If the later one lists its passing cases, it is enough that one of them gives no name.
    """
    if not earlier or now.suite == earlier.suite:
        return True
    return now.lists_cases and not (now.suite and earlier.suite)


def ran_through(run: Run) -> bool:
    """Whether the runner itself is in order: it succeeded, or it ran tests and only tests or their files failed."""
    if not run.red:
        return run.total > 0 or run.format == "exit code" or not run.names_passes
    return run.total > 0 and all(failure.kind != "command" for failure in run.failures)
