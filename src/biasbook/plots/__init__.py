"""From results to figures, in one style."""

from biasbook.plots.annotator import before_and_after, confusion_map, share_bars
from biasbook.plots.association import cell_ruler, mosaic, mosaics, strength_dots
from biasbook.plots.audit import audit_association, audit_cells, audit_places, audit_shares
from biasbook.plots.comparison import paired_bars, similarity_tree, split_dots
from biasbook.plots.diversity import curves, evenness_triangles, hill_curves, share_strips
from biasbook.plots.rankings import (
    agreement_map,
    agreement_ranges,
    bar_table,
    composition,
    dataset_scatter,
)
from biasbook.plots.style import figure
from biasbook.plots.tables import (
    count_map,
    group_bars,
    heat_map,
    local_map,
    local_panels,
    share_map,
)
from biasbook.plots.taxonomy import taxonomy
from biasbook.plots.uncertainty import coverage_strips, histograms, interval_ladders, tested_map

__all__ = [
    "agreement_map",
    "agreement_ranges",
    "audit_association",
    "audit_cells",
    "audit_places",
    "audit_shares",
    "bar_table",
    "before_and_after",
    "cell_ruler",
    "composition",
    "confusion_map",
    "count_map",
    "coverage_strips",
    "curves",
    "dataset_scatter",
    "evenness_triangles",
    "figure",
    "group_bars",
    "heat_map",
    "hill_curves",
    "histograms",
    "interval_ladders",
    "local_map",
    "local_panels",
    "mosaic",
    "mosaics",
    "paired_bars",
    "share_bars",
    "share_map",
    "share_strips",
    "similarity_tree",
    "split_dots",
    "strength_dots",
    "taxonomy",
    "tested_map",
]
