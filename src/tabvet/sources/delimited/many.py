"""Many delimited files as one table. Small ones are parsed together: each parse has its cost."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

import polars as pl

from tabvet.sources.delimited.blocks import Block, made_up_header
from tabvet.sources.delimited.doubts import doubts
from tabvet.sources.delimited.regular import read_regular
from tabvet.sources.delimited.table import DelimitedTable
from tabvet.sources.stacked import Stacked
from tabvet.sources.table import FILE, LINE, ROW, Batch, with_location

_SMALL_BYTES = 1 << 16
_FILES_AT_ONCE = 128


class ManyFiles(Stacked):
    parts: Sequence[DelimitedTable]

    def _each_batch(self, columns: Sequence[str]) -> Iterator[Batch]:
        records = 0
        for likeness, alike in groupby(self.parts, self._likeness):
            files = list(alike)
            for at in range(0, len(files), _FILES_AT_ONCE):
                run = files[at : at + _FILES_AT_ONCE]
                joined = _joined(run, columns, records) if likeness else None
                if joined:
                    self._note_starts(run, joined.rows[FILE], records)
                for batch in [joined] if joined else self._batches_of(run, columns, records):
                    yield batch
                    records += batch.records

    def _note_starts(self, run: list[DelimitedTable], files: pl.Series, before: int) -> None:
        sizes = dict(files.value_counts().iter_rows())
        starts = accumulate((sizes.get(part.label, 0) for part in run), initial=before)
        self._starts.update(zip(run, starts, strict=False))

    def _likeness(self, part: DelimitedTable) -> object:
        """Equal for files that can be parsed together; None for one that cannot be with any."""
        is_small = part.text_size is not None and part.text_size < _SMALL_BYTES
        is_plain = part.schema == self.schema == self.parts[0].schema and not part.top.flaws
        return (part.top.layout, part.top.names) if is_small and is_plain else None


def _joined(run: list[DelimitedTable], columns: Sequence[str], before: int) -> Batch | None:
    """None if there is anything to say of any of the files, which are then read one by one."""
    blocks = [part.only_block() for part in run]
    bodies = [block.data[block.start :] for block in blocks]
    # No quote may stay open, and no CR pair up with an LF, from one file into the next.
    if any(block.tail.strip() for block in blocks) or any(
        body.count(b'"') % 2 or body.endswith(b"\r") for body in bodies
    ):
        return None
    layout = run[0].top.layout
    header = made_up_header(layout)
    parsed = read_regular(Block(b"".join([header, *bodies]), len(header), True), layout)
    if parsed is None or any(doubts(parsed, layout)):
        return None

    rows = run[0].located(parsed, columns, before + 1, 0)
    firsts = pl.Series([0, *accumulate(body.count(b"\n") for body in bodies[:-1])])
    owner = firsts.search_sorted(rows[LINE].cast(pl.Int64), side="right") - 1
    shift = pl.Series([part.top.data_line for part in run]) - firsts
    rows = rows.with_columns(
        (rows[LINE] + shift[owner]).cast(rows[ROW].dtype),
        pl.Series(FILE, [part.label for part in run])[owner],
    )
    return Batch(with_location(rows, columns))
