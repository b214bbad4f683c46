"""What is well formed, and yet deserves a warning."""

from collections.abc import Iterator

from tabvet.sources.delimited.blocks import Parsed
from tabvet.sources.delimited.records import Layout
from tabvet.sources.table import Flaw


def doubts(parsed: Parsed, layout: Layout) -> Iterator[Flaw]:
    yield from _swallowed_records(parsed, layout)
    for position in range(layout.width - layout.padding, layout.width):
        reason = f"has a value in column {position + 1}, which has no name and is not read"
        for at in parsed.rows.to_series(position).is_not_null().arg_true():
            yield parsed.warning(at, reason)


def _swallowed_records(parsed: Parsed, layout: Layout) -> Iterator[Flaw]:
    """Quoted fields whose lines have as many separators as records do, as two stray quotes make."""
    if layout.width == 1 or not parsed.multiline:
        return
    mark = layout.delimiter.decode()
    for position, column in enumerate(parsed.rows.get_columns()):
        broken = column.str.contains("\n", literal=True).arg_true()
        if broken.is_empty():
            continue
        # In prose, a space follows a comma.
        values = column[broken]
        values = values if layout.spaced else values.str.replace_all(f"{mark} ", "", literal=True)
        enough = values.str.count_matches(mark, literal=True) >= layout.width - 1
        for at, value in zip(broken.filter(enough), values.filter(enough), strict=True):
            counts = [line.count(mark) for line in value.split("\n")]
            if _are_records(counts, position, layout.width):
                yield parsed.warning(
                    at,
                    f"quoted field {position + 1} runs over {len(counts):,} lines that look like "
                    "whole records. Is a quote stray?",
                )


def _are_records(separators: list[int], position: int, width: int) -> bool:
    first, *inner, last = separators
    if inner:
        return all(count == width - 1 for count in inner)
    return width > 2 and (first, last) == (width - 1 - position, position)
