"""Numbers and dates spelt unlike the rest of their column, and values that break its shape."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from tabvet.cleaning import units
from tabvet.cleaning.detectors import Suspicion
from tabvet.cleaning.fixes import Replace, SetMissing, Standardise, listed
from tabvet.cleaning.notation import Dates, Numbers, quantity, read_date, shortest
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import COUNT, MANY_VALUES, Tally, commonest, total
from tabvet.cleaning.texts import BARE, VALUE, among, computed, where
from tabvet.expr.polars_parsing import matcher
from tabvet.model import grammar
from tabvet.model.spellings import plausible_spellings
from tabvet.model.types import TEXT
from tabvet.model.values import counted
from tabvet.profiling.shapes import shape

_UNIT, _SHAPE, _PROPOSED = pl.col("unit"), pl.col("shape"), pl.col("proposed")
_MOSTLY = 0.75
_USUAL_SHAPE = 0.04  # of the cells
_MOST_SHAPES = 3
_MOST_REPEATS = 25
_DATE_SHAPES, _DATES_TRIED = 12, 24
_ISO = "%Y-%m-%d"
# Worth having in a recipe before they are seen.
_UNMISTAKABLE = (_ISO, "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_CLASSES = {"A": r"\p{Lu}", "a": r"[\p{L}\p{M}--\p{Lu}]", "9": "[0-9]"}
_ASCII = {"A": "[A-Z]", "a": "[a-z]", "9": "[0-9]"}
_IS_UNGROUPED = ~BARE.str.contains(r"^-?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?$")
_DATE_LIKE = r"^[\w]{1,9}[-/. ]+[\w]{1,9}[-/., ]+[0-9]{1,4}$"


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    if tally.stored != TEXT or tally.digit_share < _MOSTLY:
        return
    spec = tally.spec
    if any((spec.format, spec.prefix, spec.suffix, spec.thousands, spec.decimal_mark, spec.set)):
        return  # the contract says how it is spelt, and reports what is not
    if tally.number_share < 1 and tally.share(BARE.str.contains(_DATE_LIKE)) >= _MOSTLY:
        yield from _dates(tally)
    elif spec.type != "text" and not tally.is_identifier:
        yield from _numbers(tally)
    yield from _shapes(tally)


def _numbers(tally: Tally) -> Iterator[Suspicion]:
    if tally.number_share == 1 and tally.not_numbers().is_empty():
        return
    name = _UNIT.str.extract(r"^(\S*?)\.?(?:\s|$)").replace_strict(units.UNIT_OF, default=None)
    sample = _quantities(tally.sample)
    if total(sample.filter((_UNIT == "") | name.is_not_null())) < _MOSTLY * total(sample):
        return
    plain = tally.numbers()
    dressed = _quantities(tally.not_numbers()).drop_nulls("written").with_columns(name=name)
    by_unit = commonest(dressed.drop_nulls().group_by(value="name").agg(COUNT.sum()))
    # With several units, bare numbers would seem comparable.
    if by_unit.height == 1 and total(by_unit) + total(plain) >= _MOSTLY * total(tally.open):
        yield from _one_unit(tally, by_unit["value"][0], dressed, plain)
    if by_unit.height > 1 and by_unit["count"][0] >= 0.9 * tally.present:
        odd = dressed.filter(pl.col("name") != by_unit["value"][0])
        yield _unfixable("other units", tally, odd, f"in another unit than {by_unit['value'][0]!r}")
    yield from _separators(tally, plain)


def _quantities(counts: pl.DataFrame) -> pl.DataFrame:
    parts = computed(counts, quantity(BARE)).struct.unnest()
    return counts.hstack(parts.select("written", "unit"))


def _one_unit(
    tally: Tally, name: str, dressed: pl.DataFrame, plain: pl.DataFrame
) -> Iterator[Suspicion]:
    carrying, just_unit = dressed.filter(name=name), among(units.SPELLINGS[name], _UNIT)
    marks = carrying.filter(just_unit).select(VALUE.str.replace_all(r"[-0-9.,\s]", ""))
    is_uniform = marks.n_unique() == 1 and total(carrying) > total(plain)
    if is_uniform and name not in units.MEASURES:
        return
    if carrying["value"].str.contains("[0-9][A-Z]$|[0-9]m$").all():
        return  # 5G, 2L and 3m may be a network, a size and millions
    fix = Standardise(column=tally.name, numbers=_reading(carrying, plain, units.SPELLINGS[name]))
    pairs = fix.proposals(dressed).drop_nulls("proposed")
    if not _in_range(pairs, plain):
        return
    yield _standardising("units", tally, fix, pairs, f"numbers written with {name!r}")
    # The unit is followed by a remark, which the bare number would lose.
    remarked = carrying.filter(~just_unit, pl.col("written").str.contains(f"^{grammar.REAL}$"))
    if remarked.height:
        bare = dict(commonest(remarked).select(VALUE, shortest(pl.col("written"))).rows())
        yield Suspicion(
            kind="remarks",
            column=tally.name,
            risk="warning",
            evidence=f"more text after the unit, in {counted(total(remarked), 'cell')}",
            fix=Replace(column=tally.name, values=bare),
            values=remarked["value"],
        )


def _reading(dressed: pl.DataFrame, plain: pl.DataFrame, spellings: tuple[str, ...]) -> Numbers:
    """A comma is a decimal mark only where some number leaves no doubt of it."""
    written = dressed["written"]
    commas = written.str.contains(r",([0-9]{1,2}|[0-9]{4,})$|^-?0,|\..*,").any()
    points = written.str.contains(r"\.([0-9]{1,2}|[0-9]{4,})$|^-?0\.|,.*\.").any()
    return Numbers(units=spellings, decimal_mark="," if commas and not points else ".")


def _in_range(pairs: pl.DataFrame, plain: pl.DataFrame) -> bool:
    """Whether the new numbers are of a size with the plain ones: 5% is not, among 0.04 and 0.06."""
    if pairs.is_empty() or plain.is_empty():
        return not pairs.is_empty()
    size = pl.col("number").abs()
    low, high = plain.select(low=size.min(), high=size.max()).row(0)
    middle = pairs.select(_PROPOSED.cast(pl.Float64).abs().median()).item()
    return bool(low / 8 <= middle <= high * 8)


def _separators(tally: Tally, plain: pl.DataFrame) -> Iterator[Suspicion]:
    marked = tally.not_numbers().filter(VALUE.str.contains(r"^[-+0-9.,'\s]+$"))
    if marked.is_empty() or total(marked) > total(plain):
        return
    fix = Standardise(
        column=tally.name, numbers=_reading(marked.with_columns(written=BARE), plain, ())
    )
    pairs = fix.proposals(marked).drop_nulls("proposed")
    # Where no large number goes without them, marks between thousands are the column's own way.
    bare = total(plain.filter(pl.col("number").abs() >= 1000))
    is_grouping = fix.numbers and fix.numbers.decimal_mark == "."
    if (not is_grouping or total(pairs) <= max(bare, 2)) and _in_range(pairs, plain):
        yield _standardising("separators", tally, fix, pairs, "separators that the others lack")


def _dates(tally: Tally) -> Iterator[Suspicion]:
    layout = shape(BARE.str.replace("[0-9]{4}", "#"), runs=True)
    values = where(tally.open, BARE.str.contains(_DATE_LIKE))
    if values.height > MANY_VALUES:
        return
    groups = values.group_by(shape=layout).agg(COUNT.sum(), values=BARE.sort())
    ranked = groups.sort("count", "shape", descending=True).head(_DATE_SHAPES)
    usual, *others = (_formats(each) for each in ranked["values"])
    formats = tuple(dict.fromkeys(format for each in others for format in each))
    if usual:
        readable = pl.any_horizontal(read_date(BARE, format).is_not_null() for format in usual)
        shaped = values.filter(layout == ranked["shape"][0])
        impossible = shaped.filter(~readable)
        if total(impossible) < (1 - _MOSTLY) * total(shaped):
            yield _unfixable("no such date", tally, impossible, f"that are no {usual[0]} date")
    if len(usual) == 1 and formats:
        formats = tuple(dict.fromkeys([*formats, *_UNMISTAKABLE]))
        fix = Standardise(column=tally.name, dates=Dates(formats=formats, to=usual[0]))
        pairs = fix.proposals(values).drop_nulls("proposed")
        yield _standardising("dates", tally, fix, pairs, "dates spelt unlike the others")


def _formats(values: pl.Series) -> list[str]:
    """Those that read all the dates among these values or, failing that, any."""
    if values.to_frame("value").select(read_date(VALUE, _ISO).null_count()).item() == 0:
        return [_ISO]
    votes, dates = Counter[str](), 0
    for value in values.gather_every(len(values) // _DATES_TRIED + 1):
        guesses = (each for rivals in plausible_spellings([value]) for each in rivals)
        formats = dict.fromkeys(each.format or _ISO for each in guesses if each.type == "date")
        votes.update(list(formats))
        dates += bool(formats)
    return [format for format, count in votes.items() if count == dates] or list(votes)


def _standardising(
    kind: str, tally: Tally, fix: Standardise, pairs: pl.DataFrame, what: str
) -> Suspicion:
    return Suspicion(
        kind=kind,
        column=tally.name,
        risk="medium",
        evidence=f"{what}, in {counted(total(pairs), 'cell')}",
        fix=fix,
        values=pairs["value"],
    )


def _shapes(tally: Tally) -> Iterator[Suspicion]:
    if tally.number_share >= _MOSTLY:
        if (odd := where(tally.not_numbers(), _IS_UNGROUPED)).height:
            yield _unfixable("shape", tally, _scattered(odd, tally), "where the others are numbers")
        return
    sample = where(tally.sample, ~among(tally.mends["value"]))
    for runs in (False, True):
        shapes = commonest(sample.group_by(value=shape(BARE, runs=runs)).agg(COUNT.sum()))
        usual = shapes.filter(max(2, _USUAL_SHAPE * total(sample)) <= COUNT)
        is_few = 0 < usual.height <= (_MOST_SHAPES if runs else 1)
        if not is_few or total(usual) < _MOSTLY * total(sample):
            continue
        is_cut = usual["value"].str.ends_with("…").any()
        if is_cut or not (runs or _is_fixed_width(usual["value"][0])):
            continue
        odd = tally.open
        if odd.height > MANY_VALUES:  # most are plain ASCII, which is matched far faster
            odd = where(odd, ~matcher(_pattern(usual["value"], runs, _ASCII))(VALUE))
        pattern = _pattern(usual["value"], runs, _CLASSES)
        odd = where(odd, ~VALUE.str.contains(rf"^\s*(?:{pattern})\s*$"))
        like = listed(list(map(repr, usual["value"])))
        yield _unfixable(
            "shape", tally, _scattered(odd, tally), f"where most are shaped like {like}"
        )
        return


def _is_fixed_width(written: str) -> bool:
    """A code or a date, rather than a quantity, which may have any number of digits."""
    return len(re.findall("9+", written)) > 2 or "9999" in written


def _pattern(shapes: pl.Series, runs: bool, classes: dict[str, str]) -> str:
    return "|".join(
        "".join(classes[c] + "+" * runs if c in classes else grammar.escape(c) for c in written)
        for written in shapes
    )


def _scattered(odd: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """A value that keeps coming back is a convention, such as `<5`, rather than a slip."""
    if odd.is_empty():
        return odd
    rare = odd.filter(min(max(2, tally.present // 100), _MOST_REPEATS) >= COUNT, BARE != "")
    if odd.height > MANY_VALUES:
        return rare
    layouts = odd.group_by(shape=shape(BARE)).agg(COUNT.sum(), values=pl.len())
    habits = layouts.filter(max(5, tally.present // 50) <= COUNT, 2 * pl.col("values") <= COUNT)
    return rare.filter(~among(habits["shape"], shape(BARE)))


def _unfixable(kind: str, tally: Tally, odd: pl.DataFrame, why: str) -> Suspicion:
    values = tuple(commonest(odd)["value"])
    return Suspicion(
        kind=kind,
        column=tally.name,
        risk="warning",
        evidence=f"values {why}",
        fix=None,
        values=odd["value"],
        alternatives=(SetMissing(column=tally.name, values=values),),
        yields=True,
    )
