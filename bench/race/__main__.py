"""Races Muster against Slurm and HyperQueue, and prints medians, ranges and ratios."""

import argparse
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from local_cluster import tell

from race import hq, muster, slurm
from race.measures import CONTENDERS, Figures, Measure, print_table, shown

MODULES = dict(zip(CONTENDERS, (muster, slurm, hq), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="race", description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--backlog", type=int, default=50_000, help="jobs to list; 0 for none"
    )
    parser.add_argument("--only", choices=CONTENDERS, action="append")
    options = parser.parse_args()
    # The peers listen on every interface, and look for each other by the host's name.
    if [name for _, name in socket.if_nameindex()] != ["lo"] or os.geteuid() != 0:
        parser.error("run it as root in namespaces of its own, as make bench does")
    if socket.gethostname() != "localhost":
        parser.error("the host must be named localhost, as make bench has it")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With no other address than 127.0.0.1, Slurm's lookups fail.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    results: dict[Measure, dict[str, list[float]]] = {
        measure: {} for measure in Measure
    }

    def record(contender: str, race: Callable[[Path, Path], Figures]) -> None:
        with tempfile.TemporaryDirectory() as root:
            os.chmod(root, 0o711)
            for measure, figure in race(options.programs.resolve(), Path(root)):
                tell(f"{contender}: {measure.name} {shown(figure)}")
                results[measure].setdefault(contender, []).append(figure)

    contenders = options.only or CONTENDERS
    # In turns, since a machine's speed drifts.
    for contender in contenders * options.runs:
        record(contender, MODULES[contender].race)
    for contender in contenders if options.backlog else []:
        record(
            contender,
            partial(MODULES[contender].race_with_backlog, jobs=options.backlog),
        )
    print_table(results)


if __name__ == "__main__":
    main()
