"""Draws each row's ratio against its fastest peer."""

import statistics
from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from race import Result

WIN, LOSS, GREY = "#2b6cb0", "#d9480f", "#666666"
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "arr"}


def draw(tables: Mapping[str, list[Result]], path: Path) -> None:
    """The scale is logarithmic and bars start at 1, so a loss is as long as the same win."""
    heights = [len(results) for results in tables.values()]
    ratios = [result.ratio for results in tables.values() for result in results]
    with matplotlib.rc_context(STYLE):
        size = 6.4, 0.6 + 0.35 * len(heights) + 0.2 * sum(heights)
        figure = Figure(size, layout="constrained", facecolor="white")
        panels = figure.subplots(len(tables), sharex=True, squeeze=False, height_ratios=heights)
        for axes, (title, results) in zip(panels.flat, tables.items(), strict=True):
            draw_panel(axes, title, results)
        axes.set_xlim(min(0.6, *ratios) / 1.3, max(2, *ratios) * 1.3)
        axes.xaxis.set_major_locator(LogLocator(2))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
        axes.set_xlabel("The fastest peer's time over Arr's: above 1, Arr is faster")
        figure.savefig(path, dpi=150, metadata={"Date": None} if path.suffix == ".svg" else None)


def draw_panel(axes: Axes, title: str, results: list[Result]) -> None:
    ratios = [result.ratio for result in results]
    places = range(len(results))
    colours = [WIN if ratio >= 1 else LOSS for ratio in ratios]
    axes.set_xscale("log")
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], 0.7, left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(places, [result.name for result in results])
    axes.set_ylim(len(results) - 0.4, -0.6)
    for place, result in enumerate(results):
        margin = axes.get_yaxis_transform()
        axes.text(1.01, place, result.fastest_peer, color=GREY, va="center", transform=margin)
    mean = statistics.geometric_mean(ratios)
    axes.set_title(f"{title}: geometric mean {mean:.2f}", loc="left", size=10, weight="bold")
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)
