"""Likely keys, sets and patterns, each with its evidence."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import polars as pl

from tabvet.engines.measures import Failing, Frequencies, Repeats, Study, ask
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.model import grammar
from tabvet.model.types import INT, TEXT
from tabvet.model.values import spell
from tabvet.rules.kind import PATTERNS
from tabvet.sources.table import Table

# With fewer values than this, anything looks like a pattern.
FEWEST_VALUES = 10
LARGEST_SET = 25
_SAMPLE_ROWS = 1000
_KEY_NAME = re.compile(r"(?:^|[\W_])(?i:id|key|code|no|nr|number|uuid|token)$|[a-z]I[dD]$")
# How each kind of evidence reads, and the options that it is given for.
_EVIDENCE = {
    "all [0-9,]+ values differ": {"unique"},
    "only these [0-9]+ occur among [0-9,]+ values": {"set"},
    "all [0-9,]+ values have this form": {"kind", "regex"},
}

Suggestion = tuple[dict[str, Any], str] | None


def suggestion_studies(
    table: Table, columns: Sequence[Column], rows: int
) -> list[Study[dict[str, Any]]]:
    sample = table.head(_SAMPLE_ROWS)
    return [
        _suggest(column, sample[column.name].alias("").drop_nulls(), rows, first=not at)
        for at, column in enumerate(columns)
    ]


def suggested_keys(why: str) -> set[str]:
    """A column's options that were suggested, going by its `why`. None if a person reworded it."""
    keys = [
        next((keys for wording, keys in _EVIDENCE.items() if re.fullmatch(wording, part)), set())
        for part in why.split("; ")
    ]
    return {"why"}.union(*keys) if all(keys) else set()


def _suggest(column: Column, cells: pl.Series, rows: int, *, first: bool) -> Study[dict[str, Any]]:
    if column.value.type not in (INT, TEXT) or rows < FEWEST_VALUES or cells.is_empty():
        return {}
    sample = [text for cell in cells if (text := spell(cell)) not in column.spelling.missing]
    found = [(yield from _key(column, sample, rows, first=first))]
    if column.value.type == TEXT and sample:
        found.append((yield from _set(column, sample)) or (yield from _pattern(column, sample)))
    made = [each for each in found if each]
    options = {key: value for suggested, _ in made for key, value in suggested.items()}
    return options | {"why": "; ".join(why for _, why in made)} if made else {}


def _key(column: Column, sample: list[str], rows: int, *, first: bool) -> Study[Suggestion]:
    """Amounts and remarks may all differ by chance, so the name or the form must agree."""
    coded = column.value.type == TEXT and not any(" " in value for value in sample)
    if len(set(sample)) < len(sample) or not (first or coded or _KEY_NAME.search(column.name)):
        return None
    repeats = yield from ask(Repeats((column.value,), build.is_present(column.value)))
    if repeats.failed or repeats.tested < rows:
        return None
    return {"unique": True}, f"all {rows:,} values differ"


def _set(column: Column, sample: list[str]) -> Study[Suggestion]:
    if column.field.is_sensitive or len(set(sample)) > LARGEST_SET:
        return None
    counts = yield from ask(Frequencies(column.value, LARGEST_SET))
    # Values seen once tell how likely the next row is to bring a new one.
    once = sum(count == 1 for _, count in counts.top)
    if counts.distinct > min(LARGEST_SET, counts.rows / 3) or once > counts.rows / 50:
        return None
    why = f"only these {counts.distinct} occur among {counts.rows:,} values"
    return {"set": sorted(value for value, _ in counts.top)}, why


def _pattern(column: Column, sample: list[str]) -> Study[Suggestion]:
    kind = next((k for k, p in PATTERNS.items() if all(re.fullmatch(p, v) for v in sample)), None)
    pattern = PATTERNS[kind] if kind else _shared_shape(sample)
    if pattern is None:
        return None
    matching = yield from ask(Failing(functions.shaped(column.value, pattern)))
    if matching.failed or matching.tested < FEWEST_VALUES:
        return None
    why = f"all {matching.tested:,} values have this form"
    return {"kind": kind} if kind else {"regex": pattern}, why


def _class_of(character: str) -> str:
    classes = ("[0-9]", "[A-Z]", "[a-z]")
    return next((c for c in classes if re.match(c, character)), grammar.escape(character))


def _shared_shape(sample: list[str]) -> str | None:
    """A pattern for codes such as SKU-00042, where all have the same runs of character classes."""
    if max(map(len, sample)) > 40:
        return None
    runs = [[(c, len(list(run))) for c, run in groupby(value, _class_of)] for value in set(sample)]
    classes = {tuple(name for name, _ in each) for each in runs}
    if len(classes) != 1:
        return None
    sizes = [{size for _, size in column} for column in zip(*runs, strict=True)]
    shape = classes.pop()
    if "[0-9]" not in shape and any(len(each) > 1 for each in sizes):
        return None  # mere words
    return "".join(
        name + ("+" if len(size) > 1 else "" if size == {1} else f"{{{min(size)}}}")
        for name, size in zip(shape, sizes, strict=True)
    )
