"""Long logs made by the real rules."""

import sys
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from mendloop.daemon.config import Config
from mendloop.events.evolve import evolve
from mendloop.events.log.lines import seal
from mendloop.events.log.replay import Replay
from mendloop.events.model.envelope import Envelope
from mendloop.events.model.facts import (
    Configured,
    Group,
    Observation,
    PassesFound,
    ReportRead,
    ReportSeen,
    TriageFinished,
)
from mendloop.events.model.verdict import Assessment, Verdict
from mendloop.events.rules import RULES_VERSION, decide
from mendloop.workers.system.layout import Layout

REPORT = "test-results/report.xml"
VERDICT = Verdict(
    root_cause="cart.total adds the discount to the price instead of taking it off.",
    category="impl_bug",
    confidence=0.8,
    evidence=(f"{REPORT}: assert 2200 == 1800", "cart.py:2: return sum(prices) * (100 + percent_off) // 100"),
    suspect_files=("cart.py",),
)


def write_history(root: Path, events: int, bugs: int) -> Layout:
    """Bugs open, get a verdict and close, between green reports."""
    root.mkdir(parents=True, exist_ok=True)
    (layout := Layout(root)).prepare()
    replay = Replay()
    state = replay.state
    with layout.log.open("wb") as log:

        def record(event: Envelope | None) -> None:
            at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=state.seq)
            while event:
                sealed, line = seal(event, replay.position, at)
                log.write(line)
                event = decide(evolve(state, sealed))

        def run(*groups: Group) -> None:
            record(ReportSeen(files={REPORT: f"48213:{state.seq:019}"}, arrived_at=state.now))
            blob = sha256(b"%d" % state.seq).hexdigest()
            seen = Observation(blob=blob, source=REPORT, format="junit", red=bool(groups), total=464, groups=groups)
            job = next(iter(state.jobs))
            if not groups and (passed := tuple(target.test for target in state.targets())):
                record(PassesFound(job=job, tests=passed))
            record(ReportRead(job=job, run=seen))

        record(Configured(policy=Config().policy(), rules_version=RULES_VERSION, digest=Config().digest()))
        while state.seq < events:
            if (number := len(state.bugs)) < bugs * (state.seq + 10) / events and number < bugs:
                test = f"tests.test_cart::test_discount_{number}"
                run(Group(fingerprint=f"{number:016x}", summary="AssertionError: assert 2200 == 1800", tests=(test,)))
                record(
                    TriageFinished(
                        job=next(iter(state.jobs)), assessments={f"B{number + 1}": Assessment(verdict=VERDICT)}
                    )
                )
            run()
    layout.checkpoint.write_bytes(replay.checkpoint())
    return layout


def write_repairs(root: Path, bugs: int) -> Layout:
    """Each bug goes through a round, its proof and a landing."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.given import Given

    given = Given()
    for number in range(bugs):
        given.later(600)
        given.sees(content=f"broken {number}")
        given.fixed(f"a{number}")
    root.mkdir(parents=True)
    (layout := Layout(root)).prepare()
    layout.log.write_bytes(b"".join(given.lines))
    return layout
