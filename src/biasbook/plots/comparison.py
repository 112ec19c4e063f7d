"""Pictures of one mix of groups beside another."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from biasbook import datasets
from biasbook.plots.style import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    SEQUENTIAL,
    SOURCE_COLOURS,
    axes_or_new,
    figure,
    plain,
)
from biasbook.plots.tables import heat_map


def paired_bars(shares: pd.DataFrame, *, x: str, ax: Axes | None = None) -> Axes:
    """Draw a cluster of bars for each row, with one bar for each column's share."""
    rows, columns = shares.shape
    ax = axes_or_new(ax, (7.0, 1.0 + 0.19 * rows * (columns + 0.3)))
    height = 0.8 / columns
    for place, ((name, column), colour) in enumerate(zip(shares.items(), cycle(PALETTE))):
        middles = np.arange(rows) - 0.4 + height * (place + 0.5)
        bars = ax.barh(middles, column, height, color=colour, label=plain(name))
        texts = ["" if np.isnan(share) else f"{share:.1%}" for share in column]
        ax.bar_label(bars, texts, padding=3, fontsize=8)
    ax.set_yticks(range(rows), [plain(name) for name in shares.index])
    ax.set(xlabel=x, ylabel=plain(shares.index.name or ""), ylim=(rows - 0.4, -0.6))
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.margins(x=0.12)
    ax.legend(title=shares.columns.name, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def similarity_tree(similarities: pd.DataFrame) -> Figure:
    """Draw the similarities of some of the twenty datasets, ordered by average linkage."""
    from scipy.cluster import hierarchy

    distances = 1 - similarities.to_numpy()[np.triu_indices(len(similarities), 1)]
    tree = hierarchy.linkage(distances, "average", optimal_ordering=True)
    branches = hierarchy.dendrogram(tree, no_plot=True)
    names = list(similarities.index[hierarchy.leaves_list(tree)])
    entries = [datasets.manifest(name) for name in names]
    titles = [entry.title for entry in entries]

    size = (8.4, 2.0 + 0.24 * len(names))
    fig, (cells, side) = figure(1, 2, size=size, width_ratios=[4, 1])
    ordered = pd.DataFrame(similarities.loc[names, names].to_numpy(), titles, titles)
    percent = "{:.0f}".format
    heat_map(
        100 * ordered,
        colours=SEQUENTIAL,
        scale=Normalize(0, 100),
        write=percent,
        font_size=7,
        ax=cells,
    )
    cells.set_title("Similarity, in per cent")
    cells.set_yticks(range(len(names)), [f"{entry.title} · {entry.source}" for entry in entries])
    colours = [SOURCE_COLOURS[entry.source] for entry in entries]
    side.scatter(np.ones(len(names)), range(len(names)), 24, colours, zorder=3, clip_on=False)
    for places, heights in zip(branches["icoord"], branches["dcoord"], strict=True):
        side.plot(1 - np.array(heights), (np.array(places) - 5) / 10, color=INK, linewidth=1)
    side.set(ylim=cells.get_ylim(), yticks=[], xlabel="mean similarity\nwhen joined")
    side.invert_xaxis()
    side.spines["left"].set_visible(False)
    return fig


def split_dots(splits: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each ``similarity`` as a dot, over the range of random splits, ``random`` to 1."""
    splits = splits.sort_values("similarity")
    ax = axes_or_new(ax, (7.0, 1.0 + 0.2 * len(splits)))
    rows = range(len(splits))
    ax.hlines(rows, splits["random"], 1, GREY, linewidth=6, alpha=0.5, label="95% of random splits")
    ax.scatter(splits["similarity"], rows, 22, BLUE, zorder=3, label="the actual split")
    ax.set_yticks(rows, [plain(name) for name in splits.index])
    ax.set(xlabel="similarity of train and val")
    ax.grid(axis="y")
    ax.set_axisbelow(True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax
