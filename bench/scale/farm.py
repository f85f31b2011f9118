"""A cluster with simulated hosts, and what its masters say of it."""

import json
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from local_cluster import Cluster, tell, wait_until

from scale import site

# Each host may have a connection to every master, and a process has only so many descriptors.
HOSTS_OF_A_PROCESS = 2500


class Farm(Cluster):
    def __init__(self, programs: Path, root: Path, hosts: int) -> None:
        super().__init__(programs, root)
        self.hosts = hosts
        self.simulators: list[subprocess.Popen[str]] = []
        self.submitted = 0

    @contextmanager
    def running(self, masters: int, clean_seconds: int = 3600) -> Iterator[None]:
        site.write(self.root / "site", self.hosts, clean_seconds)
        with ExitStack() as stack:
            stack.enter_context(
                self.up("--masters", masters, "--conf", self.root / "site")
            )
            # Each host syncs its keys, which says nothing of the masters.
            keys = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))
            for first in range(0, self.hosts, HOSTS_OF_A_PROCESS):
                self.simulators.append(stack.enter_context(self.simulate(keys, first)))
            self.await_hosts()
            tell(f"{self.hosts} hosts have joined")
            yield

    def simulate(self, keys: str, first: int) -> subprocess.Popen[str]:
        ports = json.loads((self.home / "cluster.json").read_text())["ports"]
        words = [
            "muster-load",
            "hosts",
            str(self.home / "authority"),
            keys,
            f"--first={first}",
        ]
        words += [f"--count={min(HOSTS_OF_A_PROCESS, self.hosts - first)}"]
        words += [f"--master=127.0.0.1:{port}" for port in ports]
        return subprocess.Popen(
            words, env=self.variables, stdin=subprocess.PIPE, text=True
        )

    def end_jobs(self, each_second: int) -> None:
        for simulator in self.simulators:
            print(each_second // len(self.simulators), file=simulator.stdin, flush=True)

    def submit(self, jobs: int) -> None:
        credentials = self.host_directory() / "credentials"
        self.run(
            "muster-load",
            "users",
            credentials,
            "--jobs",
            jobs,
            "--seed",
            self.submitted,
        )
        self.submitted += jobs

    def metrics(self, master: str) -> dict[str, float]:
        """Empty if it does not answer."""
        try:
            [target] = json.loads(
                (self.home / "masters" / master / "metrics.json").read_text()
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"http://{target['targets'][0]}/metrics") as page:
                lines = page.read().decode().splitlines()
        except OSError:
            return {}
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def count(self, prefix: str) -> int:
        """The sum of the leader's metrics that begin so."""
        figures: dict[str, float] = {}

        def ask() -> bool:
            for master in sorted((self.home / "masters").glob("*/")):
                if (answer := self.metrics(master.name)).get("muster_master_leads"):
                    figures.update(answer)
            return "muster_open_slots" in figures

        wait_until("a leader's metrics", ask)
        return int(
            sum(value for name, value in figures.items() if name.startswith(prefix))
        )

    def await_hosts(self) -> None:
        slots = self.hosts * site.SLOTS_OF_A_HOST
        wait_until("the hosts", lambda: self.count("muster_open_slots") == slots, 0.5)

    def logged(self, text: str) -> int:
        logs = (self.home / "masters").glob("*.log")
        return sum(log.read_text().count(text) for log in logs)
