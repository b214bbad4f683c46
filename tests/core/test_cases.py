"""Small inputs of kinds that validators are known to get wrong."""

import json

import numpy as np
import polars as pl
import pytest
from support import checks, contract, failing_lines, failing_rows

import tabvet

pytestmark = pytest.mark.usefixtures("plan")


def test_nan_is_missing_and_passes_no_bound():
    found = checks(
        pl.DataFrame({"x": [4.5, float("nan"), None]}), {"x": {"min": 0, "not_null": True}}
    )
    assert found["range:x"].rows_tested == 1
    assert failing_rows(found["not_null:x"]) == [2, 3]


def test_integers_never_pass_through_floats(write):
    data = write("t.csv", "id,x\n9007199254740992,\n,\n9007199254740993,\n")
    found = checks(data, {"id": {"type": "int", "unique": True, "max": 9007199254740992}})
    assert found["unique:id"].outcome == "pass"
    assert failing_rows(found["range:id"]) == [3]


def test_decimals_never_pass_through_floats(write):
    data = write("t.csv", "x\n70000000000000000.00\n0.01\n")
    rule = {"rule": "aggregate", "column": "x", "of": "sum", "min": "70000000000000000.02"}
    check = checks(data, {"x": {"type": "decimal", "scale": 2}}, [rule])["aggregate:x:sum"]
    assert (check.outcome, check.to_dict()["observed"]) == ("fail", "70000000000000000.01")


@pytest.mark.parametrize("type", ["decimal", "real"])
def test_filtered_sum(write, type):
    data = write("t.csv", "kind,fee\nx,0.10\ny,5.00\nx,0.20\n")
    rule = {"rule": "aggregate", "column": "fee", "of": "sum", "min": 0.3, "max": 0.3}
    found = checks(data, {"fee": {"type": type}}, [{**rule, "where": "kind = 'x'"}])
    assert found["aggregate:fee:sum"].outcome == "pass"


def test_infinity_fails_a_bound_and_the_json_is_strict():
    rule = {"rule": "aggregate", "column": "x", "of": "max", "max": 9}
    terms = contract({"x": {"type": "real", "max": 9}}, [rule])
    report = tabvet.check(pl.DataFrame({"x": [2.0, float("inf")]}), terms)
    *_, bounded, largest = json.loads(json.dumps(report.to_dict(), allow_nan=False))["tables"][0][
        "checks"
    ]
    assert (bounded["first_failure_row"], largest["outcome"], largest["observed"]) == (
        2,
        "fail",
        "inf",
    )


def test_na_is_a_value(write):
    data = write("t.csv", "office,region\n1,EU\n2,NA\n3,\n")
    assert failing_rows(checks(data, {"region": {"not_null": True}})["not_null:region"]) == [3]


def test_an_unknown_condition_is_not_tested(write):
    data = write("t.csv", "opened,closed\n3,8\n5,\n9,4\n")
    columns = {"opened": {"type": "int"}, "closed": {"type": "int"}}
    check = checks(data, columns, [{"rule": "assert", "condition": "closed >= opened"}])["assert"]
    assert (check.rows_tested, failing_rows(check)) == (2, [3])


def test_nothing_after_a_filter_skips(write):
    rule = {"rule": "complete", "column": "a", "share": 0.9, "where": "a = 'z'"}
    check = checks(write("t.csv", "a\nx\n"), None, [rule])["complete:a"]
    assert (check.outcome, check.rows_tested, check.observed) == ("skip", 0, None)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_awkward_names(format):
    names = ["ship.day", "Net Weight", 'size "in"', "select", "*", "^x$", "len", "hash", "literal"]
    getattr(pl.DataFrame({name: ["a", "a"] for name in names}), f"write_{format}")(f"t.{format}")
    rules = [{"rule": "distinct", "column": name, "max": 1, "by": "*"} for name in names]
    found = checks(f"t.{format}", {name: {"unique": True, "regex": "b"} for name in names}, rules)
    for name in names:
        assert [(f.row, f.column) for f in found[f"unique:{name}"].failures] == [(2, name)]
        assert (found[f"regex:{name}"].failure_count, found[f"distinct:{name}"].outcome) == (
            2,
            "pass",
        )


def test_names_that_look_like_patterns_are_typed_too(write):
    data = write("t.csv", "*,^x$,^y$\n1,2026-01-01,true\n02,2026-01-01,x\n")
    found = checks(data, {"*": {"type": "int"}, "^x$": {"type": "date"}, "^y$": {"type": "bool"}})
    assert [found[f"type:{name}"].failure_count for name in ("*", "^x$", "^y$")] == [1, 0, 1]
    assert tabvet.check(None, tabvet.infer(data, ranges=True, suggest=True)).outcome == "pass"


def test_names_that_differ_in_case(write):
    data, required = write("t.csv", "sku,SKU\n,1\n2,2\n"), {"not_null": True}
    found = checks(data, {"sku": required, "SKU": required})
    assert (found["not_null:sku"].outcome, found["not_null:SKU"].outcome) == ("fail", "pass")
    (failure,) = checks(data, {"Sku": required})["schema"].failures
    assert "'sku' or 'SKU'" in failure.reason


def test_a_name_matches_but_for_case_and_spaces(write):
    found = checks(write("t.csv", "ID ,b\n1,1\n1,1\n"), {"id": {"unique": True}, "b": {}})
    assert (found["schema"].outcome, found["unique:id"].outcome) == ("warn", "fail")


def test_row_against_line(write):
    data = write("t.csv", 'id,note,qty\n1,"a\nb",5\n2,c,-1\n')
    check = checks(data, {"qty": {"type": "int", "min": 0}})["range:qty"]
    assert (failing_rows(check), failing_lines(check)) == ([2], [4])


def test_a_missing_column_fails_once(write):
    found = checks(write("t.csv", "id\n1\n1\n"), {"id": {"unique": True}, "plan": {"set": ["a"]}})
    outcomes = {id: found[id].outcome for id in ("schema", "set:plan", "unique:id")}
    assert outcomes == {"schema": "fail", "set:plan": "skip", "unique:id": "fail"}
    assert found["schema"].failure_count == 1


def test_a_misspelt_column_in_a_condition_cannot_pass(write):
    found = checks(
        write("t.csv", "price\n1\n"), None, [{"rule": "assert", "condition": "prise = '1'"}]
    )
    assert found["schema"].outcome == "fail"
    assert "Did you mean 'price'?" in found["schema"].failures[0].reason


def test_one_verdict_for_files_and_frames():
    frame = pl.DataFrame({"x": [40, 140, None], "y": [1, 2, 3]})
    frame.write_csv("t.csv")
    frame.write_parquet("t.parquet")
    for data in ("t.csv", "t.parquet", frame, frame.lazy(), frame.to_pandas(), frame.to_arrow()):
        check = checks(data, {"x": {"type": "int", "max": 100}})["range:x"]
        assert (check.rows_tested, failing_rows(check)) == (2, [2])


def test_a_value_that_fails_its_type_is_reported_once(write):
    spec = {"type": "int", "not_null": True, "unique": True, "min": 0, "set": [1]}
    found = checks(write("t.csv", "n\nx\nx\n1\n"), {"n": spec})
    assert [id for id, check in found.items() if check.outcome != "pass"] == ["type:n"]


def test_unique_compares_typed_values_and_shows_them_as_written(write):
    found = checks(
        write("t.csv", "x\n1.5\n0\n1.50\n-0.0\n"), {"x": {"type": "real", "unique": True}}
    )
    assert [(f.value, f.first_row) for f in found["unique:x"].failures] == [
        ("1.50", 1),
        ("-0.0", 2),
    ]


def test_a_shared_hash_decides_nothing(write, monkeypatch):
    monkeypatch.setattr(pl.Expr, "hash", lambda self: self.is_null().cast(pl.UInt64))
    found = checks(write("t.csv", "k\na\nb\nc\nb\n"), {"k": {"unique": True}})
    assert failing_rows(found["unique:k"]) == [4]


def test_regex_matches_the_whole_value_with_ascii_classes():
    frame = pl.DataFrame({"s": ["red", "redwood", "red\n", "7", "٣"]})
    assert failing_rows(checks(frame, {"s": {"regex": r"red|blue|\d"}})["regex:s"]) == [2, 3, 5]


def test_a_table_level_where_limits_every_check(write):
    data = write("t.csv", "k,n\na,1\nb,-1\na,-2\nb,1\n")
    columns = {"n": {"type": "int", "min": 0, "unique": True}}
    found = checks(data, columns, [{"rule": "rows", "max": 2}], where="k = 'a'")
    assert failing_lines(found["range:n"]) == [4]
    assert (found["rows"].observed, found["unique:n"].outcome) == (2, "pass")


@pytest.mark.parametrize(
    ("tolerance", "outcome"), [(1, "pass"), (0, "fail"), ("33.4%", "pass"), ("33.3%", "fail")]
)
def test_tolerance_compares_unrounded(tolerance, outcome):
    check = checks(pl.DataFrame({"n": [1, 2, -1]}), {"n": {"min": 0, "tolerance": tolerance}})[
        "range:n"
    ]
    assert (check.outcome, check.failure_count) == (outcome, 1)


def test_an_untyped_order_puts_9_before_10(write):
    rule = {"rule": "increasing", "column": "n", "order_by": "step"}
    found = checks(write("t.csv", "n,step\n2,10\n1,9\n"), {"n": {"type": "int"}}, [rule])
    assert found["increasing:n"].outcome == "pass"


def test_a_primary_key_takes_its_columns_severity_and_why(write):
    column = {"primary_key": True, "severity": "warning", "why": "ours"}
    found = checks(write("t.csv", "n\n1\n1\n"), {"n": column})["primary_key:n"]
    assert (found.outcome, found.why) == ("warn", "ours")


def test_a_where_that_could_have_no_effect_is_refused(write):
    with pytest.raises(tabvet.TabvetError, match="'where' picks rows"):
        checks(write("t.csv", "n\n1\n"), rules=[{"rule": "cols", "min": 1, "where": "n = 'a'"}])


@pytest.mark.parametrize(
    ("column", "cells", "line"),
    [
        ({"type": "date"}, "20260131", '{type: date, format: "%Y%m%d"}'),
        ({"type": "int"}, "3 kg|NA", '{type: int, suffix: "kg", missing: ["NA"]}'),
        ({"type": "int", "suffix": "g"}, "NA", '{type: int, suffix: "g", missing: ["NA"]}'),
    ],
)
def test_advice_gives_a_line_that_accepts_every_misfit(write, column, cells, line):
    data = write("t.csv", "\n".join(["c", *cells.split("|"), ""]))
    assert checks(data, {"c": column})["type:c"].advice.endswith(line)


def test_a_numeric_missing_code_matches_however_the_number_is_written(write):
    column = {"type": "real", "missing": [-999], "min": 0}
    found = checks(write("t.csv", "n\n-999.0\n-999\n1\nx\n"), {"n": column})
    assert (found["range:n"].outcome, failing_rows(found["type:n"])) == ("pass", [4])


@pytest.mark.parametrize(
    "condition",
    [
        "trunc(x) = -1 and trunc(0 - x) = 1",
        "date_trunc('month', d) = '2026-03-01' and date_trunc('year', d) = '2026-01-01'",
        "date_trunc('week', d) = '2026-03-02' and date_trunc('day', d) = '2026-03-04'",
        "x < :whole and x < :fraction",
    ],
)
def test_truncation_and_numpy_variables(write, condition):
    found = checks(
        write("t.csv", "x,d\n-1.7,2026-03-04 10:00\n"),
        {"x": {"type": "real"}, "d": {"type": "datetime"}},
        [{"rule": "assert", "condition": condition}],
        options={"variables": {"whole": np.int64(1), "fraction": np.float64(0.5)}},
    )
    assert found["assert"].outcome == "pass"


@pytest.mark.parametrize(
    ("condition", "said"), [("strpos(s, 'a') = 1", "strpos"), ("s = :v", "list")]
)
def test_what_a_condition_cannot_use_is_refused_by_name(write, condition, said):
    rules = [{"rule": "assert", "condition": condition}]
    with pytest.raises(tabvet.TabvetError, match=said):
        checks(write("t.csv", "s\na\n"), rules=rules, options={"variables": {"v": [1]}})


def test_mad_skips_where_there_is_no_finite_median():
    frame = pl.DataFrame({"x": [float("inf"), float("-inf")]})
    assert (
        checks(frame, rules=[{"rule": "mad", "column": "x", "max": 3}])["mad:x"].outcome == "skip"
    )
