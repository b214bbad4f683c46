"""Values such as 999, -1, `unknown` and 1900-01-01, where the column shows them out of place."""

from collections.abc import Iterator

import polars as pl

from tabvet.cleaning.detectors import Suspicion
from tabvet.cleaning.fixes import DropRows, Risk, SetMissing, listed
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import COUNT, UNKNOWN_WORDS, Tally, commonest, total
from tabvet.cleaning.texts import BARE, VALUE, among, where
from tabvet.model.values import counted

_NUMBER = pl.col("number")
_NINES = [sign * (10.0**digits - 1) for digits in range(2, 11) for sign in (1, -1)]
_CODES = [*_NINES, -9.0, -1.0, -99.9, -99.99, 999.9, -999.9, 999.99, 9999.99]
_EPOCHS = ("0000-00-00", "0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01")
_EPOCHS_WRITTEN = (*_EPOCHS, "1970-01-01", "01/01/1900", "1/1/1900", "01.01.1900")
_OPEN_ENDS = ("9999-12-31", "12/31/9999", "31/12/9999", "31.12.9999")
# A cheap way to leave out most dates: none of those above sorts between these two.
_MAY_BE_SPECIAL = ~VALUE.is_between(pl.lit("1971"), pl.lit("3"))
# Quantities that go below zero as a matter of course.
_SIGNED = {"temp", "temperature", "celsius", "delta", "change", "diff", "offset", "balance"}
_SIGNED |= {"lat", "latitude", "lon", "longitude", "elevation", "altitude", "floor", "delay"}
_RARE = 0.05
_YEARS_APART = 10

Judged = Iterator[tuple[str, Risk]]


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    if options.placeholders:
        named = tally.spelt([value.strip() for value in options.placeholders])["value"]
        yield from _report("named", tally, list(named), "medium", "which you named a placeholder")
    judge = {"number": _numbers, "date": _dates}.get(tally.holds)
    judged = [*_words(tally), *(judge(tally) if judge else ())]
    reasons: dict[Risk, str] = {
        "medium": "out of place among the column's other values",
        "warning": "set apart from the column's other values, yet perhaps real",
    }
    for risk, reason in reasons.items():
        values = [value for value, its_risk in judged if its_risk == risk]
        yield from _report(risk, tally, values, risk, reason)


def _report(
    kind: str, tally: Tally, values: list[str], risk: Risk, reason: str
) -> Iterator[Suspicion]:
    if not values:
        return
    found = commonest(tally.unlisted(tally.open.filter(among(values))))
    written = tuple(found["value"])
    yield Suspicion(
        kind=kind,
        column=tally.name,
        risk=risk,
        evidence=f"{listed(list(map(repr, written)))} in {counted(total(found), 'cell')}, {reason}",
        fix=SetMissing(column=tally.name, values=written),
        values=found["value"],
        alternatives=(DropRows(column=tally.name, values=written),),
    )


def _words(tally: Tally) -> Judged:
    """A word that is common among a few labels is one of them, and so is TBD among codes."""
    is_label = tally.holds == "text" and tally.is_categorical
    for value, count in tally.spelt(UNKNOWN_WORDS).rows():
        is_word = value.strip()[0].isalpha()
        if (
            count > max(2, tally.present * (2 * _RARE if is_label else 0.5))
            or count == tally.present
        ):
            continue
        if not (is_word and len(value) == 3 and tally.share(VALUE.str.len_chars() == 3) > 0.5):
            yield value, "warning" if is_label and is_word and count > 2 else "medium"


def _dates(tally: Tally) -> Judged:
    special = where(tally.open, _MAY_BE_SPECIAL)
    special = where(special, VALUE.str.contains("0000|0001|1753|1899|1900|1970|9999"))
    day = BARE.str.replace(r"[ T]00:00(:00(\.0+)?)?Z?$", "")
    special = special.filter(among([*_EPOCHS_WRITTEN, *_OPEN_ENDS], day))
    if special.is_empty():
        return
    year = VALUE.str.extract("([0-9]{4})").cast(pl.Int32)
    years = tally.open.filter(~among(special["value"])).select(year).to_series().drop_nulls()
    for value, its_year in special.select(VALUE, year=year).rows():
        if len(years) and ((years - its_year).abs() > _YEARS_APART).all():
            yield value, "warning" if its_year == 9999 else "medium"  # often "still valid"


def _numbers(tally: Tally) -> Judged:
    numbers = tally.numbers()
    codes = where(numbers, _NUMBER.is_in([*_CODES, 0.0]))
    if codes.is_empty():
        return
    if (others := where(numbers[["count", "number"]], ~_NUMBER.is_in(_CODES))).height < 2:
        return
    for value, count, number in codes.rows():
        rest = others.filter(_NUMBER != 0) if number == 0 else others
        if number == 0:
            risk = _zero(count, rest)
        elif number == -1:
            risk = None if _SIGNED & set(tally.words) else _minus_one(count, rest)
        else:
            risk = _nines(number, rest)
        if risk:
            yield value, risk


def _nines(code: float, rest: pl.DataFrame) -> Risk | None:
    """Nothing else comes within a factor of three, and next to nothing lies beyond."""
    if code == -9 and (rest["number"] < 0).any():
        return None
    low, high = sorted([code / 3, code * 3])
    if rest["number"].is_between(low, high).any():
        return None
    return "medium" if total(rest.filter(_NUMBER / code > 3)) <= _RARE * total(rest) else None


def _minus_one(count: int, rest: pl.DataFrame) -> Risk | None:
    numbers = rest["number"].sort()
    if numbers[0] < 0:
        return None
    if numbers[0] >= 2 and numbers[0] + 1 > 2 * numbers.diff().median():  # type: ignore[operator]
        return "medium"
    # A column that runs down to it shows a code only by a spike.
    usual = rest.bottom_k(3, by="number").select(COUNT.max()).item()
    return "warning" if rest.height > 5 and count >= max(5, 2 * usual) else None


def _zero(count: int, rest: pl.DataFrame) -> Risk | None:
    """A spike of zeros, with a wide gap between it and a crowd of measurements."""
    if count < 3 or rest.height < 10 or count > total(rest):
        return None
    low, middle = rest.select(low=_NUMBER.min(), middle=_NUMBER.median()).row(0)
    step = rest["number"].sort().diff().median()
    return "warning" if low > max(middle / 4, 5 * step) else None  # type: ignore[operator]
