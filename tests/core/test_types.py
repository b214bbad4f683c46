import re
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import checks, failing_rows

from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.model import grammar
from tabvet.model.types import TEXT, Spelling


def read(texts, **spelling):
    value = Column("c", TEXT, Spelling(**spelling)).value
    frame = pl.DataFrame({"c": texts}, schema={"c": pl.String})
    return frame.select(to_polars(value)).to_series().to_list()


def moment(*parts):
    return datetime(2026, 1, 5, *parts)


@pytest.mark.parametrize(
    ("spelling", "fitting", "misfits"),
    [
        ({"type": "bool"}, {"true": True, " FALSE ": False, "tRuE": True}, ["1", "yes", "t"]),
        (
            {"type": "bool", "true_values": ("Y", 1), "false_values": ("N",)},
            {"y": True, "1": True, "N": False},
            ["true", "0"],
        ),
        (
            {"type": "int"},
            {"0": 0, "-0": 0, " -12 ": -12, "9" * 18: 10**18 - 1},
            ["007", "-01", "+5", "1.0", "1e3", "1" * 19, "-" + "1" * 19, "٣", "1\n", " "],
        ),
        (
            {"type": "real"},
            {"1.5": 1.5, "+.5": 0.5, "5.": 5.0, "007": 7.0, " 1E-2": 0.01},
            ["inf", "nan", "1e999", "1,5", "0x10", ".", "1_0"],
        ),
        (
            {"type": "decimal", "precision": 4, "scale": 2},
            {
                "12.30": Decimal("12.3"),
                "-.5": Decimal("-0.5"),
                "+1.230": Decimal("1.23"),
                "5.": Decimal(5),
            },
            ["1.239", "123", "1e1", "."],
        ),
        (
            {"type": "date"},
            {"2024-02-29": date(2024, 2, 29), " 0001-01-01": date.min},
            ["2026-02-30", "2026-1-5", "26-01-05", "0000-01-01", "2026-01-05 00:00:00"],
        ),
        (
            {"type": "time"},
            {"07:30": time(7, 30), "23:59:59.5": time(23, 59, 59, 500000)},
            ["7:30", "24:00:00", "23:59:60"],
        ),
        (
            {"type": "datetime"},
            {
                "2026-01-05 10:00:00": moment(10),
                "2026-01-05T10:00": moment(10),
                "2026-01-05T10:00:00.25Z": moment(10, 0, 0, 250000),
                "2026-01-05 10:00:00-05:30": moment(15, 30),
                "2026-01-05T10:00+01": moment(9),
            },
            ["2026-01-05", "2026-01-05 23:59:60", "2026-01-05 24:00:00", "2026-01-05  1:00:00"],
        ),
        (
            {"type": "datetime", "timezone": "Europe/Berlin"},
            {"2026-01-05 10:00:00": moment(9), "2026-01-05 10:00:00Z": moment(10)},
            ["2026-03-29 02:30:00"],
        ),
        (
            {"type": "date", "format": "%d.%m.%Y"},
            {"05.01.2026": date(2026, 1, 5), "5.1.2026": date(2026, 1, 5)},
            ["05.01.26", "31.02.2026", "2026-01-05"],
        ),
        ({"type": "date", "format": "%Y%m%d"}, {"20260105": date(2026, 1, 5)}, ["2026015"]),
        ({"type": "date", "format": "%b %Y"}, {"Jan 2026": date(2026, 1, 1)}, ["Foo 2026"]),
        (
            {"type": "datetime", "format": "%m/%d/%Y %I:%M %p"},
            {"1/5/2026 3:04 PM": moment(15, 4)},
            ["1/5/2026 13:04 PM"],
        ),
        (
            {"type": "datetime", "format": "%Y-%m-%d %H:%M:%S.%f%z"},
            {"2026-01-05 10:00:00.5+01:00": moment(9, 0, 0, 500000)},
            ["2026-01-05 10:00:00.5"],
        ),
        (
            {"type": "real", "decimal_mark": ",", "thousands": "."},
            {"1.234,5": 1234.5, "1234": 1234.0},
            ["1.5", "1,2,3"],
        ),
        (
            {"type": "int", "thousands": ",", "prefix": "$"},
            {"$1,200": 1200, "-$5": -5, "$-5": -5, "7": 7, "12,34,567": 1234567},
            ["1,20", "€5", "$"],
        ),
        ({"type": "real", "suffix": "kg"}, {"5 kg": 5.0, "1.5kg": 1.5}, ["5 g", "kg", "5 5 kg"]),
    ],
    ids=lambda part: "-".join(map(str, part.values())) if "type" in part else "",
)
def test_text_is_read_by_the_grammar(spelling, fitting, misfits):
    assert read([*fitting, None], **spelling) == [*fitting.values(), None]
    for order in (misfits, misfits[::-1]):
        assert read(order, **spelling) == [None] * len(misfits)


@given(st.lists(st.text("0123456789-+. e", max_size=5), max_size=40))
def test_quick_parsers_take_nothing_that_the_grammar_refuses(texts):
    for name, pattern, parse in (("int", grammar.INT, int), ("real", grammar.REAL, float)):
        expected = [parse(t) if re.fullmatch(pattern, t.strip()) else None for t in texts]
        assert read(texts, type=name) == [None if e in (1e999, -1e999) else e for e in expected]


@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)),
            st.sampled_from("T "),
            st.sampled_from(["seconds", "milliseconds", "microseconds"]),
            st.sampled_from(["", "Z", "+02:00", "-0930"]),
        ),
        max_size=6,
    )
)
def test_datetimes_agree_with_python(parts):
    texts = [when.isoformat(between, digits) + offset for when, between, digits, offset in parts]
    parsed = map(datetime.fromisoformat, texts)
    expected = [(p.astimezone(UTC) if p.tzinfo else p).replace(tzinfo=None) for p in parsed]
    assert read(texts, type="datetime") == expected


@pytest.mark.parametrize("odd", ["2026-01-05  1:00:00", "2026-01-05 23:59:60", "2026-01-05", None])
def test_one_odd_datetime_among_many_is_found(odd):
    texts = ["2026-01-05 10:00:00"] * 30_000
    assert read([*texts, odd, *texts], type="datetime")[29_999:30_002] == [
        moment(10),
        None,
        moment(10),
    ]


@pytest.mark.parametrize(
    ("values", "spec", "failing"),
    [
        ([1, 2], {"type": "real"}, []),
        ([1.0, 1.5, 2.0**53, 2.0**54, float("inf"), float("nan")], {"type": "int"}, [2, 4, 5]),
        ([moment(), moment(0, 1)], {"type": "date"}, [2]),
        ([0.1, 0.125, 1e-7], {"type": "decimal", "scale": 2}, [2, 3]),
        ([Decimal("1.50"), Decimal("2.00")], {"type": "int"}, [1]),
        ([20260105, 5], {"type": "date", "format": "%Y%m%d"}, [2]),
        ([1, 0], {"type": "bool"}, [1, 2]),
        ([True], {"type": "int"}, [1]),
        ([[1], None], {"type": "int"}, [1]),
        ([1.5, -999.0], {"type": "int", "missing": [-999, "NA"]}, [1]),
    ],
)
def test_stored_values_fit_by_their_value(values, spec, failing):
    assert failing_rows(checks(pl.DataFrame({"c": values}), {"c": spec})["type:c"]) == failing


@pytest.mark.parametrize(
    ("cells", "type", "cause"),
    [
        (
            "31/01/2026 01/02/2026",
            "date",
            'day-first dates. To accept them: c: {type: date, format: "%d/%m/%Y"}',
        ),
        ("03/01/2026", "date", "day-first or month-first"),
        ("1,5 2,25", "real", 'a decimal comma. To accept them: c: {type: real, decimal_mark: ","}'),
        ("1,234 12", "int", "thousands separators"),
        ("5kg 7.5kg", "real", 'the unit kg. To accept them: c: {type: real, suffix: "kg"}'),
        (
            "12.0 3.0",
            "int",
            "as pandas does in a column with gaps. To accept them: c: {type: real}",
        ),
        ("45292 45293", "date", "spreadsheet serial"),
        ("1 2 Total", "int", "totals row"),
        ("kg 1 2", "int", "units row"),
        ("1 NA 2", "int", 'c: {type: int, missing: ["NA"]}'),
        ("007 12", "int", "c: {type: text}"),
        ("yes no", "bool", 'true_values: ["yes"]'),
    ],
)
def test_a_type_failure_names_its_likely_cause(cells, type, cause):
    found = checks(pl.DataFrame({"c": cells.split()}), {"c": {"type": type}})
    assert cause in found["type:c"].advice
