"""Whatever stands where something else should, the result is a contract or a clear error."""

import random
from contextlib import suppress

import pytest

import tabvet
from tabvet.contract.document import read_yaml

DOCUMENTS = {
    "odcs": """
apiVersion: v3.1.0
kind: DataContract
servers: [{server: s, type: local, path: t.csv}]
slaProperties: [{property: latency, value: 4, unit: d, element: t.d}]
schema:
  - name: t
    customProperties: [{property: tabvet, value: {csv: {header: true}}}]
    relationships: [{from: [t.a], to: [t.a]}]
    quality:
      - {metric: duplicateValues, arguments: {properties: [a, d]}, mustBeBetween: [0, 2]}
      - {type: sql, query: select count(*) from t where a > 1, mustBe: 0, id: q}
      - {type: custom, engine: tabvet, implementation: {rule: set, column: a, values: [1]}}
    properties:
      - {name: a, logicalType: integer, primaryKey: true, primaryKeyPosition: 1, enum: [{value: 1}],
         logicalTypeOptions: {minimum: 1, exclusiveMaximum: 9, multipleOf: 2, format: i8}}
      - {name: d, logicalType: date, logicalTypeOptions: {format: dd.MM.yyyy, minLength: 1},
         customProperties: [{property: tabvet, value: {format: "%Y", type: date}}],
         quality: [{metric: invalidValues, arguments: {pattern: x}, unit: percent, mustBe: 1}]}
""",
    "frictionless": """
resources:
  - name: t
    path: t.csv
    encoding: cp1252
    dialect: {delimiter: ";", header: true}
    schema:
      missingValues: ["", {value: x}]
      fieldsMatch: equal
      primaryKey: [a]
      uniqueKeys: [[a, d]]
      foreignKeys: [{fields: [a], reference: {resource: t, fields: [a]}}]
      fields:
        - {name: a, type: number, groupChar: ",", constraints: {enum: [1], required: true}}
        - {name: d, type: date, format: "%d.%m.%Y", constraints: {minimum: 01.01.2026}}
""",
    "dbt": """
sources:
  - {name: s, loaded_at_field: d, freshness: {warn_after: {count: 1, period: day}},
     tables: [{name: u}]}
models:
  - name: t
    constraints: [{type: foreign_key, columns: [a], to: ref('u'), to_columns: [a]}]
    columns:
      - name: a
        data_type: int
        tests:
          - unique
          - accepted_values: {values: [1], config: {error_if: ">1", where: a > 0}}
          - dbt_utils.accepted_range: {min_value: 1}
""",
    "great_expectations": """
name: t
expectations:
  - {type: expect_column_values_to_be_between, kwargs: {column: a, min_value: 1, mostly: 0.5}}
  - {type: expect_table_row_count_to_equal, kwargs: {value: 1, row_condition: a>1}}
  - {type: expect_table_columns_to_match_set, kwargs: {column_set: [a]}}
  - {type: expect_column_values_to_match_regex_list, kwargs: {column: a, regex_list: [a, b]}}
""",
}
STRANGERS = [None, -5, 1.5, True, "", "x(", [], [["x"]], [None], {}, {"x": {"y": 1}}]


def places(node):
    for key, part in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(part, dict | list):
            yield from places(part)


@pytest.mark.parametrize("format", DOCUMENTS)
def test_no_misplaced_value_gives_a_traceback(format):
    document, _ = read_yaml(DOCUMENTS[format], format)
    assert "unsupported" not in tabvet.import_contract(document, allow_sql=True).text
    chance = random.Random(0)
    for parent, key in list(places(document)):
        original = parent[key]
        for parent[key] in chance.sample(STRANGERS, 2):
            with suppress(tabvet.TabvetError):
                tabvet.Contract.load(document, allow_sql=True)
        parent[key] = original


@pytest.mark.parametrize("name", ["gone.yaml", "."])
def test_importing_what_is_no_file(cli, name):
    assert cli("import", name).stderr == f"error: {name}: there is no such file to import\n"
