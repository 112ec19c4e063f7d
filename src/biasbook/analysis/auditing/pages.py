"""An audit as Markdown, for its chapter and its report. Names from the data stay text."""

from collections.abc import Iterable, Sequence

from biasbook.analysis.auditing import wording
from biasbook.analysis.auditing.axes import METRICS
from biasbook.analysis.auditing.result import Audit
from biasbook.lesson import escape
from biasbook.metrics import CATALOGUE


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _estimate(audit: Audit, axis: str, metric: str) -> str:
    row = audit.rows(axis).get(metric)
    if row is None:
        return ""
    interval = wording.interval(row.low, row.high).replace(" ", "\xa0")
    return wording.figure(row.value, metric) + (f" ({interval})" if interval else "")


def overview(audit: Audit) -> str:
    """Say what was audited, how it was read and what was left out."""
    notes = "\n".join(f"- {escape(note)}" for note in audit.notes)
    return f"This audit covers {wording.size(audit)} in **{escape(audit.name)}**.\n\n{notes}"


def headline(audit: Audit) -> str:
    """Make a table of ENS, SEI and V, with a row for each axis."""
    rows = []
    for axis in audit.axes:
        names = ["effective_number", "shannon_evenness", "cramers_v"]
        found = audit.rows(axis)
        strength = found["cramers_v"].note.partition(";")[0] if "chance_level" in found else ""
        rows.append([escape(axis), *(_estimate(audit, axis, name) for name in names), strength])
    width = 5 if any(row[3] for row in rows) else 3
    return _table(["Axis", "ENS", "SEI", "V", "Strength of V"][:width], (r[:width] for r in rows))


def findings(audit: Audit, *parts: wording.Part, otherwise: str) -> str:
    """Gather some kinds of finding into a paragraph for each axis."""
    said = {a: [sentence for part in parts for sentence in part(audit, a)] for a in audit.axes}
    paragraphs = [f"**{escape(a)}**. {escape(' '.join(s))}" for a, s in said.items() if s]
    return "\n\n".join(paragraphs) or otherwise


def cells(audit: Audit) -> str:
    """List the cells that stand out on each axis."""
    said = {axis: list(wording.cells(audit, axis)) for axis in audit.axes}
    lists = [
        f"**{escape(axis)}**\n\n" + "\n".join(f"- {escape(sentence)}" for sentence in sentences)
        for axis, sentences in said.items()
        if sentences
    ]
    return "\n\n".join(lists) or "There is no table of groups by labels, so there are no cells."


def every_metric(audit: Audit) -> str:
    """Make a table of all the metrics, then say why any value or interval is missing."""
    names = [name for name in METRICS if name in set(audit.metrics["metric"])]
    rows = [
        [
            escape(CATALOGUE[name].title if name in CATALOGUE else wording.TITLES[name]),
            *(_estimate(audit, axis, name) for axis in audit.axes),
        ]
        for name in names
    ]
    reasons: dict[str, dict[str, None]] = {}
    for _, name, *_, note in audit.metrics.to_numpy():
        for reason in note.split("; ") if name in CATALOGUE else []:
            if ":" in reason or "interval" in reason:
                reasons.setdefault(reason, {})[CATALOGUE[name].symbol] = None
    notes = [f"- {escape(', '.join(symbols))} – {escape(why)}." for why, symbols in reasons.items()]
    return _table(["Metric", *map(escape, audit.axes)], rows) + "\n\n" + "\n".join(notes)
