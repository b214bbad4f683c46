"""The quick way: let Polars parse a block, and prove by counting that it read it right."""

from typing import TYPE_CHECKING

import polars as pl

from tabvet.sources.delimited.blocks import Block, Parsed
from tabvet.sources.delimited.records import MAX_RECORD_BYTES, Layout

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_QUOTE, _CR, _LF = b'"\r\n'
_CACHE_BYTES = 1 << 18


def parse_well_formed(data: bytes, layout: Layout) -> pl.DataFrame:
    """Text columns named by position, with empty fields as nulls. Skips the made-up header."""
    return pl.read_csv(
        data,
        has_header=False,
        skip_lines=1,
        separator=layout.delimiter.decode(),
        schema=dict.fromkeys(map(str, range(layout.width)), pl.String),
        null_values="" if b'""' in data else None,
        raise_if_empty=False,
    )


def read_regular(block: Block, layout: Layout) -> Parsed | None:
    """The block's rows if it is strict RFC 4180 with every record of full width, else None.

    Once each quote is known to be in a legal place, Polars splits fields rightly and refuses long
    records. That leaves short ones, which it pads. Those show as a shortfall when every byte is
    accounted for as a value, a quote, a separator or a line end.
    """
    import numpy as np

    data = block.data
    if len(data) > MAX_RECORD_BYTES or not data.endswith(b"\n"):
        return None
    raw = np.frombuffer(data, np.uint8)
    quotes = _positions(data, raw, _QUOTE)
    returns = _positions(data, raw, _CR)
    if len(quotes) % 2 or (raw[returns + 1] != _LF).any():
        return None
    before, after = raw[quotes[0::2] - 1], raw[quotes[1::2] + 1]
    may_touch_quote = np.zeros(256, bool)
    may_touch_quote[[layout.delimiter[0], _QUOTE, _CR, _LF]] = True
    if not (may_touch_quote[before].all() and may_touch_quote[after].all()):
        return None
    try:
        rows = parse_well_formed(data, layout)
    except pl.exceptions.PolarsError:
        return None

    lengths = rows.lazy().select(pl.all().str.len_bytes().sum()).collect(engine="in-memory")
    markup = len(quotes) - int(np.count_nonzero(after == _QUOTE))
    outside = int(np.count_nonzero(np.searchsorted(quotes, returns) % 2 == 0))
    accounted = sum(lengths.row(0)) + markup + outside + rows.height * layout.width
    if accounted != len(data) - block.start:
        return None
    lines = _count(raw[block.start :], _LF) if len(quotes) else rows.height
    if lines == rows.height:
        return Parsed(rows, rows.height, lines)
    # The made-up header's line end stands for the end of the record before the first.
    ends_record = np.searchsorted(quotes, _positions(data, raw, _LF)) % 2 == 0
    return Parsed(
        rows, rows.height, lines, line_numbers=pl.Series(np.flatnonzero(ends_record)[:-1])
    )


def _positions(data: bytes, raw: "NDArray[np.uint8]", byte: int) -> "NDArray[np.intp]":
    import numpy as np

    return np.flatnonzero(raw == byte) if byte in data else np.empty(0, np.intp)


def _count(raw: "NDArray[np.uint8]", byte: int) -> int:
    import numpy as np

    starts = range(0, len(raw), _CACHE_BYTES)
    return sum(int(np.count_nonzero(raw[at : at + _CACHE_BYTES] == byte)) for at in starts)
