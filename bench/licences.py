"""Runs one workload under each way of scheduling licences, and prints a table.

Jobs check out late and at random from the stand-in for FlexNet, of whose licences a
user outside the cluster holds some throughout. A job whose checkout fails is requeued,
so that every way has to finish the same work. docs/licences.md explains the columns.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

CHECKOUT = Path(__file__).resolve().parent.parent
STAND_IN = CHECKOUT / "license/stand-in"

ISSUED = 10
OUTSIDE = 3
LEFT = ISSUED - OUTSIDE
SLOTS = 32
POLL_SECONDS = 1
DELAY_SECONDS = (0.0, 3.0)
HOLD_SECONDS = (0.5, 2.5)
SAMPLE_SECONDS = 0.2
PATIENCE_SECONDS = 1800

LEDGER = f"""Begin ServiceDomain
NAME             = Lan
LIC_SERVERS      = ((ADDRESS))
LM_STAT_INTERVAL = {POLL_SECONDS}
End ServiceDomain
Begin Feature
NAME = sim
End Feature
"""

ELIM = f"""#!/bin/sh
while :; do
    lmutil lmstat -a -c ADDRESS | awk '/^Users of sim:/ {{ print 1, "sim", $6 - $11 }}'
    sleep {POLL_SECONDS}
done
"""


@dataclass(frozen=True)
class Way:
    name: str
    rusage: str
    files: dict[str, str]
    """In them ADDRESS stands for the server's, and SITE for their own directory."""


@dataclass(frozen=True)
class Sample:
    running: int
    checked_out: int


def section(name: str, *lines: str) -> str:
    return "\n".join([f"Begin {name}", *lines, f"End {name}\n"])


def shared_resource(interval: str, location: str) -> dict[str, str]:
    columns = "RESOURCENAME TYPE INTERVAL INCREASING DESCRIPTION"
    places = "RESOURCENAME LOCATION", f"sim ({location})"
    return {
        "lsf.shared": section("Resource", columns, f"sim Numeric {interval} N ()"),
        "lsf.cluster.bench": section("ResourceMap", *places),
    }


def counter(count: int) -> Way:
    return Way(f"Counter of {count}", "sim=1", shared_resource("()", f"{count}@[all]"))


def elim(seconds: int) -> Way:
    files = shared_resource(str(POLL_SECONDS), "[all]")
    files |= {"lsf.conf": "LSF_SERVERDIR=SITE\n", "elim.sim": ELIM}
    return Way(f"ELIM, `duration={seconds}s`", f"sim=1:duration={seconds}s", files)


WAYS = [
    Way("Muster's ledger", "sim=1", {"lsf.licensescheduler": LEDGER}),
    counter(ISSUED),
    counter(LEFT),
    elim(2),
    # The latest checkout, then a poll, then the slave's report.
    elim(5),
]


class Bench:
    """A shell in a directory of its own, with a cluster and a server that end with it."""

    def __init__(self, programs: Path, stack: ExitStack) -> None:
        self.stack = stack
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        python = Path(sys.executable).parent
        path = [self.root / "cluster/bin", programs, STAND_IN, python, os.defpath]
        self.variables = {
            "PATH": os.pathsep.join(map(str, path)),
            "LSF_ENVDIR": str(self.root / "cluster/lsf/conf"),
        }

    def run(self, line: str) -> str:
        return subprocess.check_output(
            line, shell=True, cwd=self.root, env=self.variables, text=True
        )

    def start(self, line: str) -> str:
        """Returns the first line that it prints."""
        process = subprocess.Popen(
            line.split(), env=self.variables, stdout=subprocess.PIPE, text=True
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        assert process.stdout
        return str(process.stdout.readline()).strip()

    def set_up(self, way: Way) -> None:
        address = self.start(f"server.py sim={ISSUED} --no-pids")
        self.variables["LM_LICENSE_FILE"] = address
        self.start(f"tool.py sim --count {OUTSIDE} --user ann --host desk")
        site = self.root / "site"
        site.mkdir(0o755)
        for name, text in way.files.items():
            text = text.replace("ADDRESS", address).replace("SITE", str(site))
            (site / name).write_text(text)
            (site / name).chmod(0o755)
        self.run(f"muster up --dir cluster --name bench --slots {SLOTS} --conf site")
        self.stack.callback(self.run, "muster down --dir cluster")
        # The clock starts only when the scheduler has a first count.
        self.run("bsub -K -o /dev/null -R 'rusage[sim=1]' true 2>&1")

    def submit(self, way: Way, jobs: int, seed: int) -> None:
        draw = random.Random(seed).uniform
        options = f"-o /dev/null -Q {os.EX_TEMPFAIL} -R 'rusage[{way.rusage}]'"
        for _ in range(jobs):
            times = f"--delay {draw(*DELAY_SECONDS)} --hold {draw(*HOLD_SECONDS)}"
            self.run(f"bsub {options} tool.py sim {times}")

    def tally(self, what: str) -> int:
        return int(json.loads(self.run("lmutil tally -c $LM_LICENSE_FILE"))[what])

    def watch(self) -> Iterator[Sample]:
        """Samples for as long as jobs wait, and ends when the last job has."""
        for _ in range(int(PATIENCE_SECONDS / SAMPLE_SECONDS)):
            states = self.run("bjobs -a -noheader -o stat").split()
            if "EXIT" in states:
                sys.exit("a job failed, and not for want of a licence")
            if set(states) == {"DONE"}:
                return
            if "PEND" in states:
                yield Sample(states.count("RUN"), self.tally("in_use") - OUTSIDE)
            time.sleep(SAMPLE_SECONDS)
        sys.exit(f"the jobs did not end within {PATIENCE_SECONDS} seconds")


def measure(way: Way, programs: Path, jobs: int, seed: int) -> str:
    with ExitStack() as stack:
        bench = Bench(programs, stack)
        bench.set_up(way)
        bench.run("badmin qinact normal")
        bench.submit(way, jobs, seed)
        began = time.monotonic()
        bench.run("badmin qact normal")
        samples = list(bench.watch())
        seconds = time.monotonic() - began
        denied = bench.tally("denied")
    taken = share([min(sample.running, LEFT) for sample in samples])
    checked_out = share([sample.checked_out for sample in samples])
    return f"| {way.name} | {denied} | {seconds:.0f} s | {taken} | {checked_out} |"


def share(counts: list[int]) -> str:
    return f"{fmean(counts) / LEFT:.0%}" if counts else "no job waited"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not (options.programs / "muster").is_file():
        parser.error(f"there is no muster in {options.programs}")
    print("| Way | Failed checkouts | Time | Promised or checked out | Checked out |")
    print("|---|--:|--:|--:|--:|")
    for way in WAYS:
        row = measure(way, options.programs.resolve(), options.jobs, options.seed)
        print(row, flush=True)


if __name__ == "__main__":
    main()
