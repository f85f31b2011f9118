"""Slurm, with the settings under which it ran no-op jobs fastest."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from local_cluster import memory_bytes, wait_until

from race.commands import CLIENTS, SLOTS, Shell
from race.measures import Figures, Measure

HELD = "sbatch --parsable -H -o /dev/null --wrap true"
NO_OP_JOBS = 400

# Without an epilog, freed slots wait for a timed pass, and so does a new job without the delay.
SETTINGS = """\
ClusterName=race
SlurmctldHost=localhost
SlurmUser=root
SlurmdUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
Epilog=/bin/true
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ProctrackType=proctrack/pgid
MpiDefault=none
MaxArraySize=1000000
MaxJobCount=1000000
MinJobAge=2
JobCompType=jobcomp/filetxt
JobCompLoc={root}/ended
SlurmctldDebug=error
SlurmdDebug=error
NodeName=localhost CPUs={slots}
PartitionName=all Nodes=localhost Default=YES
"""


@contextmanager
def daemon(shell: Shell, line: str) -> Iterator[int]:
    with (shell.root / "log").open("ab") as log:
        process = subprocess.Popen(
            line.split(), env=shell.variables, stdout=log, stderr=log
        )
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


@contextmanager
def up(root: Path) -> Iterator[tuple[Shell, int]]:
    """With the process id of the controller."""
    (root / "slurm.conf").write_text(SETTINGS.format(root=root, slots=SLOTS))
    variables = {"PATH": f"{os.defpath}:/usr/sbin", "HOME": str(root)}
    shell = Shell(root, variables | {"SLURM_CONF": str(root / "slurm.conf")})
    shell.run(f"mungekey --keyfile={root}/munge.key")
    files = [f"--{kind}-file={root}/munge.{kind}" for kind in ("key", "pid", "seed")]
    munged = (
        f"munged -F --num-threads=10 --socket={root}/munge.socket {' '.join(files)}"
    )
    with ExitStack() as daemons:
        daemons.enter_context(daemon(shell, munged))
        wait_until("munged", (root / "munge.socket").exists)
        controller = daemons.enter_context(daemon(shell, "slurmctld -D"))
        daemons.enter_context(daemon(shell, "slurmd -D"))
        wait_until("Slurm's node", lambda: "idle" in shell.run("sinfo"))
        # No batch job starts in the controller's first seconds.
        seconds_to_run(shell, "sbatch -o /dev/null --wrap true", 1)
        yield shell, controller


def seconds_to_run(shell: Shell, line: str, jobs: int) -> float:
    def ended() -> list[str]:
        return (shell.root / "ended").read_text().splitlines()

    before, began = len(ended()), time.monotonic()
    shell.run(line)
    wait_until("Slurm's jobs", lambda: len(ended()) >= before + jobs)
    seconds = time.monotonic() - began
    if not all("JobState=COMPLETED" in job for job in ended()[before:]):
        sys.exit("a job of Slurm has failed")
    wait_until("Slurm to rest", lambda: not shell.run("squeue -h"))
    return seconds


def race(_: Path, root: Path) -> Figures:
    with up(root) as (shell, _controller):
        yield Measure.ROUND_TRIP, shell.milliseconds("srun true")
        wait_until("Slurm to rest", lambda: not shell.run("squeue -h"))
        array = f"sbatch --array=1-{NO_OP_JOBS} -o /dev/null --wrap true"
        yield Measure.ARRAY, NO_OP_JOBS / seconds_to_run(shell, array, NO_OP_JOBS)
        # It has no API here, so it is not charged for starting a command for each job.
        shell.run("scontrol update PartitionName=all State=DOWN")
        shell.repeat("sbatch -o /dev/null --wrap true", NO_OP_JOBS)
        release = "scontrol update PartitionName=all State=UP"
        yield Measure.SINGLE, NO_OP_JOBS / seconds_to_run(shell, release, NO_OP_JOBS)
        yield Measure.ONE_CLIENT, shell.rate(HELD, 1)
        yield Measure.EIGHT_CLIENTS, shell.rate(HELD, CLIENTS)


def race_with_backlog(_: Path, root: Path, jobs: int) -> Figures:
    with up(root) as (shell, controller):
        first = shell.repeat(HELD, jobs // 10)
        before = memory_bytes(controller)
        rest = shell.repeat(HELD, jobs - len(first))
        yield Measure.MEMORY, (memory_bytes(controller) - before) / len(rest)
        one = f"squeue -j {rest[len(rest) // 2]}"
        yield from shell.listings(one, 1)
        yield from shell.listings("squeue", len(first + rest))
