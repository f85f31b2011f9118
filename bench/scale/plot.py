"""Draws how costs grow with the number of hosts, on logarithmic axes."""

from html import escape
from math import log

LEFT, RIGHT, TOP, BOTTOM = 50, 430, 20, 280
FACTORS = [0.5, 1, 2, 5, 10]
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#777"]


def position(value: float, scale: list[float], first: int, last: int) -> int:
    share = log(value / scale[0]) / log(scale[-1] / scale[0])
    return round(first + share * (last - first))


def label(x: int, y: int, text: str, anchor: str, colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'


def plot(hosts: list[float], costs: dict[str, list[float]]) -> str:
    """An SVG in which each cost is a multiple of that at the first size."""
    xs = [position(count, hosts, LEFT, RIGHT) for count in hosts]
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for factor in FACTORS:
        y = position(factor, FACTORS, BOTTOM, TOP)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 8, y + 4, f"{factor:g} x", "end"))
    for x, count in zip(xs, hosts, strict=True):
        parts.append(label(x, BOTTOM + 22, f"{count:,.0f} hosts", "middle"))
    lines = costs | {"In proportion to the size": hosts}
    for row, (title, figures) in enumerate(lines.items()):
        ys = [position(it / figures[0], FACTORS, BOTTOM, TOP) for it in figures]
        points = " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))
        dashes = ' stroke-dasharray="4"' if title not in costs else ""
        style = f'fill="none" stroke="{COLOURS[row]}" stroke-width="2"{dashes}'
        parts.append(f'<polyline points="{points}" {style}/>')
        name = title.rsplit(", ", 1)[0].replace("`", "")
        parts.append(label(RIGHT + 25, TOP + 20 * row + 4, name, "start", COLOURS[row]))
    size = 'width="720" height="315" font-family="sans-serif" font-size="13"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"]
    )
