"""The measures, their targets, and the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from statistics import median

CONTENDERS = ["Muster", "Slurm", "HyperQueue"]


@dataclass(frozen=True)
class Terms:
    title: str
    is_more_better: bool
    # How many times better than each Muster is to be.
    slurm: float | None = None
    hyperqueue: float | None = None
    # Or else what it is to stay under.
    most: float | None = None


class Measure(Enum):
    ONE_CLIENT = Terms("Submissions a second by command, 1 client", True, slurm=2)
    EIGHT_CLIENTS = Terms("The same, 8 clients", True, slurm=2)
    ARRAY = Terms("No-op jobs a second, as an array", True, slurm=10, hyperqueue=1)
    SINGLE = Terms("The same, as single jobs", True, slurm=10, hyperqueue=1)
    ROUND_TRIP = Terms("Round trip by command, ms", False, slurm=4)
    API_ROUND_TRIP = Terms("Round trip through the API, ms", False, hyperqueue=1)
    LIST_ONE = Terms("Listing one job of many, ms", False, slurm=2)
    LIST_ALL = Terms("Listing them all, ms", False, slurm=2)
    API_ONE_CLIENT = Terms("API submissions a second, 1 client", True, hyperqueue=3)
    API_EIGHT_CLIENTS = Terms("The same, 8 clients", True, hyperqueue=3)
    API_CROWD = Terms("The same, 64 clients", True)
    MEMORY = Terms("Master's bytes for each pending job", False, most=1024)


Figures = Iterator[tuple[Measure, float]]


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.1f}"


def spread(figures: list[float]) -> str:
    if len(figures) < 2:
        return shown(figures[0]) if figures else "-"
    return f"{shown(median(figures))} ({shown(min(figures))} to {shown(max(figures))})"


def verdicts(terms: Terms, figures: dict[str, list[float]]) -> Iterator[str]:
    own = median(figures["Muster"])
    for peer, target in [("Slurm", terms.slurm), ("HyperQueue", terms.hyperqueue)]:
        if target and figures.get(peer):
            ratio = (own / median(figures[peer])) ** (1 if terms.is_more_better else -1)
            missed = "" if ratio >= target else ", **missed**"
            yield f"{ratio:.2f} x {peer} ({target:g}{missed})"
    if terms.most:
        yield f"under {terms.most:,}" + ("" if own < terms.most else ": **missed**")


def print_table(results: dict[Measure, dict[str, list[float]]]) -> None:
    print("| Measure |", *(f"{it} |" for it in CONTENDERS), "Times better (target) |")
    print("|---|--:|--:|--:|---|")
    for measure, figures in results.items():
        cells = [spread(figures.get(contender, [])) for contender in CONTENDERS]
        verdict = (
            "; ".join(verdicts(measure.value, figures)) if "Muster" in figures else ""
        )
        print("|", " | ".join([measure.value.title, *cells, verdict]), "|")
