"""Pictures of how models treat groups, and of what predicts it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from biasbook.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    SEQUENTIAL,
    axes_or_new,
    figure,
    plain,
)
from biasbook.plots.tables import heat_map

# No colour should suggest a skin colour, and markers tell the series apart without it.
_LOOKS = [(BLUE, "o"), (GREEN, "s"), (PURPLE, "^"), (GREY, "D"), (INK, "v")]


def estimate_panels(
    panels: Mapping[str, pd.DataFrame], rows: str, series: str, *, xlabel: str = ""
) -> Figure:
    """Draw each table's column ``value``, with any ``low`` and ``high``, as dots: one a series.

    With ``xlabel`` the panels share a scale and their names are titles. Without it each has its
    own scale, which its name labels.
    """
    names = list(dict.fromkeys(name for table in panels.values() for name in table[rows]))
    size = (min(9, 3.4 + 2.8 * len(panels)), 1.5 + 0.45 * len(names))
    fig, axes = figure(1, len(panels), size=size, sharex=bool(xlabel), sharey=True)
    for ax, (title, table) in zip(np.ravel(axes), panels.items(), strict=True):
        for stripe in range(0, len(names), 2):
            ax.axhspan(stripe - 0.5, stripe + 0.5, color="#F3F3F3", lw=0)
        for turn, (label, part) in enumerate(table.groupby(series, sort=False)):
            colour, marker = _LOOKS[turn % len(_LOOKS)]
            places = (
                part[rows].map(names.index) + 0.7 * (turn + 0.5) / table[series].nunique() - 0.35
            )
            ax.plot(part["value"], places, marker, color=colour, ms=5, label=plain(label))
            if "low" in part:
                ax.hlines(places, part["low"], part["high"], color=colour, lw=1.2)
        ax.set_yticks(range(len(names)), [plain(name) for name in names])
        ax.set(xlabel=xlabel or title, title=xlabel and title, ylim=(len(names) - 0.5, -0.5))
        ax.set_ylabel(rows)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        ax.label_outer()
    fig.legend(*ax.get_legend_handles_labels(), title=series, loc="outside upper center", ncols=5)
    return fig


def reading_panels(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw the column ``read`` against ``true`` for each ``group``: its mean and middle 80%."""
    fig, axes = figure(1, len(panels), size=(1 + 3.6 * len(panels), 3.7), sharey=True)
    for ax, (title, table) in zip(np.ravel(axes), panels.items(), strict=True):
        ax.axline((0.5, 0.5), slope=1, color=GREY, ls=":")
        for turn, (label, part) in enumerate(table.groupby("group", sort=False)):
            colour, marker = _LOOKS[turn % len(_LOOKS)]
            read = part["read"].groupby(part["true"].round(2))
            places = read.mean().index + 0.012 * (turn - 1)
            ax.plot(places, read.mean(), marker, color=colour, ms=4, label=plain(label))
            ax.vlines(places, read.quantile(0.1), read.quantile(0.9), color=colour, lw=1)
        ax.set(xlabel=f"true {title}", ylabel="read from the weights", xlim=(0, 1))
        ax.label_outer()
    fig.legend(*ax.get_legend_handles_labels(), title="group", loc="outside upper center", ncols=5)
    return fig


def rate_lines(scores: pd.DataFrame, x: str, series: str, *, xlabel: str, ylabel: str) -> Axes:
    """Draw the column ``accuracy``, with its interval and chance level, against a share."""
    ax = axes_or_new(None, (7.2, 3.6))
    for (label, part), (colour, marker) in zip(
        scores.groupby(series, sort=False), _LOOKS, strict=False
    ):
        part = part.sort_values(x)
        ax.plot(part[x], part["accuracy"], marker=marker, color=colour, ms=4, label=plain(label))
        ax.fill_between(part[x], part["low"], part["high"], color=colour, alpha=0.15, lw=0)
    ax.axhline(scores["chance"].iloc[0], color=GREY, ls=":", label="one in three")
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def grid_maps(values: pd.DataFrame, digits: int = 2) -> Figure:
    """Draw each column of a table indexed by two settings as a heat map on its own scale."""
    fig, axes = figure(1, values.shape[1], size=(3.1 * values.shape[1], 2.9), sharey=True)
    for ax, name in zip(np.ravel(axes), values, strict=True):
        cells = pd.DataFrame(values[name].unstack())
        scale = Normalize(0, np.nanmax(cells.to_numpy()))
        write = f"{{:.{digits}f}}".format
        heat_map(cells, colours=SEQUENTIAL, scale=scale, write=write, title=str(name), ax=ax)
        ax.set_xticks(ax.get_xticks(), map(str, cells.columns), rotation=0, ha="center")
        ax.label_outer()
    return fig


def scatter_panels(
    table: pd.DataFrame, xs: list[str], y: str, series: str, *, marked: pd.DataFrame | None = None
) -> Figure:
    """Draw one column against each of several others. ``marked`` adds rows as stars."""
    fig, axes = figure(1, len(xs), size=(1 + 2.7 * len(xs), 3.3), sharey=True)
    for ax, x in zip(np.ravel(axes), xs, strict=True):
        for (label, part), (colour, marker) in zip(table.groupby(series), _LOOKS, strict=False):
            ax.scatter(
                part[x], part[y], 14, colour, marker=marker, alpha=0.7, lw=0, label=plain(label)
            )
        if marked is not None:
            ax.scatter(marked[x], marked[y], 90, INK, marker="*", label="yours")
        ax.set(xlabel=x, ylabel=y)
        ax.label_outer()
    fig.legend(*ax.get_legend_handles_labels(), title=series, loc="outside right center")
    return fig
