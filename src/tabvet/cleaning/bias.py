"""Whether dropping some rows would hit one group much harder than the others."""

from itertools import islice

from tabvet.cleaning.detectors import Survey
from tabvet.cleaning.findings import Finding
from tabvet.cleaning.fixes import DropRows

_FEW_GROUPS = 30
_FEWEST_ROWS = 3
_PAIRS = 2_000
_EXACT_UP_TO = 250_000  # rows dropped; of more, a sample shows the shares well enough


def uneven_loss(finding: Finding, survey: Survey) -> str | None:
    """The worst case in words: a group that loses thrice the others' share, and a tenth more."""
    grid, worst = survey.grid, (0.0, "")
    if finding.count < _FEWEST_ROWS:
        return None
    step = finding.count // _EXACT_UP_TO + 1
    at, tallies = grid.positions(finding.rows[::step]), survey.tallies.values()
    groupings = (t for t in tallies if t.name != finding.column and 2 <= t.distinct <= _FEW_GROUPS)
    # A wide table has many findings that only might drop rows, and many columns for each.
    most = None if isinstance(finding.fix, DropRows) else max(_PAIRS // len(tallies), 1)
    for tally in islice(groupings, most):
        name, sizes = tally.name, dict(tally.counts.rows())
        if finding.count * 10 < min(sizes.values()):
            continue
        losses = dict(grid.texts(name, at).value_counts().rows())
        for value, size in sizes.items():
            lost = min(losses.get(value, 0) * step, size)
            rate, others = lost / size, max(finding.count - lost, 0) / max(grid.height - size, 1)
            if lost >= _FEWEST_ROWS and rate >= max(3 * others, others + 0.1):
                shown = "one value" if tally.spec.sensitive else repr(value)
                group = f"{rate:.0%} of the rows with {shown} in {name!r}"
                worst = max(worst, (lost * rate, f"drops {group}, but {others:.0%} of the others"))
    return worst[1] or None
