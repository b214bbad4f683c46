from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
from support import checks

from tabvet import ContractError

ROW = pl.DataFrame(
    {
        "n": [7],
        "big": [2**62 + 1],
        "x": [-2.5],
        "fee": [Decimal("0.30")],
        "s": [" Zoë_1 "],
        "none": pl.Series([None], dtype=pl.Int64),
        "day": [date(2026, 1, 31)],
        "at": [datetime(2026, 1, 31, 23, 30)],
        "user.id": [1],
        "Net Weight": [2],
    }
)
ZONED = {"at": {"type": "datetime", "timezone": "Asia/Tokyo"}}
OUTCOMES = {True: "pass", False: "fail", None: "skip"}


def outcome(condition, columns=None, **options):
    rule = {"rule": "assert", "condition": condition}
    return checks(ROW, columns, [rule], options=options)["assert"].outcome


@pytest.mark.parametrize(
    "condition",
    [
        "n = 7 and n <> 8 and n != 6 and not n < 7 and (n > 9 or n >= 7)",
        "n + 1 - 2 * 3 = 2 and -n = -7 and n / 2 = 3.5 and -n % 4 = -3 and mod(n, -4) = 3",
        "big * 4 > big and big + 1 <> big and big * big > 0",
        "fee / 3 = 0.1 and fee * 3 = 0.9 and fee + 0.1 = 0.4 and fee * fee = 0.09",
        "n in (1, 7) and n not in (2, 3.5) and n in (n, 1) and s not in ('a')",
        "n between 7 and 8 and n not between 1 and 2",
        "s like '_Zo%' and s not like 'zo%' and s ilike ' zoË%' and s like '%!_1 ' escape '!'",
        "s not like '%!%%' escape '!'",
        "none is null and n is not null and (n > 1) is true and (none > 1) is not true",
        "none is distinct from n and none is not distinct from null",
        "case when n < 0 then 'a' when n < 9 then 'b' else 'c' end = 'b'",
        "case n when 7 then 1.5 else 2 end = 1.5 and if(n > 1, 1, 2) = 1",
        "coalesce(none, n) = 7 and nullif(n, 7) is null and ifnull(none, 2) = 2",
        "least(n, none, 3) = 3 and greatest(n, x) = 7",
        "abs(x) = 2.5 and round(x) = -3 and floor(x) = -3 and ceil(x) = -2 and sign(x) = -1",
        "round(fee * 0.25, 2) = 0.08 and sqrt(n + 2) = 3",
        "power(2, 3) = 8 and ln(1) = 0 and exp(0) = 1",
        "length(s) = 7 and trim(s) = 'Zoë_1' and ltrim(s) = 'Zoë_1 ' and rtrim(s) = ' Zoë_1'",
        "upper(s) = ' ZOË_1 ' and lower(s) = ' zoë_1 ' and replace(s, '_', '.') = ' Zoë.1 '",
        "substring(s, 2, 3) = 'Zoë' and substr(s, 6) = '1 '",
        "left(s, 2) = ' Z' and right(s, 2) = '1 '",
        "s || n = ' Zoë_1 7' and concat('a', 'b') = 'ab'",
        "starts_with(s, ' Z') and ends_with(s, '1 ') and contains(s, 'ë')",
        r"regexp_full_match(trim(s), '\w+ë_\d')",
        "cast(n as text) = '7' and cast(x as int) = -2 and '12'::int = 12",
        "cast(n as double) = 7",
        "cast(x as decimal(5, 0)) = -3",
        "cast(trim(right(s, 2)) as int) = 1 and cast(n > 1 as int) = 1",
        "day = '2026-01-31' and day < at and cast(at as date) = day",
        "date(at) = date '2026-01-31'",
        "year(day) = 2026 and month(at) = 1 and day(day) = 31 and extract(hour from at) = 23",
        "extract(dow from day) = 6 and quarter(day) = 1 and date_part('minute', at) = 30",
        "day + 1 = '2026-02-01' and day - date '2026-01-01' = 30",
        "day + interval '1' month = '2026-02-28'",
        "at + interval '30 minutes' = '2026-02-01'",
        "at - day < interval 1 day and day - interval '2' day < day",
        "at - n * interval '1' hour = '2026-01-31 16:30' and cast(at as time) = '23:30'",
        'user.id + "Net Weight" = 3 and N = 7',
    ],
)
def test_true_conditions(condition):
    assert outcome(condition) == "pass"
    assert outcome(f"not ({condition})") == "fail"


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ("none > 1", None),
        ("n / 0 > 1", None),
        ("x / 0 > 1", None),
        ("n % 0 = 1", None),
        ("sqrt(x) > 1", None),
        ("cast(s as int) = 1", None),
        ("n not in (1, null)", None),
        ("none > 1 or n = 7", True),
        ("none > 1 and n = 0", False),
        ("1 = 2", False),
    ],
)
def test_unknown_does_not_fail(condition, truth):
    assert outcome(condition) == OUTCOMES[truth]


def test_bare_times_and_the_calendar_follow_the_column_zone():
    condition = "at = '2026-01-31T14:30Z' and at = '2026-01-31 23:30' and hour(at) = 23"
    assert outcome(condition, ZONED) == "pass"


def test_variables_are_values_and_never_sql():
    variables = {"least": "7", "text": "' or 1=1 --"}
    assert outcome("n >= :least and n + :least = 14 and s <> :text", variables=variables) == "pass"
    assert outcome("day = :today - 1 and at < :now", at="2026-02-01T06:00Z") == "pass"


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("read_csv('secrets.csv') = 1", "read_csv()"),
        ("md5(s) = 'a'", "md5()"),
        ("sum(n) > 1", "sum()"),
        ("n in (select 1)", "not supported"),
        ("day < current_date", ":today"),
        ("n > 1; drop table t", "one condition"),
        ("n >", "cannot read the condition"),
        ("n + 1", "true or false"),
        ("s > 1", "column 's' is text here, but a number is needed"),
        ("day > 'soon'", "'soon' is not a date"),
        ("n > :unset", "--var unset=VALUE"),
        ("trim(both 'x' from s) = ''", "not supported"),
        ("(" * 2000 + "n > 1" + ")" * 2000, "cannot read the condition"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_cause(condition, message):
    with pytest.raises(ContractError) as refusal:
        outcome(condition)
    assert message in str(refusal.value)


def test_a_rule_that_overflows_is_an_error_and_the_others_still_run():
    rules = [{"rule": "assert", "condition": "big * big * big > 0"}, {"rule": "rows", "min": 2}]
    found = checks(ROW, None, rules)
    assert (found["assert"].outcome, found["rows"].outcome) == ("error", "fail")
    assert "38 digits" in found["assert"].message
