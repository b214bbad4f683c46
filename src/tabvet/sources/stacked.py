"""Several files read as one table."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import structs

from tabvet.expr.to_polars import dtype_of
from tabvet.sources.table import FILE, ROW, Batch, Flaw, Table, with_location


class Stacked(Table):
    """Rows count on from file to file. A file whose columns differ from the first's is a flaw."""

    def __init__(self, parts: Sequence[Table], label: str) -> None:
        self.parts, self.label, self.kind = parts, label, parts[0].kind
        self.schema = {name: type for part in parts for name, type in part.schema.items()}
        self.repeatable = all(part.repeatable for part in parts)
        self.paths = tuple(path for part in parts for path in part.paths)
        self.notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        records = 0
        for part in self.parts:
            before, flaws = records, self._differences(part)
            absent = [
                pl.lit(None, dtype_of(self.schema[name])).alias(name)
                for name in columns
                if name not in part.schema
            ]
            for batch in part.batches([name for name in columns if name in part.schema]):
                rows = batch.rows.with_columns(
                    pl.col(ROW) + before, pl.lit(part.label).alias(FILE), *absent
                )
                flaws += [
                    structs.replace(flaw, file=part.label, row=flaw.row and flaw.row + before)
                    for flaw in batch.flaws
                ]
                yield Batch(with_location(rows, columns), flaws)
                records, flaws = records + batch.records, []

    def _differences(self, part: Table) -> list[Flaw]:
        first = self.parts[0]
        changes = [f"lacks {name!r}" for name in first.schema if name not in part.schema]
        changes += [f"adds {name!r}" for name in part.schema if name not in first.schema]
        reason = f"its columns differ from those of {first.label}: {', '.join(changes[:10])}"
        return [Flaw(reason=reason, file=part.label)] if changes else []


def stack(parts: Sequence[Table], label: str) -> Table:
    return parts[0] if len(parts) == 1 and parts[0].label == label else Stacked(parts, label)
