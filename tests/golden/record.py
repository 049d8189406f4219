"""Record golden logs for a rules version that has not been released.

The logs are the few simulated ones that between them use the most rules, and short scripted ones for the rest.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from mendloop.events.log.replay import Replay
from mendloop.events.model.experiment import Experiment
from mendloop.events.rules import RULES_VERSION, limits
from support.given import Given, cause
from support.simulation.simulator import memory_folder, simulate

SEEDS = 400


def rare_stories():
    yield (given := Given(agent=False))
    given.report("a1")
    given.verdict()

    yield (given := Given())
    given.report("a1")
    while given.state.jobs:
        given.dies("triage")

    yield (given := Given().repairing("a1"))
    given.repair(patch=given.patch(candidate="same"))
    given.check("a1")
    given.repair(patch=given.patch(candidate="same"))

    yield (given := Given().repairing("a1"))
    given.repair()
    given.check(experiment=Experiment(verdict="special", why="It changes nothing for other inputs.", test="a1"))

    yield (given := Given().proven("a1"))
    given.land(already_there=True)

    yield (given := Given())
    given.report("a1")
    given.verdict()
    given.check("$ pytest", skipped=["a1"], ready=False)

    yield (given := Given(search=True, work_in_progress="ask"))
    given.report("a1", "a2", "b1")
    given.verdict()
    given.search(cause("a1", "b1"), cause("a2", kind="new_test"))
    given.verdict()
    given.person("intended", "B1")
    given.check("a1", "a2", "b1")
    given.repair()
    given.check("a2")
    given.check("a1", "a2", "b1")

    yield (given := Given(architect=True))
    given.report("a1")
    given.verdict("contract_mismatch")
    given.check("a1")
    given.repair({"status": "failed"})
    given.verdict("contract_mismatch")
    given.check("a1")
    given.repair({"status": "failed"})

    yield (given := Given().fixed("a1").repairing("a1"))
    given.repair()
    given.check()
    given.check()
    given.check("a1")
    given.land()
    given.check()
    given.report("a1")
    given.verdict()
    given.verdict("spec_ambiguous", 0.5)

    yield (given := Given())
    given.agent_is("prompted")
    given.report("a1")
    given.verdict()

    yield (given := Given())
    for _ in range(limits.FLIPS + 1):
        given.report("a1")
        given.verdict()
        while given.state.leases:
            given.check()


def rules_in(log):
    return set(re.findall(rb'"rule":"(\w+)"', log))


def main():
    with tempfile.TemporaryDirectory(dir=memory_folder()) as scratch:
        logs = [simulate(seed, Path(scratch)).read_bytes() for seed in range(SEEDS)]
    logs += [b"".join(given.lines) for given in list(rare_stories())]
    folder = Path(__file__).with_name(f"v{RULES_VERSION}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    unused, number = set().union(*map(rules_in, logs)), 0
    while unused:
        best = max(logs, key=lambda log: (len(rules_in(log) & unused), -len(log)))
        unused, number = unused - rules_in(best), number + 1
        (path := folder / f"rules-{RULES_VERSION}-{number}.ndjson").write_bytes(best)
        path.with_suffix(".state.json").write_text(json.dumps(Replay().catch_up(path).summary()) + "\n")
    print(f"Recorded {number} logs.")


if __name__ == "__main__":
    main()
