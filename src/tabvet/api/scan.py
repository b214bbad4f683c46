"""`tabvet.scan`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tabvet.cleaning import DETECTORS, Scan, ScanOptions, Session
from tabvet.cleaning.advisor import Model
from tabvet.cleaning.findings import DEFAULT_CELLS
from tabvet.cleaning.options import Bounds
from tabvet.cleaning.scanning import scan_table
from tabvet.contract.loading import DEFAULT_NAME, ContractLike


def scan(
    data: object = None,
    contract: ContractLike | None = DEFAULT_NAME,
    *,
    table: str | None = None,
    current: bool = False,
    detectors: Sequence[str] = DETECTORS,
    missing_tokens: Sequence[str] = (),
    placeholders: Sequence[str] = (),
    ids: Sequence[str] = (),
    valid_ranges: Mapping[str, Bounds] | None = None,
    max_cells: int | None = DEFAULT_CELLS,
    csv: dict[str, object] | None = None,
    llm: Model | None = None,
) -> Scan:
    """Find dirty cells, and propose a fix for each kind. Nothing is changed or stored.

    Args:
        data: A path, glob, URL or frame. By default, the current version of the contract's table.
        contract: As for `check`, but the default need not exist, and None ignores it.
        table: Which of the contract's tables the data is.
        current: Whether to scan the current version of the data, which `fix` has made.
        detectors: Which to run. By default, all.
        missing_tokens: Further texts that mean missing.
        placeholders: Further values that stand in for a missing one, wherever they occur.
        ids: Columns that must not repeat. By default, one is picked by its name.
        valid_ranges: Bounds by column, such as `{"age": "0..120"}` or `{"age": (0, 120)}`.
        max_cells: How many cells each finding lists in `to_dict`; None for all.
        csv: Overrides for the contract's `csv` options.
        llm: A language model that may choose among each finding's fixes.
    """
    options = ScanOptions(
        detectors=detectors,
        missing_tokens=missing_tokens,
        placeholders=placeholders,
        ids=ids,
        valid_ranges=valid_ranges or {},
    )
    session = Session(data, contract, table=table, csv=csv, options=options)
    subject = session.subject
    as_given = data is not None and not current
    found = scan_table(subject, subject.original(), options) if as_given else session.scan()
    if not subject.is_frame and (number := session.version().number):
        note = f"this is the original; --current scans version {number}, which `fix` goes on from"
        found = replace(
            found, notes=(*found.notes, note if as_given else f"this is version {number}")
        )
    return replace(llm.advise(found) if llm else found, max_cells=max_cells)
