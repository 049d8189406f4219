"""Record golden logs for the running rules version, and rewrite the table in docs/rules.md.

The logs are the few simulated ones that between them use the most rules.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from mendloop.events.rules import RULES_VERSION
from support.rules_page import RULES_PAGE, rules_table
from support.simulation.simulator import memory_folder, simulate

SEEDS, LOGS = 300, 5

with tempfile.TemporaryDirectory(dir=memory_folder()) as scratch:
    logs = [simulate(seed, Path(scratch)).read_bytes() for seed in range(SEEDS)]
used = set()
for number in range(1, LOGS + 1):
    best = max(logs, key=lambda log: (len(set(re.findall(rb'"rule":"(\w+)"', log)) - used), -len(log)))
    used.update(re.findall(rb'"rule":"(\w+)"', best))
    Path(__file__).parent.joinpath(f"v2/rules-{RULES_VERSION}-{number}.ndjson").write_bytes(best)
RULES_PAGE.write_text(RULES_PAGE.read_text().partition("| Rule")[0] + rules_table())
print(f"{LOGS} logs use {len(used)} rules")
