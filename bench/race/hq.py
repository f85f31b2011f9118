"""HyperQueue, whose package has an API and no commands. It keeps nothing on disk."""

import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median
from typing import Any

from hyperqueue import Client, Job, LocalCluster  # type: ignore[import-not-found]
from hyperqueue.cluster import WorkerConfig  # type: ignore[import-not-found]
from hyperqueue.ffi.protocol import ResourceRequest  # type: ignore[import-not-found]
from local_cluster import memory_bytes, seconds_for

from race.commands import CLIENTS, REST_SECONDS, ROUND_TRIPS, SLOTS
from race.measures import Figures, Measure

NO_OP_JOBS = 4000
API_JOBS = 10_000
# Its client has threads, which a fork would lose.
PROCESSES = multiprocessing.get_context("spawn")


class Unfinished(Exception):
    """Breaks off a wait, which would otherwise sleep for a second."""


def serve(root: Path, is_up: Event, is_over: Event) -> None:
    # It would print its addresses among the results.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with LocalCluster(str(root), WorkerConfig(cores=SLOTS)):
        is_up.set()
        is_over.wait()


@contextmanager
def up(root: Path) -> Iterator[tuple[Any, int]]:
    """A client, and the process id of the server."""
    is_up, is_over = PROCESSES.Event(), PROCESSES.Event()
    server = PROCESSES.Process(target=serve, args=(root, is_up, is_over))
    server.start()
    try:
        if not is_up.wait(60) or server.pid is None:
            sys.exit("HyperQueue has not started")
        client = Client(root)
        run(client, [job(1)], 0.01)
        yield client, server.pid
    finally:
        is_over.set()
        server.join()


def job(tasks: int, cpus: int = 1) -> Any:
    job, resources = Job(), ResourceRequest(cpus=cpus)
    for _ in range(tasks):
        job.program(["true"], stdout=None, stderr=None, resources=resources)
    return job


def run(client: Any, jobs: list[Any], pause: float) -> None:
    def check(states: dict[int, dict[str, int]]) -> None:
        if not all(state["completed"] for state in states.values()):
            raise Unfinished

    def wait(ids: list[int]) -> None:
        while True:
            with suppress(Unfinished):
                if client.connection.wait_for_jobs(ids, check):
                    sys.exit("a job of HyperQueue has failed")
                return
            time.sleep(pause)

    ids = [client.submit(job).id for job in jobs]
    # Asking again and again about thousands would slow it.
    wait(ids[-1:])
    if len(ids) > 1:
        wait(ids)


def submit_held(root: Path, count: int) -> tuple[float, float]:
    """When it began and ended. A task that needs too many CPUs stands in for a held one."""
    client, held = Client(root), job(1, SLOTS + 1)
    began = time.monotonic()
    for _ in range(count):
        client.submit(held)
    return began, time.monotonic()


def submission_rate(root: Path, clients: int) -> float:
    """The time that the clients take to start is left out."""
    with PROCESSES.Pool(clients) as pool:
        pool.map(time.sleep, [1] * clients, chunksize=1)
        spans = pool.starmap(
            submit_held, [(root, API_JOBS // clients)] * clients, chunksize=1
        )
    return API_JOBS / (max(end for _, end in spans) - min(began for began, _ in spans))


def race(_: Path, root: Path) -> Figures:
    with up(root) as (client, _server):
        times, one = [], job(1)
        for _trip in range(ROUND_TRIPS):
            time.sleep(REST_SECONDS)
            times.append(seconds_for(lambda: run(client, [one], 0)))
        yield Measure.API_ROUND_TRIP, 1000 * median(times)
        array, singles = [job(NO_OP_JOBS)], [one] * NO_OP_JOBS
        yield Measure.ARRAY, NO_OP_JOBS / seconds_for(lambda: run(client, array, 0.02))
        yield (
            Measure.SINGLE,
            NO_OP_JOBS / seconds_for(lambda: run(client, singles, 0.02)),
        )
        yield Measure.API_ONE_CLIENT, submission_rate(root, 1)
        yield Measure.API_EIGHT_CLIENTS, submission_rate(root, CLIENTS)


def race_with_backlog(_: Path, root: Path, jobs: int) -> Figures:
    with up(root) as (_client, server):
        submit_held(root, jobs // 10)
        before, rest = memory_bytes(server), jobs - jobs // 10
        submit_held(root, rest)
        yield Measure.MEMORY, (memory_bytes(server) - before) / rest
