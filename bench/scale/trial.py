"""Fills a farm of one size, and measures it at rest, at work and under blows."""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

from local_cluster import cpu_seconds, memory_bytes, seconds_for, wait_until

from scale.farm import Farm

# About 23 of them run, and over 100 pend.
JOBS_FOR_A_HOST = 125
# The same at every size, so that the costs can be compared.
ENDS_A_SECOND = 400
WATCH_SECONDS = 15
PROBES = 400
# The other queues have no share for whoever runs this.
BSUB = ["bsub", "-q", "wide", "-H", "true"]

DISPATCH_COST = "Leader's further CPU for each dispatch, µs"
RESTART, MEMORY = "Restart of a master, s", "Peak memory of a master, MiB"
LISTED = ", while all jobs are listed"
LATENCIES = [
    f"p99 of `{command}`{circumstance}, ms"
    for circumstance in ("", LISTED)
    for command in ("bsub", "bjobs ID")
]
PLOTTED = [DISPATCH_COST, *LATENCIES[:2], RESTART, MEMORY]

STARTED, ENDED = "muster_attempts_started_total", "muster_attempts_ended_total"
WAITING = "muster_queue_waiting_jobs"
LOST = ENDED + '{ending="lost"}'
RETURNED = "muster_hosts_returned_total"

Figures = Iterator[tuple[str, float]]


def await_rest(farm: Farm) -> None:
    counts = [-1]

    def has_settled() -> bool:
        counts.append(farm.count(STARTED) + farm.count(ENDED))
        return counts[-1] == counts[-2]

    wait_until("the farm to rest", has_settled, 3)


def fill(farm: Farm) -> Figures:
    leader, half = farm.leader()["pid"], farm.hosts * JOBS_FOR_A_HOST // 2
    seconds = seconds_for(lambda: farm.submit(half))
    await_rest(farm)
    before = memory_bytes(leader)
    seconds += seconds_for(lambda: farm.submit(half))
    await_rest(farm)
    yield "Submissions a second, while it fills", 2 * half / seconds
    yield "Running jobs", farm.count(STARTED)
    yield "Pending jobs", farm.count(WAITING)
    yield "Leader's bytes for each further job", (memory_bytes(leader) - before) / half


def watch(farm: Farm) -> tuple[float, float]:
    """The leader's share of a CPU, and its starts a second."""
    leader = farm.leader()["pid"]
    started, used, began = farm.count(STARTED), cpu_seconds(leader), time.monotonic()
    time.sleep(WATCH_SECONDS)
    starts, seconds = farm.count(STARTED) - started, time.monotonic() - began
    return (cpu_seconds(leader) - used) / seconds, starts / seconds


def work(farm: Farm) -> Figures:
    at_rest, _ = watch(farm)
    yield "Leader's CPU at rest, %", 100 * at_rest
    farm.end_jobs(ENDS_A_SECOND)
    time.sleep(3)
    at_work, starts = watch(farm)
    yield "Leader's CPU at work, %", 100 * at_work
    yield "Dispatches a second", starts
    yield DISPATCH_COST, 1e6 * (at_work - at_rest) / starts
    yield from probe(farm, "")
    listing = "while [ ! -e listed ]; do bjobs -u all >/dev/null; done"
    words = ["sh", "-ec", listing]
    with subprocess.Popen(words, cwd=farm.root, env=farm.variables) as lister:
        try:
            yield from probe(farm, LISTED)
        finally:
            (farm.root / "listed").touch()
    if lister.returncode != 0:
        sys.exit("a listing has failed")


def probe(farm: Farm, circumstance: str) -> Figures:
    commands: dict[str, Callable[[], object]] = {
        "bsub": lambda: farm.run(*BSUB),
        "bjobs ID": lambda: farm.run("bjobs", random.randint(1, farm.submitted)),
    }
    for name, command in commands.items():
        times = [seconds_for(command) for _ in range(PROBES)]
        yield f"p99 of `{name}`{circumstance}, ms", 1000 * quantiles(times, n=100)[-1]


def amid(farm: Farm, what: str, blow: Callable[[], object]) -> Figures:
    with ThreadPoolExecutor() as pool:
        seconds, longest = pool.submit(seconds_for, blow), 0.0
        while not seconds.done():
            longest = max(longest, seconds_for(lambda: farm.run(*BSUB)))
            time.sleep(0.1)
    yield f"{what}, s", seconds.result()
    yield f"{what}: the slowest `bsub` meanwhile, s", longest


def reconfigure(farm: Farm) -> None:
    [queues] = (farm.home / "lsf/conf").glob("**/lsb.queues")
    queues.write_text(queues.read_text().replace("PRIORITY = 30", "PRIORITY = 31"))
    farm.run("badmin", "reconfig")
    started = farm.count(STARTED)
    wait_until("dispatches", lambda: farm.count(STARTED) > started + ENDS_A_SECOND, 0.2)


def fail_over(farm: Farm) -> Figures:
    leader, began = farm.leader(), time.monotonic()
    os.kill(leader["pid"], signal.SIGKILL)
    farm.run(*BSUB)
    yield "Failover: until `bsub` is answered, s", time.monotonic() - began
    farm.await_hosts()
    yield "Failover: until every host is back, s", time.monotonic() - began
    wait_until("dispatches", lambda: farm.count(STARTED) > 0, 0.2)
    yield "Failover: until jobs start, s", time.monotonic() - began

    began = time.monotonic()
    with (farm.home / "masters" / f"{leader['name']}.log").open("a") as log:
        # `muster down` stops it with the others.
        master = subprocess.Popen(
            ["muster", "run", leader["name"]], env=farm.variables, stderr=log
        )
    wait_until(
        "the restart", lambda: "muster_master_jobs" in farm.metrics(leader["name"])
    )
    yield RESTART, time.monotonic() - began
    yield "Its CPU time by then, s", cpu_seconds(master.pid)


def kill_half(farm: Farm) -> Figures:
    answers: list[str] = []
    yield from amid(
        farm,
        "`bkill` of half the jobs",
        lambda: answers.append(farm.run("bkill", "-u", "division0", "0")),
    )
    yield "Jobs that it killed", answers[0].count("is being terminated")


def peak_memory(farm: Farm) -> float:
    return max(
        memory_bytes(master["pid"], "VmHWM") for master in farm.daemons("master")
    )


def trial(farm: Farm) -> Figures:
    with farm.running(masters=3):
        elections = farm.logged("this master leads")
        yield from fill(farm)
        yield from work(farm)
        yield from amid(farm, "Reconfiguration", lambda: reconfigure(farm))
        lost, returned, peak = farm.count(LOST), farm.count(RETURNED), peak_memory(farm)
        yield from fail_over(farm)
        farm.end_jobs(0)
        yield from kill_half(farm)
        await_rest(farm)
        # A host that is still silent is counted only once it is back.
        farm.await_hosts()
        yield MEMORY, max(peak, peak_memory(farm)) / 2**20
        yield "Attempts lost", lost + farm.count(LOST)
        yield "Hosts whose jobs turned UNKWN", returned + farm.count(RETURNED)
        yield (
            "Elections besides the failover",
            farm.logged("this master leads") - elections - 1,
        )
