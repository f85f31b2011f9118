"""Times from kill -9 of the leader to the next acknowledged bsub.

The cluster has three masters and the settings that `muster up` generates.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from local_cluster import Cluster

TARGET_SECONDS = 2.0
# Longer than any heartbeat, so that the kill falls anywhere between two.
LONGEST_REST_SECONDS = 1.0


def submit(cluster: Cluster) -> str:
    return cluster.run("bsub", "-o", "/dev/null", "true").split("<")[1].split(">")[0]


def fail_over(cluster: Cluster) -> float:
    """Seconds for one failover, from a cluster that is whole."""
    cluster.run("muster", "up")
    submit(cluster)
    time.sleep(random.uniform(0, LONGEST_REST_SECONDS))
    leader = cluster.leader()["pid"]
    began = time.monotonic()
    os.kill(leader, signal.SIGKILL)
    job = submit(cluster)
    seconds = time.monotonic() - began
    cluster.run("bwait", "-t", "2", "-w", f"done({job})")
    if cluster.leader()["pid"] == leader:
        sys.exit("the leader has survived")
    return seconds


def measure(programs: Path, runs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as root:
        cluster = Cluster(programs, Path(root))
        with cluster.up("--masters", 3):
            return [fail_over(cluster) for _ in range(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--runs", type=int, default=50)
    options = parser.parse_args()
    if not (options.programs / "muster").is_file():
        parser.error(f"there is no muster in {options.programs}")
    if options.runs < 2:
        parser.error("a spread needs two runs")
    times = measure(options.programs.resolve(), options.runs)
    deciles = quantiles(times, n=10, method="inclusive")
    figures = [min(times), deciles[0], median(times), deciles[-1], max(times)]
    print("| Failovers | Fastest | 10th percentile | Median | 90th | Slowest |")
    print("|--:|--:|--:|--:|--:|--:|")
    print(f"| {len(times)} |", *(f"{seconds:.2f} s |" for seconds in figures))
    if median(times) >= TARGET_SECONDS:
        sys.exit(f"the median misses the target of {TARGET_SECONDS:.0f} s")


if __name__ == "__main__":
    main()
