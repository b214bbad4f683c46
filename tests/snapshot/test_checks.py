import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabvet


def failures(report, *keys):
    (check,) = report["sources"][0]["checks"]
    return [tuple(each.get(key) for key in keys) for each in check["failures"]]


def column(*values):
    return [{"x": value} for value in values]


def test_the_whole_report(run):
    content = "id,score\n1,10\n1,\n"
    report = run(content, unique_columns=["id"], required_columns=["name"])
    configuration = {
        "max_bytes": 1048576,
        "max_columns": 100,
        "max_reported_failures": 100,
        "max_rows": 10000,
        "not_null_columns": [],
        "numeric_ranges": [],
        "required_columns": ["name"],
        "unique_columns": ["id"],
    }
    compact = json.dumps(configuration, separators=(",", ":")).encode()
    failed = {"outcome": "fail", "failure_count": 1, "truncated": False}
    missing = {"row": None, "column": "name", "value": None, "reason": "missing_column"}
    repeat = {"row": 2, "column": "id", "value": "1", "reason": "duplicate_value", "first_row": 1}
    assert report.to_dict() == {
        "outcome": "fail",
        "configuration": configuration,
        "configuration_digest": hashlib.sha256(compact).hexdigest(),
        "reported_failure_limit": 1000,
        "sources": [
            {
                "source_id": "s0",
                "source_digest": hashlib.sha256(content.encode()).hexdigest(),
                "row_count": 2,
                "columns": ["id", "score"],
                "profile": [
                    {"column": "id", "null_count": 0, "distinct_count": 1},
                    {"column": "score", "null_count": 1, "distinct_count": 1},
                ],
                "checks": [
                    {"check": "required_column", "column": "name", "first_failure_row": None}
                    | failed
                    | {"failures": [missing]},
                    {"check": "unique", "column": "id", "first_failure_row": 2}
                    | failed
                    | {"failures": [repeat]},
                ],
            }
        ],
    }


def test_the_order_of_the_policy_does_not_count(run):
    a, b = {"column": "a", "min": 1}, {"max": 2, "column": "b"}
    one = run("a,b\n1,2", unique_columns=["a", "b"], numeric_ranges=[a, b])
    other = run("a,b\n1,2", numeric_ranges=[b, a | {"min": 1.0}], unique_columns=["b", "a", "b"])
    assert json.dumps(one) == json.dumps(other)
    assert one["outcome"] == "pass"


def test_csv_quoting_and_line_ends(run):
    content = '\ufeffx,"y ""z"""\r\n"a,\r\n""b""",1\n"",2\r\n"a,\r\n""b""",3'
    report = run(content, unique_columns=["x"])
    assert report["sources"][0]["columns"] == ["x", 'y "z"']
    assert report["sources"][0]["profile"][0]["null_count"] == 1
    assert failures(report, "row", "value") == [(3, 'a,\r\n"b"')]


@pytest.mark.parametrize("content", ["x\n1\n\n2\n", "x\n1\n\n", 'x\r\n1\r\n""', "x\r\n1\r\n\r\n"])
def test_an_empty_line_of_one_column_is_null(run, content):
    assert failures(run(content, not_null_columns=["x"]), "row") == [(2,)]


@pytest.mark.parametrize("name", ["*", "^x$", "a;b", "sep=;", "__tabvet_row", "BZh91AY&SY", "row"])
def test_nothing_is_detected_in_a_header(run, name):
    assert failures(run(f"{name}\na\na\n", unique_columns=[name]), "row", "value") == [(2, "a")]


def test_csv_numbers(run):
    numbers = ["5", "+5", "005", "5.", ".5", "5E-1", "-0", ""]
    others = [" 5", "5 ", "0x5", "1_0", "NaN", "Infinity", "1e999", "٥", "true", "5\n"]
    content = "x\n" + "".join(f'"{cell}"\n' for cell in [*numbers, *others, "-1", "5.1"])
    report = run(content, numeric_ranges=[{"column": "x", "min": 0, "max": 5}])
    assert failures(report, "value", "reason") == [
        *((cell, "not_numeric") for cell in others),
        ("-1", "below_min"),
        ("5.1", "above_max"),
    ]


def test_csv_cells_compare_as_written(run):
    report = run("x,y\n1,\n1.0,\n,\n,\nn/a,\nn/a,\nn/a,\n", unique_columns=["x"])
    assert failures(report, "row", "first_row") == [(6, 5), (7, 5)]


def test_json_values_compare_by_type(run):
    rows = column(1, "1", True, "true", 1.0, None, "null", None, 2**53, 2**53 + 1, 10**21, 1e21)
    assert failures(run(rows, unique_columns=["x"]), "row", "first_row") == [(5, 1), (12, 11)]


def test_only_json_numbers_are_numeric(run):
    report = run(column(1, "1", True, None, "", 2.5), numeric_ranges=[{"column": "x", "max": 2}])
    assert failures(report, "value") == [("1",), (True,), ("",), (2.5,)]


def test_json_columns_and_nulls(run):
    report = run([{"b": ""}, {"2": 1, "a": 1}, {}, {"b": None}], not_null_columns=["b"])
    assert report["sources"][0]["columns"] == ["b", "2", "a"]
    assert failures(report, "row") == [(2,), (3,), (4,)]


def test_rows_with_no_keys(run):
    assert failures(run([{}], unique_columns=["x"]), "reason") == [("missing_column",)]


def test_names_match_exactly(run):
    assert failures(run("ID\n1", not_null_columns=["id"]), "reason") == [("missing_column",)]


def test_values_are_cut_only_in_the_report(run):
    rows = column("😀" * 256 + "a", "😀" * 256 + "b", "😀" * 256 + "a")
    assert failures(run(rows, unique_columns=["x"]), "row", "value") == [(3, "😀" * 256)]


cells = st.sampled_from([None, 1, 2, 3, "1"])
tables = st.lists(st.dictionaries(st.sampled_from("ab"), cells), min_size=1, max_size=12)


@given(st.lists(tables, min_size=1, max_size=3))
def test_each_check_agrees_with_a_plain_loop(tables):
    sources = [{"source_id": f"s{n}", "format": "json", "rows": t} for n, t in enumerate(tables)]
    policy = {"not_null_columns": ["a", "b"], "unique_columns": ["a", "b"]}
    policy["numeric_ranges"] = [{"column": "a", "max": 2}, {"column": "b", "min": 2}]
    report = tabvet.check_snapshot({"sources": sources}, policy)
    for rows, source in zip(tables, report["sources"], strict=True):
        for check in (each for each in source["checks"] if each["column"] in source["columns"]):
            values = [row.get(check["column"]) for row in rows]
            allowed = (None, 1, 2) if check["column"] == "a" else (None, 2, 3)
            fails = {
                "not_null": [value is None for value in values],
                "unique": [v is not None and v in values[:at] for at, v in enumerate(values)],
                "numeric_range": [value not in allowed for value in values],
            }[check["check"]]
            expected = [row for row, failed in enumerate(fails, 1) if failed]
            assert [each["row"] for each in check["failures"]] == expected


def test_whole_numbers_are_not_rounded_into_range(run):
    bound = 2**53
    values = [bound + 1, bound, -bound - 1, -bound, 2 * bound]
    ranges = [{"column": "x", "min": -bound, "max": bound}]
    for table in (column(*values), "\n".join(map(str, ["x", *values]))):
        found = failures(run(table, numeric_ranges=ranges), "row", "reason")
        assert found == [(1, "above_max"), (3, "below_min"), (5, "above_max")]
