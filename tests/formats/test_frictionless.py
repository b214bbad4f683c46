# ruff: noqa: E501
import json

import pytest

import tabvet


@pytest.mark.parametrize(
    ("field", "values", "found"),
    [
        ({"type": "integer"}, ["007", "+5", "1.0"], {"type:a": [3]}),
        ({"type": "number", "decimalChar": ",", "groupChar": "."}, ["1.234,5", "x"], {"type:a": [2]}),
        ({"type": "number", "bareNumber": False, "groupChar": ","}, ["€1,200.5", "-95 %", "n/a", "1-2"], {"number:a": [3, 4]}),
        ({"type": "integer", "bareNumber": False, "constraints": {"minimum": 0, "enum": [5]}},
         ["$5", "$5.5"], {"number:a": [2], "range:a": "error", "set:a": "error"}),
        ({"type": "boolean"}, ["1", "TRUE", "yes"], {"type:a": [3]}),
        ({"type": "boolean", "trueValues": ["Y"]}, ["Y", "false", "true"], {"type:a": [3]}),
        ({"type": "date", "format": "fmt:%d/%m/%Y", "constraints": {"minimum": "02/01/2026"}},
         ["03/01/2026", "01/01/2026"], {"range:a": [2]}),
        ({"type": "date", "format": "any", "constraints": {"minimum": "2026-01-01"}},
         ["x"], {"type:a": "error", "range:a": "error"}),
        ({"type": "yearmonth", "constraints": {"maximum": "2026-01"}}, ["2026-02"], {"range:a": [1]}),
        ({"type": "duration"}, ["P1DT2H", "P"], {"duration:a": [2]}),
        ({"type": "geopoint"}, ["90.5, 45", "10,91"], {"geopoint:a": [2]}),
        ({"type": "array"}, ["[1]", "{}"], {"array:a": [2]}),
        ({"constraints": {"pattern": r"\w+"}}, ["José", "a b"], {"regex:a": [2]}),
        ({"categories": [{"value": "😀", "label": "glad"}]}, ["😀", "x"], {"set:a": [2]}),
        ({"missingValues": ["-"], "constraints": {"required": True}}, ["x", "-"], {"not_null:a": [2]}),
        ({"constraints": {"jsonSchema": {}}}, ["x"], {"jsonSchema:a": "error"}),
    ],
)  # fmt: skip
def test_fields(verdicts, field, values, found):
    text = "k,a\n" + "".join(f'1,"{value}"\n' for value in values)
    assert verdicts(text, {"fields": [{"name": "k"}, {"name": "a", **field}]}) == found


@pytest.mark.parametrize(
    ("match", "passing"),
    [("exact", "ab"), ("equal", "ab ba"), ("subset", "ab ba abc"), ("superset", "ab ba a")],
)
def test_fields_match(verdicts, match, passing):
    schema = {"fields": [{"name": "a"}, {"name": "b"}], "fieldsMatch": match}
    texts = {header: f"{','.join(header)}\n" * 2 for header in ("ab", "ba", "abc", "a")}
    assert [h for h, text in texts.items() if not verdicts(text, schema)] == passing.split()


def test_keys_in_their_older_forms(verdicts):
    schema = {
        "fields": [{"name": name} for name in ("id", "boss", "x")],
        "primaryKey": "id",
        "uniqueKeys": [["boss", "x"]],
        "foreignKeys": [{"fields": "boss", "reference": {"resource": "", "fields": "id"}}],
    }
    found = verdicts("id,boss,x\n1,1,\n2,1,\n2,9,a\n", schema)
    assert found == {"primary_key:id": [3], "foreign_key:boss": [3]}


def test_a_package_with_a_dialect_and_a_schema_file(write):
    resource = {"name": "t", "path": "t.csv", "schema": "s.json", "encoding": "cp1252"}
    resource["dialect"] = {"delimiter": ";", "header": False, "nullSequence": "?"}
    write("p/s.json", json.dumps({"fields": [{"name": "n", "type": "integer"}, {"name": "w"}]}))
    write("p/t.csv", "?;é\nx;b\n".encode("cp1252"))
    report = tabvet.check(
        contract=write("p/datapackage.json", json.dumps({"resources": [resource]}))
    )
    (failed,) = [check for check in report.checks if check.outcome != "pass"]
    assert (failed.id, failed.first_failure_row, failed.origin) == ("type:V1", 2, "p/s.json:1")


@pytest.mark.parametrize("path", ["../t.csv", "/t.csv", "C:\\t.csv", "~/t.csv", "${HOME}/t.csv"])
def test_a_package_cannot_point_outside_itself(path):
    package = {"resources": [{"name": "t", "path": path, "schema": {"fields": []}}]}
    assert tabvet.Contract.load(package).tables["t"].spec.source is None
