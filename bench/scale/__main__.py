"""Measures real masters with simulated hosts, at several sizes."""

import argparse
import resource
import tempfile
from pathlib import Path

from local_cluster import tell

from scale.farm import Farm
from scale.soak import soak
from scale.trial import trial

SOAK_HOSTS = 500


def shown(figure: float) -> str:
    return (
        f"{figure:,.0f}" if figure >= 100 or figure == int(figure) else f"{figure:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scale", description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument(
        "--soak", type=int, metavar="JOBS", help="run so many jobs instead"
    )
    options = parser.parse_args()
    programs = options.programs.resolve()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if options.soak:
        with tempfile.TemporaryDirectory() as root:
            return soak(Farm(programs, Path(root), SOAK_HOSTS), options.soak)
    rows: dict[str, list[str]] = {}
    for hosts in options.hosts:
        with tempfile.TemporaryDirectory() as root:
            for title, figure in trial(Farm(programs, Path(root), hosts)):
                tell(f"{title}: {shown(figure)}")
                rows.setdefault(title, []).append(shown(figure))
    print("| Hosts |", *(f"{hosts:,} |" for hosts in options.hosts))
    print("|---|" + "--:|" * len(options.hosts))
    for title, figures in rows.items():
        print("|", " | ".join([title, *figures]), "|")


if __name__ == "__main__":
    main()
