import json
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from support import checks

import tabvet


def column(logical="string", *quality, name="a", **options):
    written = {"name": name, "logicalType": logical, "quality": list(quality)}
    return written | ({"logicalTypeOptions": options} if options else {})


def cells(*values):
    return "k,a\n" + "".join(f"{at},{value}\n" for at, value in enumerate(values))


@pytest.mark.parametrize(
    ("written", "values", "found"),
    [
        (column(pattern="[0-9]{2}"), ["x12y", "x1y"], {"regex:a": [2]}),
        (column(pattern="^a|b$"), ["ax", "xb", "xa"], {"regex:a": [3]}),
        (column(pattern=r"^a\$"), ["a$x", "a"], {"regex:a": [2]}),
        (column(pattern="(?=a)", maxLength=1), ["aa"], {"regex:a": "error", "length:a": [1]}),
        (column(format="email"), ["a@b.co", "a"], {"kind:a:email": [2]}),
        (column(maxLenght=1), ["a"], {"maxLenght:a": "error"}),
        (column("integer", exclusiveMinimum=0), [1, 0], {"range:a": [2]}),
        (column("integer", minimum=0, exclusiveMinimum=True), [1, 0], {"range:a": [2]}),
        (column("integer", format="u8"), [255, 256, -1], {"u8:a": [2, 3]}),
        (column("integer"), [2**40], {}),
        (column("number", multipleOf=0.01), [19.99, 0.07, 1.005], {"multiple_of:a": [3]}),
        (
            column("date", format="dd.MM.yyyy", minimum="01.02.2026"),
            ["31.01.2026"],
            {"range:a": [1]},
        ),
        (
            column("timestamp", format="YYYY-MM-DDTHH:mm"),
            ["2026-01-31T10:00", "x"],
            {"type:a": [2]},
        ),
        (column("number") | {"physicalType": "DECIMAL(4,2)"}, [1.25, 1.255], {"type:a": [2]}),
        (column("date") | {"physicalType": "timestamp"}, ["2026-01-31 10:00"], {}),
        (column("integr"), [1], {"type:a": "error"}),
        (column() | {"name": "Long name", "physicalName": "a", "required": True}, [""], None),
    ],
)
def test_properties(verdicts, odcs, written, values, found):
    expected = {"type:a": "skip", "not_null:a": [1]} if found is None else found
    assert verdicts(cells(*values), odcs(written)) == expected


VALID = {"metric": "invalidValues", "arguments": {"validValues": ["x", None]}}
MISSING = {"metric": "missingValues", "arguments": {"missingValues": [None, "n/a"]}}


@pytest.mark.parametrize(
    ("quality", "outcome"),
    [
        ({"metric": "nullValues", "mustBe": 0}, "fail"),
        ({"metric": "nullValues", "mustBe": 1}, "pass"),
        ({"metric": "nullValues", "mustBe": 2}, "fail"),
        ({"metric": "nullValues", "mustBeLessThan": 1}, "fail"),
        ({"metric": "nullValues", "mustBeLessThan": 20, "unit": "percent"}, "fail"),
        ({"metric": "nullValues", "mustBeLessOrEqualTo": 20, "unit": "percent"}, "pass"),
        ({"metric": "nullValues", "mustBe": 0, "severity": "info"}, "warn"),
        (MISSING | {"mustBe": 2}, "pass"),
        (VALID | {"mustBe": 2}, "pass"),
        (VALID | {"mustBeLessOrEqualTo": 40, "unit": "percent"}, "pass"),
        (VALID | {"mustBeLessOrEqualTo": 39.9, "unit": "percent"}, "fail"),
        ({"rule": "validValues", "validValues": ["x"]}, "fail"),
        ({"metric": "duplicateValues", "mustBe": 0}, "fail"),
        ({"metric": "duplicateValues", "mustNotBe": 0}, "pass"),
        ({"metric": "rowCount", "mustBeBetween": [1, 5]}, "pass"),
        ({"metric": "rowCount", "mustNotBeBetween": [1, 5]}, "fail"),
        ({"metric": "rowCount", "mustBeGreaterThan": 1, "mustBeLessThan": 5}, "fail"),
        ({"metric": "rowCount", "mustBeAbout": 5}, "error"),
        ({"metric": "entropy", "mustBe": 0}, "error"),
        ({"type": "custom", "engine": "soda", "implementation": "x"}, "error"),
        ({"type": "text", "description": "looks right"}, "pass"),
    ],
)
def test_quality(write, odcs, quality, outcome):
    data = write("t.csv", cells("x", "x", "", "n/a", "null"))
    assert (
        tabvet.check(data, write("c.json", json.dumps(odcs(column("string", quality))))).outcome
        == outcome
    )


def test_yaml_is_not_reinterpreted(verdicts):
    document = """{apiVersion: v3.1.0, kind: DataContract, schema: [{name: t, properties: [{name: a,
      quality: [{metric: invalidValues, mustBe: 0,
        arguments: {validValues: [NO, 010, "12:30"]}}]}]}]}"""
    assert verdicts(cells("NO", "010", "12:30", "8"), document) == {"set:a": [4]}


def test_latency(verdicts, odcs):
    def within(hours):
        level = {"property": "Latency", "value": hours, "unit": "h", "element": "t.a"}
        return verdicts(cells("2026-03-09 00:00"), odcs(column("timestamp"), slaProperties=[level]))

    assert (within(24), within(23)) == ({}, {"freshness:a": "fail"})


def test_latency_with_no_element_is_never_dropped(verdicts, odcs):
    levels = [{"property": "latency", "value": 23, "unit": "h"}]
    one = odcs(column("timestamp"), slaProperties=levels)
    assert verdicts(cells("2026-03-09 00:00"), one) == {"freshness:a": "fail"}
    two = odcs(column("timestamp"), column("date") | {"name": "b"}, slaProperties=levels)
    assert verdicts("a,b\n2026-03-10 00:00,2026-03-10\n", two) == {"freshness": "error"}


def test_relationships_by_id_with_a_local_server(cli, write, odcs):
    child = column("integer") | {"relationships": [{"to": "schema/p1/properties/k1"}]}
    document = odcs(child, servers=[{"server": "s", "type": "local", "path": "{model}.csv"}])
    document["schema"] += [
        {"id": "p1", "name": "p", "properties": [column("integer") | {"id": "k1"}]}
    ]
    write("in/c.yaml", json.dumps(document))
    write("in/t.csv", cells(1, 2))
    write("in/p.csv", cells(1))
    assert "is not in p" in cli("check", "-c", "in/c.yaml").stdout
    assert cli("import", "in/c.yaml", "--put").exit_code == 0
    assert "is not in p" in cli("check").stdout


@pytest.mark.parametrize(
    ("query", "operator", "found"),
    [
        ("SELECT COUNT(*) FROM {object} WHERE {property} < 0;", {"mustBe": 0}, {"sql:a": [2]}),
        ("select avg(x.a) from ${table} x", {"mustBeGreaterThan": 1}, {"sql:a": "fail"}),
        ("select count(distinct a) from t", {"mustBe": 2}, {}),
        ("select count(*) from t join u using (a)", {"mustBe": 0}, {"sql:a": "error"}),
    ],
)
def test_sql_on_a_file_needs_consent(verdicts, odcs, query, operator, found):
    document = odcs(column("integer", {"type": "sql", "query": query} | operator))
    assert verdicts(cells(3, -1), document) == {"sql:a": "error"}
    assert verdicts(cells(3, -1), document, allow_sql=True) == found


@pytest.mark.parametrize(("expected", "code"), [(2, 0), (3, 1)])
def test_any_query_runs_in_a_database(cli, write, odcs, expected, code):
    with closing(sqlite3.connect("shop.sqlite")) as database:
        database.executescript("create table t (a int); insert into t values (1), (2);")
    query = "select count(*) from t x join t y on x.a = y.a"
    write(
        "c.yaml",
        json.dumps(odcs(column("integer", {"type": "sql", "query": query, "mustBe": expected}))),
    )
    assert cli("check", "shop.sqlite#t", "-c", "c.yaml").exit_code == 2
    assert cli("check", "shop.sqlite#t", "-c", "c.yaml", "--allow-sql").exit_code == code


def test_sql_in_a_custom_rule_needs_consent_too(odcs):
    custom = {
        "type": "custom",
        "engine": "tabvet",
        "implementation": "{rule: sql, query: select 1}",
    }
    (rule,) = tabvet.import_contract(odcs(column("string", custom))).document["tables"]["t"][
        "rules"
    ]
    assert rule["rule"] == "unsupported"


def test_no_variable_is_read_without_consent(cli, write, odcs, monkeypatch):
    monkeypatch.setenv("WORD", "hunter2")
    write("hunter2.csv", cells("hunter2"))
    server = {"server": "s", "type": "local", "path": "${WORD}.csv"}
    write("c.yaml", json.dumps(odcs(column(pattern="^${WORD}$"), servers=[server])))
    write("t.csv", cells("x"))
    for words in (["check", "-c"], ["check", "t.csv", "-c"], ["import"]):
        output = cli(*words, "c.yaml").output
        assert ("--allow-env WORD" in output, "hunter2" in output) == (True, False)
    assert cli("check", "-c", "c.yaml", "--allow-env", "WORD").exit_code == 0


def test_a_server_is_imported_but_never_chosen_by_a_direct_run(odcs):
    document = odcs(column(), servers=[{"server": "s", "type": "postgres", "host": "127.0.0.1"}])
    assert tabvet.Contract.load(document).tables["t"].spec.source is None
    assert "postgresql://127.0.0.1" in tabvet.import_contract(document).text


def test_classified_values_are_withheld(write, odcs):
    secret = column(maxLength=1) | {"classification": "Confidential"}
    report = tabvet.check(write("t.csv", cells("hunter2")), odcs(secret))
    assert (report.outcome, "hunter2" in repr(report)) == ("fail", False)


@pytest.mark.parametrize("part", ["schema: 5", "schema: [{properties: []}]", "servers: {a: 1}"])
def test_a_malformed_contract_names_its_line(cli, write, part):
    result = cli("import", write("c.yaml", f"apiVersion: v3.1.0\nkind: DataContract\n{part}\n"))
    assert (result.exit_code, "c.yaml:3: " in result.stderr) == (2, True)


def test_import_never_replaces_a_table_unasked(cli, write, odcs):
    write("c.yaml", json.dumps(odcs(column())))
    before = write("tabvet.yaml", "tables:\n  t: {}  # mine\n").read_text()
    assert cli("import", "c.yaml", "--put").exit_code == 2
    assert Path("tabvet.yaml").read_text() == before
    assert cli("import", "c.yaml", "--put", "--table", "u").exit_code == 0
    assert "# mine" in Path("tabvet.yaml").read_text()


@pytest.mark.parametrize(("value", "outcome"), [(0.3, "pass"), (float("inf"), "fail")])
def test_a_metric_compares_a_float_as_it_prints(value, outcome):
    rule = {"rule": "metric", "of": "max", "columns": ["a"], "must_be": "between 0.3 and 9"}
    assert checks(pl.DataFrame({"a": [value]}), rules=[rule])["metric:a:max"].outcome == outcome
