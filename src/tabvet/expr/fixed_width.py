"""Columns of texts of one width, such as dates and codes, read as tables of bytes.

Arithmetic on such a table takes a third of the time that a parser or a regex takes.
"""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.expr.patterns import Mask

# Where each two digits begin.
_DAY_PAIRS, _CLOCK_PAIRS = (0, 2, 5, 8), (11, 14, 17)
_FRACTION_AT = 20


def fitting(cells: pl.Series, mask: Mask) -> pl.Series:
    """True for the cells that fit, and null for the others."""
    flags = pl.Series(_as_table(cells, mask)[1])
    return flags if flags.all() else flags.set(~flags, None)


def calendar(cells: pl.Series, layout: str) -> pl.Series:
    """Dates or wall-clock times, and null for cells that are laid out otherwise or name none.

    In the layout `#` is a digit. It is an ISO date, perhaps with seconds and up to six decimals.
    """
    table, real = _as_table(cells, Mask(*(layout.replace("#", end).encode() for end in "09")))
    timed = len(layout) > _CLOCK_PAIRS[0]
    pairs = _DAY_PAIRS + _CLOCK_PAIRS if timed else _DAY_PAIRS
    digits = np.stack([table[:, at : at + 2].view("<u2")[:, 0] for at in pairs])
    digits &= 0x0F0F
    digits *= 10 << 8 | 1  # puts ten times the first digit, plus the second, in the upper byte
    digits >>= 8
    century, year_of_century, month, day, *clock = digits
    year = century * 100 + year_of_century
    months = year.astype(np.intp) * 12 + month
    days = _month_starts().take(months - 1, mode="clip") + (day - 1)
    real &= (year > 0) & (month > 0) & (month <= 12) & (day > 0)
    real &= days < _month_starts().take(months, mode="clip")
    if timed:
        hour, minute, second = clock
        real &= (hour < 24) & (minute < 60) & (second < 60)
        micros = days * np.int64(86_400)
        micros += (hour * 60 + minute) * np.int32(60) + second
        micros *= 1_000_000
        for place in range(layout.count("#", _FRACTION_AT)):
            micros += (table[:, _FRACTION_AT + place] & 0x0F) * np.int32(10 ** (5 - place))
    values = pl.Series(micros).cast(pl.Datetime("us")) if timed else pl.Series(days).cast(pl.Date)
    return values if real.all() else values.set(~pl.Series(real), None)


def _as_table(cells: pl.Series, mask: Mask) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A row of bytes for each cell, and whether it fits."""
    width = len(mask.lowest)
    dtype, data = pl.Array(pl.UInt8, width), cells.cast(pl.Binary)
    if (rows := data.bin.reinterpret(dtype=dtype)).has_nulls():  # missing, or of another width
        misfit = pl.Series([b"\xff" * width])
        rows = data.zip_with(rows.is_not_null(), misfit).bin.reinterpret(dtype=dtype)
    table = rows.to_numpy()
    # Flat, since NumPy is slow along short rows. A byte below its lowest wraps around.
    spread = bytes(high - low for low, high in zip(*mask, strict=True))
    offsets = np.frombuffer(bytearray(mask.lowest) * len(table), np.uint8)
    np.subtract(table.ravel(), offsets, out=offsets)
    strays = offsets > np.frombuffer(spread * len(table), np.uint8)
    fits = np.ones(len(table), bool)
    fits[np.flatnonzero(strays) // width] = False
    return table, fits


@cache
def _month_starts() -> NDArray[np.int32]:
    """The first day of each month from the year 0 to 10000, counted from 1970."""
    cycle = np.arange("0000-01", "0400-01", dtype="M8[M]").astype("M8[D]").astype(np.int32)
    return (cycle + 146_097 * np.arange(26, dtype=np.int32)[:, None]).ravel()
