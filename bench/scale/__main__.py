"""Measures real masters with simulated hosts, at several sizes."""

import argparse
import resource
import tempfile
from pathlib import Path

from local_cluster import tell

from scale.farm import Farm
from scale.plot import plot
from scale.soak import soak
from scale.trial import DISPATCH_COST, LATENCIES, MEMORY, PLOTTED, RESTART, trial

SOAK_HOSTS = 500


def shown(figure: float) -> str:
    return (
        f"{figure:,.0f}" if figure >= 100 or figure == int(figure) else f"{figure:.1f}"
    )


def verdict(title: str, figures: list[float], growth: float) -> str:
    """The last size against the first."""
    doubling = dict.fromkeys([DISPATCH_COST, *LATENCIES], 2.0)
    if most := (doubling | {RESTART: growth, MEMORY: growth}).get(title):
        ratio = figures[-1] / figures[0]
        return f"{ratio:.2f} ({most:g}{'' if ratio <= most else ', **missed**'})"
    return ""


def print_table(hosts: list[int], rows: dict[str, list[float]]) -> None:
    print("| Hosts |", *(f"{count:,} |" for count in hosts), "Growth (at most) |")
    print("|---|" + "--:|" * len(hosts) + "---|")
    for title, figures in rows.items():
        growth = verdict(title, figures, hosts[-1] / hosts[0])
        print("|", " | ".join([title, *map(shown, figures), growth]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scale", description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument(
        "--soak", type=int, metavar="JOBS", help="run so many jobs instead"
    )
    parser.add_argument("--plot", type=Path, help="where to write an SVG of the costs")
    options = parser.parse_args()
    programs = options.programs.resolve()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if options.soak:
        with tempfile.TemporaryDirectory() as root:
            return soak(Farm(programs, Path(root), SOAK_HOSTS), options.soak)
    rows: dict[str, list[float]] = {}
    for hosts in options.hosts:
        with tempfile.TemporaryDirectory() as root:
            for title, figure in trial(Farm(programs, Path(root), hosts)):
                tell(f"{title}: {shown(figure)}")
                rows.setdefault(title, []).append(figure)
    print_table(options.hosts, rows)
    if options.plot and len(set(options.hosts)) > 1:
        options.plot.write_text(plot(options.hosts, {it: rows[it] for it in PLOTTED}))


if __name__ == "__main__":
    main()
