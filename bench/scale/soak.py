"""Runs jobs through a small farm, and shows whether memory and disk level off."""

from local_cluster import memory_bytes, tell, wait_until

from scale.farm import Farm
from scale.trial import ENDED, WAITING

CLEAN_SECONDS = 30
ENDS_A_SECOND = 1000
BATCH = 10_000
ROWS = 10


def soak(farm: Farm, jobs: int) -> None:
    print(
        "| Finished jobs | Master's memory, MiB | Its journal | The rest of its store |"
    )
    print("|--:|--:|--:|--:|")
    with farm.running(masters=1, clean_seconds=CLEAN_SECONDS):
        farm.end_jobs(ENDS_A_SECOND)
        master = farm.leader()
        for row in range(1, ROWS + 1):
            while farm.count(ENDED) < row * jobs // ROWS:
                wait_until("room", lambda: farm.count(WAITING) < 3 * BATCH, 0.5)
                farm.submit(BATCH)
            store = farm.home / "masters" / master["name"] / "store"
            disk = int(farm.run("du", "-sk", store).split()[0]) << 10
            journal = farm.count("muster_master_journal_bytes")
            sizes = [memory_bytes(master["pid"]), journal, disk - journal]
            cells = [farm.count(ENDED), *(size >> 20 for size in sizes)]
            print("|", *(f"{cell:,} |" for cell in cells), flush=True)
            tell(f"{row} of {ROWS} parts are done")
