"""The quick way: prove by counting that a block is strict RFC 4180, and let Polars parse it."""

import numpy as np
import polars as pl

from tabvet.sources.delimited import bitmasks
from tabvet.sources.delimited.bitmasks import count, following
from tabvet.sources.delimited.blocks import INDEX_BYTES, Block, Parsed, parse_well_formed
from tabvet.sources.delimited.records import Layout
from tabvet.sources.table import MAX_RECORD_BYTES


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
    found = bitmasks.marks(data, layout.delimiter + b"\n" + bytes(b for b in b'"\r' if b in data))
    separators, newlines = found[ord(layout.delimiter)], found[ord("\n")]
    quotes, returns = found.get(ord('"')), found.get(ord("\r"))
    if returns is not None and (following(returns) & ~newlines).max():
        return None
    record_ends, quoted_empties = newlines, False
    if quotes is not None:
        # A doubled quote counts as closing and at once opening again.
        inside = bitmasks.between_pairs(quotes)
        edges = separators | newlines if returns is None else separators | newlines | returns
        bare, after_quote = ~(edges | quotes | inside), following(quotes)
        if inside[-1] >> 63 or ((after_quote & bare) | (following(bare) & quotes)).max():
            return None
        outside = np.invert(inside, out=inside)
        paired = after_quote & quotes
        quoted_empties = bool((paired & outside & ~following(paired)).max())
        separators &= outside
        record_ends = newlines & outside
    records = count(record_ends)  # the made-up header among them
    if count(separators) != records * (layout.width - 1):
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
    first_lines = pl.Series(bitmasks.ranks(record_ends, among=newlines)[:-1])
    return Parsed(rows, rows.height, lines - 1, line_numbers=first_lines, multiline=True)
