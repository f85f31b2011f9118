"""Times from kill -9 of the leader to the next acknowledged bsub.

The cluster has three masters and the settings that `muster up` generates.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

TARGET_SECONDS = 2.0
# Longer than any heartbeat, so that the kill falls anywhere between two.
LONGEST_REST_SECONDS = 1.0


class Cluster:
    def __init__(self, programs: Path, root: Path) -> None:
        self.muster = programs / "muster"
        self.root = root
        self.variables = {
            "PATH": os.defpath,
            "LSF_ENVDIR": str(root / "cluster/lsf/conf"),
        }

    def run(self, *words: str) -> str:
        done = subprocess.run(
            [self.muster, *words],
            cwd=self.root,
            env=self.variables,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"muster {' '.join(words)} failed: {done.stderr}")
        return done.stdout

    def submit(self) -> str:
        return self.run("bsub", "-o", "/dev/null", "true").split("<")[1].split(">")[0]

    def leader(self) -> int:
        daemons = json.loads(self.run("status", "--json"))["daemons"]
        [pid] = [daemon["pid"] for daemon in daemons if daemon["leader"]]
        return int(pid)

    def fail_over(self) -> float:
        """Seconds for one failover, from a cluster that is whole."""
        self.run("up", "--dir", "cluster", "--masters", "3")
        self.submit()
        time.sleep(random.uniform(0, LONGEST_REST_SECONDS))
        leader = self.leader()
        began = time.monotonic()
        os.kill(leader, signal.SIGKILL)
        job = self.submit()
        seconds = time.monotonic() - began
        self.run("bwait", "-t", "2", "-w", f"done({job})")
        if self.leader() == leader:
            sys.exit("the leader has survived")
        return seconds


def measure(programs: Path, runs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as root:
        cluster = Cluster(programs, Path(root))
        try:
            return [cluster.fail_over() for _ in range(runs)]
        finally:
            cluster.run("down", "--dir", "cluster")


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
