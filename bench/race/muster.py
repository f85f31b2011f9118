"""Muster, as `muster up` makes it."""

from pathlib import Path
from statistics import median

from local_cluster import Cluster, memory_bytes, seconds_for

from race.commands import CLIENTS, ROUND_TRIPS, SLOTS, Shell
from race.measures import Figures, Measure

HELD = "bsub -H -o /dev/null true"
NO_OP_JOBS = 4000
# One at a time, the figure would be that of submissions. It is not for either peer.
SUBMISSIONS_AT_ONCE = 64
API_JOBS = 10_000
# The store's write buffers take tens of megabytes, however few jobs there are.
WEIGHED_JOBS = 300_000


def submit(cluster: Cluster, jobs: int, clients: int, *options: str) -> float:
    """Jobs a second through the API."""
    words = [f"--jobs={jobs}", f"--clients={clients}", *options]
    socket = cluster.host_directory() / "slave.sock"
    return jobs / float(cluster.run("muster-load", "submit", socket, *words))


def race(programs: Path, root: Path) -> Figures:
    cluster = Cluster(programs, root)
    shell = Shell(root, cluster.variables)
    with cluster.up("--slots", SLOTS):
        yield Measure.ROUND_TRIP, shell.milliseconds("bsub -K -o /dev/null true")
        socket = cluster.host_directory() / "slave.sock"
        times = cluster.run("muster-load", "round-trip", socket, "--count", ROUND_TRIPS)
        yield Measure.API_ROUND_TRIP, 1000 * median(map(float, times.split()))
        array = f"bsub -K -J array[1-{NO_OP_JOBS}] -o /dev/null true"
        yield Measure.ARRAY, NO_OP_JOBS / seconds_for(lambda: shell.run(array))
        yield Measure.SINGLE, submit(cluster, NO_OP_JOBS, SUBMISSIONS_AT_ONCE)
        yield Measure.ONE_CLIENT, shell.rate(HELD, 1)
        yield Measure.EIGHT_CLIENTS, shell.rate(HELD, CLIENTS)

    cluster = Cluster(programs, root / "replicated")
    cluster.root.mkdir()
    with cluster.up("--slots", SLOTS, "--masters", 3):
        yield Measure.API_ONE_CLIENT, submit(cluster, API_JOBS // 4, 1, "--hold")
        yield Measure.API_EIGHT_CLIENTS, submit(cluster, API_JOBS, CLIENTS, "--hold")
        crowd = submit(cluster, 2 * API_JOBS, SUBMISSIONS_AT_ONCE, "--hold")
        yield Measure.API_CROWD, crowd


def race_with_backlog(programs: Path, root: Path, jobs: int) -> Figures:
    cluster = Cluster(programs, root)
    shell = Shell(root, cluster.variables)
    with cluster.up("--slots", SLOTS):
        submit(cluster, jobs, SUBMISSIONS_AT_ONCE, "--hold")
        yield from shell.listings(f"bjobs {jobs // 2}", 1)
        yield from shell.listings("bjobs", jobs)
        master = cluster.leader()["pid"]
        before = memory_bytes(master)
        submit(cluster, WEIGHED_JOBS, SUBMISSIONS_AT_ONCE, "--hold")
        yield Measure.MEMORY, (memory_bytes(master) - before) / WEIGHED_JOBS
