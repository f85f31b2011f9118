"""A local cluster of real daemons, for the benchmarks that are made of several files."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 900


def run(words: list[str], variables: dict[str, str], directory: Path) -> str:
    done = subprocess.run(
        words, cwd=directory, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed: {done.stderr}")
    return done.stdout


def seconds_for(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def wait_until(what: str, holds: Callable[[], bool], pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(pause)


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return 1024 * int(dict(line.split(":", 1) for line in lines)[field].split()[0])


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def tell(text: str) -> None:
    print(time.strftime("%T"), text, file=sys.stderr, flush=True)


class Cluster:
    def __init__(self, programs: Path, root: Path) -> None:
        self.programs, self.root, self.home = programs, root, root / "cluster"
        self.variables = {
            "PATH": f"{self.home}/bin:{programs}:{os.defpath}",
            "HOME": str(root),
            "LSF_ENVDIR": str(self.home / "lsf/conf"),
        }

    def run(self, *words: object) -> str:
        return run([str(word) for word in words], self.variables, self.root)

    def daemons(self, kind: str) -> list[dict[str, Any]]:
        daemons = json.loads(self.run("muster", "status", "--json"))["daemons"]
        return [daemon for daemon in daemons if daemon["kind"] == kind]

    def leader(self) -> dict[str, Any]:
        [leader] = [master for master in self.daemons("master") if master["leader"]]
        return leader

    def host_directory(self) -> Path:
        return self.home / "hosts" / str(self.daemons("slave")[0]["name"])

    @contextmanager
    def up(self, *options: object) -> Iterator[None]:
        if self.run("stat", "--file-system", "--format=%T", self.root) == "tmpfs\n":
            sys.exit(
                f"an fsync in {self.root} costs nothing; set TMPDIR to a real disk"
            )
        self.run("muster", "up", "--dir", self.home, *options)
        try:
            yield
        finally:
            self.run("muster", "down")
