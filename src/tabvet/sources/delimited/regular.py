"""The quick way: prove by counting that a block is strict RFC 4180, and let Polars parse it."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.sources.delimited.blocks import INDEX_BYTES, Block, Parsed, parse_well_formed
from tabvet.sources.delimited.records import Layout
from tabvet.sources.table import MAX_RECORD_BYTES

# One bit for each byte of a block, 64 to a word, the first byte in the lowest bit.
Bits = NDArray[np.uint64]

_CACHE_BYTES = 1 << 19

# Once glibc has freed a buffer this large, it keeps smaller ones for reuse. Otherwise it hands each
# block's arrays back to the system, and a tenth of the time goes into page faults.
np.empty(30 << 20, np.uint8)


def read_regular(block: Block, layout: Layout) -> Parsed | None:
    """The block's rows if its quoting is legal and every record has full width, else None.

    With legal quoting, Polars splits fields rightly and refuses long records. That leaves short
    ones, which it would pad; they show as too few separators for the number of records.
    """
    data = block.data
    if layout.spaced and b'"' in data:
        return None
    if len(data) > MAX_RECORD_BYTES or not data.endswith(b"\n"):
        return None
    separators, newlines, quotes, returns = _find(data, layout.delimiter + b'\n"\r')
    assert separators is not None and newlines is not None
    if returns is not None and _strays(_next(returns), newlines):
        return None
    record_ends, quoted_empties = newlines, False
    if quotes is not None:
        inside = _from_each_to_the_next(quotes)
        edges = separators | newlines if returns is None else separators | newlines | returns
        # A doubled quote counts as closing and at once opening again.
        outside = ~inside
        after_closing = _next(quotes & outside)
        starts, ends = quotes & inside & ~after_closing, after_closing & ~quotes
        if inside[-1] >> 63 or _strays(starts, _next(edges)) or _strays(ends, edges):
            return None
        quoted_empties = bool((_next(starts, 2) & ends).max())
        separators, record_ends = separators & outside, newlines & outside
    records = _count(record_ends)  # the made-up header among them
    if _count(separators) != records * (layout.width - 1):
        return None
    try:
        rows = parse_well_formed(layout.unspaced(data), layout, quoted_empties=quoted_empties)
    except pl.exceptions.PolarsError:
        return None
    if rows.height != records - 1:
        return None

    per_word = np.bitwise_count(newlines)
    if (lines := int(per_word.sum())) == records:
        per_step = np.add.reduceat(per_word, range(0, len(per_word), INDEX_BYTES // 64), dtype=int)
        return Parsed(rows, rows.height, rows.height, line_index=per_step.cumsum().tolist())
    ends_record = _unpacked(record_ends)[_unpacked(newlines)]
    first_lines = pl.Series(np.flatnonzero(ends_record)[:-1])
    return Parsed(rows, rows.height, lines - 1, line_numbers=first_lines, multiline=True)


def _find(data: bytes, sought: bytes) -> list[Bits | None]:
    """Where each sought byte stands; None for a quote or CR that does not occur."""
    raw = np.frombuffer(data, np.uint8)
    wanted = [byte for byte in sought if byte not in b'"\r' or byte in data]
    found = {byte: np.empty(len(raw) // 64 + 1, "<u8") for byte in wanted}
    for bits in found.values():
        bits[-1] = 0
    for at in range(0, len(raw), _CACHE_BYTES):
        for byte, bits in found.items():
            packed = np.packbits(raw[at : at + _CACHE_BYTES] == byte, bitorder="little")
            bits.view(np.uint8)[at // 8 : at // 8 + len(packed)] = packed
    return [found.get(byte) for byte in sought]


def _next(bits: Bits, distance: int = 1) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits << np.uint64(distance)
    moved[1:] |= bits[:-1] >> np.uint64(64 - distance)
    return moved


def _strays(bits: Bits, allowed: Bits) -> bool:
    return not np.array_equal(bits & allowed, bits)


def _from_each_to_the_next(quotes: Bits) -> Bits:
    """Each odd quote and what follows it, up to the next quote: a running exclusive or."""
    inside, scratch = quotes.copy(), np.empty_like(quotes)
    for distance in (1, 2, 4, 8, 16, 32):
        inside ^= np.left_shift(inside, np.uint64(distance), out=scratch)
    ends_inside = np.bitwise_xor.accumulate(inside.view(np.int64) >> 63)
    inside[1:] ^= ends_inside[:-1].view(np.uint64)
    return inside


def _count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum(dtype=np.uint32))


def _unpacked(bits: Bits) -> NDArray[Any]:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)
