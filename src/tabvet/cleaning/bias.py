"""Whether dropping some rows would hit one group much harder than the others."""

import polars as pl

from tabvet.cleaning.detectors import Survey
from tabvet.cleaning.findings import Finding
from tabvet.cleaning.fixes import DropRows
from tabvet.cleaning.grid import BLANK
from tabvet.cleaning.tally import COUNT, spread

_FEW_GROUPS = 30
_FEWEST_ROWS = 3
_PAIRS = 2_000
_EXACT_UP_TO = 250_000  # rows dropped; of more, a sample shows the shares well enough


def uneven_loss(finding: Finding, survey: Survey) -> str | None:
    """The worst case in words: a group that loses thrice the others' share, and a tenth more."""
    grid, worst = survey.grid, (0.0, "")
    if finding.count < _FEWEST_ROWS:
        return None
    sampled, places = finding.count > _EXACT_UP_TO, grid.places["row"]
    dropped = (spread(places) if sampled else places).is_in(finding.rows.implode())
    tallies = survey.tallies.values()
    groupings = [t for t in tallies if t.name != finding.column and 2 <= t.distinct <= _FEW_GROUPS]
    # A wide table has many findings that only might drop rows, and many columns for each.
    most = None if isinstance(finding.fix, DropRows) else max(_PAIRS // len(tallies), 1)
    for tally in groupings[:most]:
        name = tally.name
        if finding.count * 10 < tally.counts.select(COUNT.min()).item():
            continue
        rows = pl.DataFrame(
            {"value": tally.spread if sampled else grid.column(name), "lost": dropped}
        )
        groups = rows.filter(~BLANK).group_by("value").agg(pl.len(), pl.col("lost").sum())
        for value, size, lost in groups.rows():
            rate, others = lost / size, (dropped.sum() - lost) / max(rows.height - size, 1)
            if lost >= _FEWEST_ROWS and rate >= max(3 * others, others + 0.1):
                shown = "one value" if tally.spec.sensitive else repr(value)
                group = f"{rate:.0%} of the rows with {shown} in {name!r}"
                worst = max(worst, (lost * rate, f"drops {group}, but {others:.0%} of the others"))
    return worst[1] or None
