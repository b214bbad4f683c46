"""Where in a block's text each of its records begins and ends."""

import polars as pl

from tabvet.sources.decoding import line_offsets
from tabvet.sources.delimited.blocks import Parsed
from tabvet.sources.table import RecordBlock


def record_block(text: bytes, parsed: Parsed, first_row: int) -> RecordBlock:
    offsets = pl.Series(line_offsets(text))
    every = pl.int_range(parsed.rows.height, eager=True)
    sound = pl.DataFrame(
        {
            "row": every if parsed.row_numbers is None else parsed.row_numbers,
            "line": every if parsed.line_numbers is None else parsed.line_numbers.cast(pl.Int64),
        }
    )
    breaks = pl.sum_horizontal(pl.all().str.count_matches(r"\r\n?|\n"))
    inner = parsed.rows.select(breaks).to_series() if parsed.multiline else 0
    sound = sound.with_columns(next=sound["line"] + 1 + inner)
    malformed = pl.DataFrame(
        [
            (flaw.row, flaw.line, (flaw.line or 0) + len(flaw.record.splitlines()))
            for flaw in parsed.flaws
            if flaw.record is not None
        ],
        schema=sound.schema,
        orient="row",
    )
    found = pl.concat([sound, malformed]).sort("row")
    return RecordBlock(
        text, found["row"] + first_row, offsets[found["line"]], offsets[found["next"]]
    )
