"""Empty cells, and tokens such as `N/A` that stand for one."""

from collections.abc import Iterator

import polars as pl

from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.fixes import DropRows, Fix, Impute, Risk, SetMissing, listed
from tabvet.cleaning.options import MISSING_TOKENS, ScanOptions
from tabvet.cleaning.tally import MANY_VALUES, Tally, commonest, total
from tabvet.cleaning.texts import BARE
from tabvet.model.values import counted

_FEW_LEVELS = 12
_NULLS = ("NULL", "null", "NaN")
_REASONS: dict[Risk, str] = {
    "low": "in a column of {holds}s",
    "medium": "where a value seems to be missing",
    "warning": "which may mean missing, or be a real value here",
}


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    found = tally.unlisted(tally.spelt(options.tokens))
    if found.is_empty():
        return
    risks = [_risk(value.strip(), count, tally, options) for value, count in found.rows()]
    for risk, reason in _REASONS.items():
        tokens = commonest(
            found.filter(pl.Series([each == risk for each in risks], dtype=pl.Boolean))
        )
        if tokens.is_empty():
            continue
        yield Suspicion(
            kind=f"{risk} tokens",
            column=tally.name,
            risk=risk,
            evidence=f"{listed(list(map(repr, tokens['value'])))} in "
            f"{counted(total(tokens), 'cell')}, {reason.format(holds=tally.holds)}",
            fix=_fix(tally.name, risk, list(tokens["value"]), options),
            values=tokens["value"],
        )
    tally.take(found["value"])


def _fix(column: str, risk: Risk, found: list[str], options: ScanOptions) -> SetMissing:
    """An operation that also suits next month's data. Among texts, a word goes by its spelling."""
    if risk == "low":
        return SetMissing(column=column, tokens=tuple(options.tokens))
    if risk == "warning":
        return SetMissing(column=column, values=tuple(found))
    marks = [t for t in options.tokens if not t.isalpha() or t not in MISSING_TOKENS]
    words = [value for value in found if value.strip().lower() not in marks]
    return SetMissing(column=column, tokens=tuple(marks), values=tuple(sorted({*words, *_NULLS})))


def _risk(token: str, count: int, tally: Tally, options: ScanOptions) -> Risk | None:
    """None where the token is plainly a real value."""
    if tally.holds != "text":
        return "low"
    if token.lower() in map(str.lower, options.missing_tokens) or not token.isalpha():
        return "medium"
    if token.lower() == "na" and _is_among_codes(token, tally):
        return None
    if token.lower() == "none" and count > 1 and tally.distinct <= _FEW_LEVELS:
        return None
    # `Nan` and `Null` are names, and `none` is an answer.
    return "warning" if token.lower() == "none" or token in ("Na", "Nan", "Null") else "medium"


def _is_among_codes(token: str, tally: Tally) -> bool:
    """As Namibia, North America or sodium is."""
    code = {"NA": "^[A-Z]{2,5}$", "Na": "^[A-Z][a-z]?$"}.get(token, "^[a-z]{2}$")
    return tally.share(BARE.str.contains(code)) > 0.5


def in_table(survey: Survey) -> Iterator[Suspicion]:
    for name, tally in survey.tallies.items():
        if tally.is_blank is None:
            continue
        rows = survey.grid.places["row"].filter(tally.is_blank)
        fills = _fills(tally)
        # Only a number is filled in unasked: a made-up name or date is worse than none.
        proposed = fills[:1] if tally.holds == "number" and tally.blanks <= tally.present else []
        yield Suspicion(
            kind="empty",
            column=name,
            risk="warning",
            evidence=f"{len(rows):,} of {counted(survey.grid.height, 'cell')} "
            f"{'is' if len(rows) == 1 else 'are'} empty",
            fix=next(iter(proposed), None),
            rows=rows,
            yields=True,
            alternatives=(*fills[len(proposed) :], DropRows(column=name, values=("",))),
        )


def _fills(tally: Tally) -> list[Fix]:
    if tally.holds == "number" and not tally.is_identifier:
        fills = [Impute(column=tally.name, method=method) for method in ("median", "mean")]
    elif tally.is_categorical and not tally.is_identifier and tally.distinct <= MANY_VALUES:
        fills = [Impute(column=tally.name, method="mode")]
    else:
        return []
    return [fitted for fill in fills if (fitted := fill.fitted(tally.open)).value]
