"""Pictures of how well detectors do."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from biasbook.plots import style
from biasbook.plots.style import GREY, SEQUENTIAL, axes_or_new, plain
from biasbook.plots.tables import heat_map, share_map

# A detector looks the same in every figure. Markers tell the lines apart without colour.
_LOOKS = {
    "MLP": (style.PURPLE, "v"),
    "1×1-conv": (style.RED, "s"),
    "1×1-max": (style.ORANGE, "^"),
    "1×1×1-max": (style.GREEN, "D"),
    "SVM": (GREY, "P"),
    "ours, convolutions": (style.SKY, "o"),
    "ours, all layers": (style.BLUE, "o"),
}


def learning_curves(
    scores: pd.DataFrame,
    *,
    published: float | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw each detector's accuracy, with its interval, against the size of its training zoo.

    ``scores`` comes from ``score(counts, by=["detector", "size"])``. ``published`` adds a line
    at the paper's best accuracy.
    """
    ax = axes_or_new(ax, (7.6, 4.0))
    for name, curve in scores.groupby("detector", sort=False):
        colour, marker = _LOOKS.get(str(name), (style.INK, "x"))
        ax.plot(curve["size"], curve["accuracy"], color=colour, marker=marker, ms=4, label=name)
        ax.fill_between(curve["size"], curve["low"], curve["high"], color=colour, alpha=0.15, lw=0)
    if published is not None:
        ax.axhline(published, color=style.INK, ls="--", lw=1, label="the paper's best")
    ax.axhline(scores["chance"].iloc[0], color=GREY, ls=":", label="chance")
    ax.set(xscale="log", xlabel="models in the training zoo", ylabel="accuracy on the test zoo")
    ax.set(title=plain(title), ylim=(None, 1.02))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def confusion_matrix(counts: pd.DataFrame, *, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw rows of ``actual``, ``predicted`` and ``count`` as shares of each actual class."""
    table = counts.pivot_table("count", "actual", "predicted", aggfunc="sum", fill_value=0)
    table = table.rename(index=str, columns=str)
    table = table.reindex(columns=list(dict.fromkeys([*table.index, *table])), fill_value=0)
    shares = table.div(table.sum(axis=1), axis=0).rename_axis(columns="predicted")
    return share_map(shares, high=1, title=title, ax=axes_or_new(ax, (4.2, 3.4)))


def accuracy_bars(
    scores: pd.DataFrame, rows: str, series: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw accuracies with intervals: a row for each of ``rows``, a bar for each ``series``."""
    names = list(dict.fromkeys(scores[rows]))
    parts = list(scores.groupby(series, sort=False)) if series else [("", scores)]
    ax = axes_or_new(ax, (7.0, 1.3 + len(names) * (0.12 + 0.17 * len(parts))))
    height = 0.8 / len(parts)
    for turn, (label, part) in enumerate(parts):
        places = part[rows].map(names.index) - 0.4 + height * (turn + 0.5)
        reach = (part[["low", "high"]].sub(part["accuracy"], axis=0)).abs().to_numpy().T
        bars = ax.barh(
            places, part["accuracy"], height, xerr=reach, error_kw={"lw": 0.8}, label=plain(label)
        )
        ax.bar_label(bars, [f"{value:.0%}" for value in part["accuracy"]], padding=3, fontsize=8)
    ax.axvline(scores["chance"].iloc[0], color=style.INK, ls=":", lw=1, label="chance")
    ax.set_yticks(range(len(names)), [plain(name) for name in names])
    ax.set(xlabel="accuracy on the test zoo", ylabel=rows, xlim=(0, 1.08))
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return ax


def accuracy_map(accuracy: pd.DataFrame, *, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw a table of accuracies, from 0 to 1, as percentages."""
    ax = heat_map(
        accuracy,
        colours=SEQUENTIAL,
        scale=Normalize(0, 1),
        write=lambda share: f"{100 * share:.0f}",
        title=title,
        ax=ax,
    )
    ax.set_xticks(ax.get_xticks(), map(plain, accuracy.columns), rotation=0, ha="center")
    return ax


def kinship_map(correlations: ArrayLike, levels: ArrayLike) -> Axes:
    """Draw the correlations between networks' weights; the networks are sorted by level."""
    ax = axes_or_new(None, (5.0, 4.0))
    image = ax.imshow(np.asarray(correlations), style.DIVERGING, vmin=-1, vmax=1)
    ax.figure.colorbar(image, label="correlation")
    names, firsts, counts = np.unique(np.asarray(levels), return_index=True, return_counts=True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(firsts + (counts - 1) / 2, map(plain, names))
        axis.set_label_text("networks, by level")
    return ax


def distance_strips(distances: pd.DataFrame, limit: float) -> Axes:
    """Draw each network's ``distance`` from a detector's zoo, in a row for each ``change``."""
    rows, names = pd.factorize(distances["change"])
    ax = axes_or_new(None, (7.0, 1.0 + 0.33 * len(names)))
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(rows))
    ax.scatter(distances["distance"], rows + jitter, 14, alpha=0.7, linewidths=0)
    ax.axvline(limit, color=style.RED, ls="--", label="the limit")
    ax.set_yticks(range(len(names)), map(plain, names))
    ax.set(xlabel="distance from the training zoo", ylabel="change", xlim=(0, None))
    ax.invert_yaxis()
    ax.legend()
    return ax
