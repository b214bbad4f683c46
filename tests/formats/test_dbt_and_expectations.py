# ruff: noqa: E501
import json

import pytest

import tabvet

DATA = "id,word,n,at\n1,ab,5,2026-03-08 00:00\n1,b,-1,\n2,,7,\n3,ab,0,\n"


@pytest.mark.parametrize(
    ("column", "test", "found"),
    [
        ("id", "unique", {"unique:id": [2]}),
        ("word", "not_null", {"not_null:word": [3]}),
        ("word", "{not_null: {config: {where: id <> '2'}}}", {}),
        ("word", "{not_null: {config: {enabled: false}}}", {}),
        ("word", "{accepted_values: {values: [ab]}}", {"set:word": [2]}),
        ("word", "{accepted_values: {arguments: {values: [ab]}, name: known}}", {"known": [2]}),
        ("word", "{dbt_utils.not_accepted_values: {values: [b]}}", {"not_accepted:word": [2]}),
        ("word", "{dbt_utils.not_null_proportion: {at_least: 0.8}}", {"complete:word": "fail"}),
        ("at", "dbt_utils.not_constant", {"distinct:at": "fail"}),
        ("n", "{dbt_utils.accepted_range: {min_value: 0, inclusive: false}}", {"range:n": [2, 4]}),
        ("word", "{dbt_utils.expression_is_true: {expression: like 'a%'}}", {"expression:word": [2]}),
        ("n", "{dbt_expectations.expect_column_values_to_be_between: {max_value: 5}}", {"range:n": [3]}),
        ("n", "{not_null: {where: \"{{ var('x') }}\"}}", {"not_null:n": "error"}),
        ("n", "{not_null: {colour: red}}", {"not_null:n": "error"}),
        ("n", "{dbt_utils.expression_is_true: {expression: '>= 0', where: id < 2}}", {"expression:n": [2]}),
        ("n", "{dbt_utils.expression_is_true: {expression: '> id * 2'}}", {"expression:n": [2, 4]}),
        ("n", "my_macro", {"my_macro:n": "error"}),
    ],
)  # fmt: skip
def test_dbt_tests(verdicts, column, test, found):
    document = f"models: [{{name: t, columns: [{{name: {column}, data_tests: [{test}]}}]}}]"
    assert verdicts(DATA, document) == found


@pytest.mark.parametrize(("threshold", "outcome"), [(">2", "fail"), (">3", "warn")])
def test_dbt_warns_below_its_error_threshold(write, threshold, outcome):
    test = {"not_null": {"column_name": "at", "config": {"error_if": threshold}}}
    document = {"models": [{"name": "t", "tests": [test]}]}
    assert tabvet.check(write("t.csv", DATA), document).outcome == outcome


def test_dbt_source_freshness_is_inherited_and_overridden(write):
    limits = {"warn_after": {"count": 12, "period": "hour"}}
    limits["error_after"] = {"count": 3, "period": "day"}
    strict = {"name": "b", "freshness": {"error_after": {"count": 1, "period": "day"}}}
    tables = [{"name": "a"}, strict, {"name": "c", "freshness": None}]
    source = {"name": "raw", "loaded_at_field": "at", "freshness": limits, "tables": tables}
    data, document = write("t.csv", DATA), {"sources": [source]}
    outcomes = [tabvet.check(data, document, table=t, at="2026-03-10").outcome for t in "abc"]
    assert outcomes == ["warn", "fail", "pass"]


def test_dbt_relationships_with_sources_given_on_import(cli, write):
    test = {"relationships": {"to": "ref('people')", "field": "id"}}
    write(
        "schema.yml",
        json.dumps({"models": [{"name": "t", "columns": [{"name": "id", "tests": [test]}]}]}),
    )
    write("seeds/t.csv", DATA)
    write("seeds/people.csv", "id\n1\n2\n")
    assert cli("import", "schema.yml", "--source", "seeds/{table}.csv", "--put").exit_code == 0
    assert 't.csv:5  id "3"  is not in people' in cli("check").stdout


@pytest.mark.parametrize(
    ("kind", "arguments", "found"),
    [
        ("column_values_to_not_be_null", {"column": "word", "mostly": 0.75}, {}),
        ("column_values_to_not_be_null", {"column": "word", "mostly": 0.76}, {"not_null:word": [3]}),
        ("column_values_to_be_in_set", {"column": "word", "value_set": ["ab"], "mostly": 0.7}, {"set:word": [2]}),
        ("column_values_to_not_be_in_set", {"column": "n", "value_set": [7.0]}, {"not_be_in_set:n": [3]}),
        ("column_values_to_be_between", {"column": "n", "min_value": 0, "max_value": None}, {"range:n": [2]}),
        ("column_values_to_be_between", {"column": "n", "min_value": 0, "row_condition": 'word=="ab"'}, {}),
        ("column_values_to_be_between", {"column": "n", "min_value": {"$PARAMETER": "x"}}, "error"),
        ("column_values_to_match_regex", {"column": "word", "regex": "a"}, {"regex:word": [2]}),
        ("column_values_to_not_match_regex", {"column": "word", "regex": "^b"}, {"not_match_regex:word": [2]}),
        ("column_value_lengths_to_equal", {"column": "word", "value": 2}, {"length:word": [2]}),
        ("column_values_to_be_of_type", {"column": "word", "type_": "int64"}, {"type:word": [1, 2, 4], "schema": "warn"}),
        ("column_mean_to_be_between", {"column": "n", "min_value": 2.75}, {}),
        ("column_mean_to_be_between", {"column": "n", "min_value": 2.75, "strict_min": True}, {"metric:n:mean": "fail"}),
        ("compound_columns_to_be_unique", {"column_list": ["id", "word"]}, {}),
        ("column_pair_values_to_be_equal", {"column_A": "id", "column_B": "id"}, {}),
        ("table_row_count_to_equal", {"value": 3}, {"rows": "fail"}),
        ("table_columns_to_match_ordered_list", {"column_list": ["id", "n", "word", "at"]}, {"schema": "fail"}),
        ("column_to_exist", {"column": "gone"}, {"schema": "fail"}),
        ("column_kl_divergence_to_be_less_than", {"column": "n"}, "error"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("key", ["type", "expectation_type"])
def test_expectations(verdicts, key, kind, arguments, found):
    suite = {"expectations": [{key: f"expect_{kind}", "kwargs": arguments, "meta": {}}]}
    assert verdicts(DATA, suite) == ({f"expect_{kind}:n": found} if found == "error" else found)
