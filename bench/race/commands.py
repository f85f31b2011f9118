"""What is measured in the same way for each system that has commands."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from local_cluster import run, seconds_for

from race.measures import Figures, Measure

SLOTS = 16
CLIENTS = 8
ROUND_TRIPS = 31
LISTINGS = 15
REST_SECONDS = 0.1
LOOP_SECONDS = 5


@dataclass
class Shell:
    root: Path
    variables: dict[str, str]

    def run(self, line: str) -> str:
        return run(line.split(), self.variables, self.root)

    def loops(self, script: str, clients: int) -> list[subprocess.Popen[bytes]]:
        with (self.root / "answers").open("ab") as answers:
            answers.truncate(0)
            words = ["sh", "-ec", script]
            return [
                subprocess.Popen(
                    words, cwd=self.root, env=self.variables, stdout=answers
                )
                for _ in range(clients)
            ]

    def answers(self, loops: list[subprocess.Popen[bytes]]) -> list[str]:
        codes = [loop.wait() for loop in loops]
        if any(codes):
            sys.exit("a submission has failed")
        return (self.root / "answers").read_text().splitlines()

    def repeat(self, line: str, count: int) -> list[str]:
        script = f"for _ in $(seq {count // CLIENTS}); do {line}; done"
        return self.answers(self.loops(script, CLIENTS))

    def rate(self, line: str, clients: int) -> float:
        """How many times a second these clients together run a command."""
        stop, began = self.root / "stop", time.monotonic()
        loops = self.loops(f"until [ -e stop ]; do {line}; done", clients)
        time.sleep(LOOP_SECONDS)
        stop.touch()
        count = len(self.answers(loops))
        stop.unlink()
        return count / (time.monotonic() - began)

    def times(self, line: str, count: int) -> list[float]:
        """In milliseconds."""
        times = []
        for _ in range(count):
            time.sleep(REST_SECONDS)
            times.append(1000 * seconds_for(lambda: self.run(line)))
        return times

    def milliseconds(self, line: str) -> float:
        return median(self.times(line, ROUND_TRIPS))

    def listings(self, line: str, jobs: int) -> Figures:
        listed = len(self.run(line).splitlines()) - 1
        if listed != jobs:
            sys.exit(f"{line} lists {listed} jobs, and not {jobs}")
        measure = Measure.LIST_ONE if jobs == 1 else Measure.LIST_ALL
        return ((measure, it) for it in self.times(line, LISTINGS))
