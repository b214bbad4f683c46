# ruff: noqa: E501
"""Contracts as the other tools' users write them, run by those tools and by tabvet."""

import json

import pytest
from formats.test_export_and_peers import DATACONTRACT
from servers.environments import run, tool

import tabvet

# A field, the values that it accepts, and those that it refuses.
FIELDS = [
    ({"type": "integer"}, ["007", "+5", "-0"], ["1.5", "1e3", "x"]),
    ({"type": "integer", "bareNumber": False}, ["$5", "-5 kg"], ["5.5 kg", "kg"]),
    ({"type": "number"}, ["1e3", ".5", "5.", "+1"], ["1,5", "0x10"]),
    ({"type": "number", "bareNumber": False, "groupChar": ","}, ["€1,200.5", "95 %"], ["1-2", "n/a"]),
    ({"type": "number", "decimalChar": ",", "groupChar": " "}, ["1 234,5"], ["x"]),
    ({"type": "number", "constraints": {"minimum": 0.1, "maximum": 0.3}}, ["0.1", "0.30"], ["0.31", "0"]),
    ({"type": "integer", "constraints": {"enum": [1, 2]}}, ["1", "02"], ["3"]),
    ({"type": "integer", "constraints": {"unique": True}}, ["1", "", ""], ["01"]),
    ({"type": "boolean"}, ["1", "0", "TRUE", "false"], ["yes", "2"]),
    ({"type": "boolean", "trueValues": ["ja"], "falseValues": ["nein"]}, ["ja", "nein"], ["true"]),
    ({"type": "date"}, ["2024-02-29"], ["2023-02-29", "29.02.2024", "2024-02-29T00:00:00"]),
    ({"type": "date", "format": "%d/%m/%Y", "constraints": {"minimum": "02/01/2026"}}, ["02/01/2026", "3/1/2026"], ["01/01/2026", "2026-01-03"]),
    ({"type": "datetime"}, ["2026-01-01T10:00:00Z", "2026-01-01T10:00:00+02:00", "2026-01-01T10:00:00.5"], ["2026-01-01", "2026-01-01T25:00:00"]),
    ({"type": "time"}, ["23:59:59"], ["25:00:00", "noon"]),
    ({"type": "year"}, ["2026", "0999"], ["20260", "x"]),
    ({"type": "yearmonth"}, ["2026-01"], ["2026-13", "2026"]),
    ({"type": "duration"}, ["P1Y2M", "PT1.5S"], ["1 day"]),
    ({"type": "geopoint"}, ["90.5, 45"], ["10,91", "x"]),
    ({"type": "object"}, ['{"a": 1}'], ["[1]", "{a}"]),
    ({"type": "array"}, ["[1]"], ["{}", "[1"]),
    ({"type": "string", "format": "email"}, ["a@example.com"], ["a@", "a b@example.com"]),
    ({"type": "string", "format": "uuid"}, ["123e4567-e89b-12d3-a456-426614174000"], ["123"]),
    ({"type": "string", "format": "uri"}, ["https://example.com/a", "mailto:a@example.com"], ["example"]),
    ({"type": "string", "constraints": {"pattern": "[a-z]+[0-9]"}}, ["ab1"], ["ab12", "Xab1"]),
    ({"type": "string", "constraints": {"minLength": 2, "maxLength": 3}}, ["Zoë", ""], ["a", "abcd"]),
    ({"type": "integer", "missingValues": ["", "-"], "constraints": {"required": True}}, ["1"], ["-", ""]),
]  # fmt: skip

# A property, its values, and whether they pass.
PROPERTIES = [
    ({"logicalType": "string", "required": True}, ["a", ""], False),
    ({"logicalType": "string", "unique": True}, ["a", "A"], True),
    ({"logicalType": "string", "unique": True}, ["a", "a"], False),
    ({"logicalType": "string", "logicalTypeOptions": {"pattern": "[0-9]{2}"}}, ["a12b"], True),
    ({"logicalType": "string", "logicalTypeOptions": {"pattern": "^[0-9]{2}$"}}, ["123"], False),
    ({"logicalType": "string", "logicalTypeOptions": {"maxLength": 3}}, ["Zoë", ""], True),
    ({"logicalType": "string", "logicalTypeOptions": {"minLength": 2}}, ["é"], False),
    ({"logicalType": "integer", "logicalTypeOptions": {"minimum": 1, "maximum": 2}}, ["1", "2"], True),
    ({"logicalType": "integer", "logicalTypeOptions": {"exclusiveMinimum": 1}}, ["1"], False),
    ({"logicalType": "number", "logicalTypeOptions": {"exclusiveMaximum": 2}}, ["1.99"], True),
    ({"logicalType": "string", "quality": [{"metric": "nullValues", "mustBeLessThan": 2}]}, ["a", ""], True),
    ({"logicalType": "string", "quality": [{"metric": "nullValues", "mustBeLessThan": 1}]}, ["a", ""], False),
    ({"logicalType": "string", "quality": [{"metric": "nullValues", "mustBeLessOrEqualTo": 25, "unit": "percent"}]}, ["a", ""], False),
    ({"logicalType": "string", "quality": [{"metric": "missingValues", "arguments": {"missingValues": [None, "N/A"]}, "mustBe": 0}]}, ["a", "N/A"], False),
    ({"logicalType": "string", "quality": [{"metric": "invalidValues", "arguments": {"validValues": ["NO"]}, "mustBe": 0}]}, ["NO", ""], True),
    ({"logicalType": "string", "quality": [{"metric": "invalidValues", "arguments": {"validValues": ["NO"]}, "mustBe": 0}]}, ["no"], False),
    ({"logicalType": "string", "quality": [{"metric": "duplicateValues", "mustBe": 0}]}, ["a", "a"], False),
    ({"logicalType": "string", "quality": [{"metric": "nullValues", "mustBeBetween": [1, 2]}]}, ["a", ""], True),
    ({"logicalType": "integer", "quality": [{"type": "sql", "query": "select max({property}) from {object}", "mustBe": 2}]}, ["1", "2"], True),
    ({"logicalType": "integer", "quality": [{"type": "sql", "query": "select count(*) from {object} where a > 1", "mustBe": 0}]}, ["1", "2"], False),
]  # fmt: skip


def table(values):
    return "k,a\n" + "".join('1,"{}"\n'.format(value.replace('"', '""')) for value in values)


@pytest.fixture
def package(write):
    """A resource for each field. Gives the lines that should fail in each."""
    resources, lines = [], {}
    for at, (field, good, bad) in enumerate(FIELDS):
        schema = {"fields": [{"name": "k", "type": "integer"}, {"name": "a", **field}]}
        path = write(f"t{at}.csv", table(good + bad))
        resources.append({"name": path.stem, "path": path.name, "schema": schema})
        lines[path.stem] = set(range(len(good) + 2, len(good + bad) + 2))
    write("datapackage.json", json.dumps({"resources": resources}))
    return lines


@pytest.fixture
def contract(write, odcs):
    """A table for each property. Gives the names of those that should fail."""
    tables = []
    for at, (property, values, _) in enumerate(PROPERTIES):
        write(f"t{at}.csv", table(values))
        properties = [{"name": "k", "logicalType": "integer"}, {"name": "a", **property}]
        tables.append({"name": f"t{at}", "properties": properties})
    server = {"server": "s", "type": "local", "path": "{model}.csv", "format": "csv"}
    write("c.odcs.yaml", json.dumps(odcs(schema=tables, servers=[server])))
    return {f"t{at}" for at, (_, _, passes) in enumerate(PROPERTIES) if not passes}


def test_tabvet_on_a_data_package(package):
    tables = tabvet.check(contract="datapackage.json").tables
    assert {t.name: {f.line for c in t.checks for f in c.failures} for t in tables} == package


@pytest.mark.service("peers")
def test_frictionless_on_a_data_package(package):
    program = tool("frictionless", "frictionless==5.21.0")
    report = json.loads(run(program, "validate", "--json", "datapackage.json", check=False).stdout)
    assert {t["name"]: {e["rowNumber"] for e in t["errors"]} for t in report["tasks"]} == package


def test_tabvet_on_odcs(contract):
    tables = tabvet.check(contract=tabvet.Contract.load("c.odcs.yaml", allow_sql=True)).tables
    unsound = {table.name: table.outcome for table in tables if table.outcome != "pass"}
    assert unsound == dict.fromkeys(contract, "fail")


@pytest.mark.service("peers")
def test_datacontract_on_odcs(contract, tmp_path):
    output = ("--output", "theirs.json", "--output-format", "json")
    run(tool(*DATACONTRACT), "test", "c.odcs.yaml", *output, check=False)
    checks = json.loads((tmp_path / "theirs.json").read_text(encoding="utf-8"))["checks"]
    unsound = {check["model"]: check["result"] for check in checks if check["result"] != "passed"}
    assert unsound == dict.fromkeys(contract, "failed")
