"""Running the detectors over a table, and locating the cells of what they suspect."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module

import polars as pl

from tabvet.cleaning.bias import uneven_loss
from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.findings import WITHHELD, Finding, Scan, with_proposals
from tabvet.cleaning.fixes import RISKS, DropRows, Edit, graver, key_of
from tabvet.cleaning.grid import read_grid
from tabvet.cleaning.options import DETECTORS, ScanOptions
from tabvet.cleaning.subject import Held, Subject
from tabvet.cleaning.tally import Tally
from tabvet.cleaning.texts import among
from tabvet.contract.model import ColumnSpec
from tabvet.model import progress
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.values import counted

_NO_ROWS = pl.Series(dtype=pl.get_index_type())


def scan_table(
    subject: Subject, held: Held, options: ScanOptions, original: Held | None = None
) -> Scan:
    """The ids are bound to the `original`, of which `held` is a version, or else to `held`."""
    held.start_hashing()
    table, specs = held.table, subject.specs(held.table.schema)
    with read_grid(table) as grid:
        for name in (*options.ids, *options.valid_ranges):
            if name not in grid.types:
                hint = did_you_mean(name, grid.types)
                raise UsageError(f"there is no column {name!r}.{hint}", where=subject.label)
        can_rename = table.dialect is not None or table.kind == "parquet"
        survey = Survey(grid, options, subject.target(table), can_rename)
        yielding = []
        for detector, suspicion in _suspicions(survey, specs, subject.label):
            if (cells := _cells(suspicion, survey)) is None:  # found while its column is at hand
                continue
            if suspicion.yields:
                yielding.append((detector, suspicion, cells))
            else:
                _record(detector, suspicion, cells, survey)
        for detector, suspicion, cells in yielding:
            _record(detector, suspicion, cells, survey)
    notes = list(table.notes)
    if grid.malformed.total and "malformed" not in options.detectors:
        notes.append(grid.malformed.describe())
    origin = (original or held).digest
    findings = (replace(finding, origin=origin) for finding in survey.findings)
    return Scan(
        source=subject.label,
        digest=held.digest,
        rows=grid.height,
        findings=tuple(sorted(findings, key=lambda each: RISKS.index(each.risk))),
        notes=tuple(notes),
    )


def _suspicions(
    survey: Survey, specs: dict[str, ColumnSpec], label: str
) -> Iterator[tuple[str, Suspicion]]:
    """Each is recorded before the next is sought, so that detectors see what others have taken."""
    grid, options = survey.grid, survey.options
    in_column = list(_detectors("in_column", options))
    for done, name in enumerate(grid.each_name()):
        progress.report(f"scanning {label}", done, len(grid.types))
        tally = survey.tallies[name] = Tally(name, grid.column(name), grid.types[name], specs[name])
        for detector, detect in in_column:
            yield from ((detector, each) for each in detect(tally, options))
        tally.forget_values()
    for detector, detect in _detectors("in_table", options):
        yield from ((detector, each) for each in detect(survey))


def _detectors(
    stage: str, options: ScanOptions
) -> Iterator[tuple[str, Callable[..., Iterator[Suspicion]]]]:
    for name in DETECTORS:
        if name in options.detectors:
            module = import_module(f"tabvet.cleaning.detectors.{name}")
            if detect := getattr(module, stage, None):
                yield name, detect


def _record(detector: str, suspicion: Suspicion, cells: pl.DataFrame, survey: Survey) -> None:
    fix, tally = suspicion.fix, survey.tallies.get(suspicion.column or "")
    cells, evidence = with_proposals(cells, fix), suspicion.evidence
    if suspicion.yields and tally:
        suspected, cells = cells.height, survey.unmended(tally.name, cells)
        if cells.is_empty():
            return
        if others := suspected - cells.height:
            evidence += f"; other findings have a fix for {others:,} of them"
    # A trim takes no value from later detectors, since spaces may be the least of its troubles.
    if tally and suspicion.values is not None and isinstance(fix, Edit) and fix.op != "trim":
        tally.mend(cells)
    finding = Finding(
        detector=detector,
        kind=suspicion.kind,
        column=suspicion.column,
        risk=graver(suspicion.risk, fix.least_risk()) if fix else suspicion.risk,
        evidence=evidence,
        fix=fix,
        cells=cells[["row", "line", "value", "proposed"]],
        alternatives=suspicion.alternatives,
    )
    if any(isinstance(each, DropRows) for each in (fix, *suspicion.alternatives)):
        finding = replace(finding, bias=uneven_loss(finding, survey))
    if tally and tally.spec.sensitive:
        evidence = f"{counted(finding.count, 'cell')} ({finding.kind}); {WITHHELD}"
        finding = replace(finding, sensitive=True, evidence=evidence)
    survey.add(finding)


def _cells(suspicion: Suspicion, survey: Survey) -> pl.DataFrame | None:
    """None where the suspicion turns out to be about no cell."""
    named = suspicion.rows if suspicion.values is None else suspicion.values
    if named is not None and named.is_empty():
        return None
    grid, column = survey.grid, suspicion.column
    if suspicion.values is not None:
        assert column is not None
        at = grid.column(column).each(among(suspicion.values)).arg_true()
    else:
        at = grid.positions(_NO_ROWS if suspicion.rows is None else suspicion.rows.unique().sort())
    if column is None:
        return grid.places[at].with_columns(value=pl.lit(None, pl.String))
    return grid.cells(column, key_of(suspicion.fix), at)
