"""Holding more rows than memory allows, in temporary files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import polars as pl

from tabvet.analytics.streaming import batches
from tabvet.model.scratch import Scratch, writing_temporary_files

MEMORY_BYTES = 112 << 20
_PART = "__tabvet_part"


class Spool:
    """Rows set aside for another pass: in memory while they are few, else in Arrow files."""

    def __init__(self, memory_bytes: int | None = None, *, packed: bool = False) -> None:
        """`packed` texts lie end to end: slower to write, and over twice as quick to read."""
        self._layout = pl.CompatLevel.oldest() if packed else None
        self._budget = MEMORY_BYTES if memory_bytes is None else memory_bytes
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0
        self._files: list[Path] = []
        self._folder: Scratch | None = None

    def append(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        # The estimate leaves out the 16 bytes that each text value takes besides its characters.
        texts = sum(dtype == pl.String for dtype in rows.dtypes)
        self._held_bytes += int(rows.estimated_size()) + 16 * texts * rows.height
        if self._held_bytes > self._budget:
            self._flush()

    def scan(self) -> pl.LazyFrame:
        """All that was appended, in order. At least one frame, even if empty, must have been."""
        if not self._files:
            return pl.concat(self._held).lazy()
        self._flush()
        return pl.scan_ipc(self._files, glob=False)

    def _flush(self) -> None:
        if not self._held:
            return
        with writing_temporary_files():
            self._folder = self._folder or Scratch()
            self._files.append(self._folder.path / f"{len(self._files)}.arrow")
            pl.concat(self._held).write_ipc(self._files[-1], compat_level=self._layout)
        self._held, self._held_bytes = [], 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._held = []
        if self._folder:
            self._folder.remove()


@contextmanager
def partitioned(frame: pl.LazyFrame, by: pl.Expr, parts: int) -> Iterator[list[pl.LazyFrame]]:
    """Deal rows into parts by a hash, so that equal keys meet. Each part keeps the rows' order."""
    if parts <= 1:
        yield [frame]
        return
    with ExitStack() as stack:
        spools = [stack.enter_context(Spool(MEMORY_BYTES // parts)) for _ in range(parts)]
        for spool in spools:
            spool.append(pl.DataFrame(schema=frame.collect_schema()))
        for batch in batches(frame.with_columns((by % parts).alias(_PART)), rows=1 << 19):
            dealt = batch.partition_by(_PART, as_dict=True, include_key=False)
            for (part,), rows in dealt.items():
                spools[part].append(rows)
        yield [spool.scan() for spool in spools]
