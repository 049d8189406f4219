"""Run the simulator on many seeds, on all cores: python tests/simulation/run.py COUNT [FIRST]"""

import gc
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.simulation.simulator import memory_folder, simulate

BATCH = 250
PROGRESS = 1_000


def failures(seeds):
    found = []
    gc.freeze()
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory(dir=memory_folder()) as scratch:
        for seed in seeds:
            try:
                simulate(seed, Path(scratch))
            except Exception as error:
                found.append(f"seed {seed}: {error!r:.200}")
    return found


def main(count, first=0):
    seeds, began, failed = range(first, first + count), time.monotonic(), 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        batches = [seeds[start : start + BATCH] for start in range(0, count, BATCH)]
        for batch, found in zip(batches, pool.map(failures, batches), strict=True):
            failed += len(found)
            progress = [f"done up to seed {batch.stop}"] * (batch.stop % PROGRESS < BATCH)
            print("".join(f"{line}\n" for line in (*found, *progress)), end="", flush=True)
    print(f"{count - failed} passed, {failed} failed\nin {time.monotonic() - began:.0f} s")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
