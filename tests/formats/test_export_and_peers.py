"""One shop, with one fault planted at a time, through exports and through the other tools."""

import json

import jsonschema
import pytest
from servers.environments import run, tool

import tabvet

CONTRACT = r"""
tables:
  orders:
    source: orders.csv
    columns:
      id: {type: int, primary_key: true}
      person: {type: int, not_null: true}
      country: {type: text, set: [NO, DE]}
      sku: {type: text, regex: 'A\d|B\d', max_length: 2}
      price: {type: real, min: 0.01, max: 100}
      day: {type: date, min: 2026-01-01}
      code: {type: text, unique: true, min_length: 2}
    rules:
      - {rule: foreign_key, columns: [person], references: {table: people, columns: [id]}}
  people:
    source: people.csv
    columns:
      id: {type: int, unique: true}
"""
ROW = {"id": 2, "person": 1, "country": "NO", "sku": "B2", "price": 100, "day": "2026-01-01"}
FAULTS = {
    "none": {},
    "key repeats": {"id": 1},
    "key missing": {"id": ""},
    "required missing": {"person": ""},
    "optional missing": {"country": "", "sku": "", "price": ""},
    "not listed": {"country": "FR"},
    "pattern": {"sku": "C1"},
    "too low": {"price": 0},
    "too high": {"price": 100.5},
    "too early": {"day": "2025-12-31"},
    "no such day": {"day": "2026-02-30"},
    "not a number": {"price": "ten"},
    "repeats": {"code": "aa"},
    "too short": {"code": "b"},
    "orphan": {"person": 9},
}
DATACONTRACT = ("datacontract", "datacontract-cli[duckdb]==1.2.8", "duckdb==1.5.6")
HARMLESS = ("none", "optional missing")


@pytest.fixture
def plant(write):
    write("tabvet.yaml", CONTRACT)
    write("people.csv", "id\n1\n")

    def plant(fault):
        row = ROW | {"code": "bb"} | FAULTS[fault]
        lines = [",".join(row), "1,1,DE,A1,5,2026-03-01,aa", ",".join(map(str, row.values()))]
        write("orders.csv", "\n".join(lines) + "\n")

    return plant


def failures(contract):
    checks = tabvet.check(contract=contract).checks
    return {(c.id, c.outcome, c.first_failure_row) for c in checks if c.outcome != "pass"}


@pytest.mark.parametrize("file", ["shop.odcs.yaml", "datapackage.json"])
def test_an_export_finds_what_the_original_does(cli, plant, file):
    assert cli("export", "-o", file).stderr == f"{file} is written.\n"
    for fault in FAULTS:
        plant(fault)
        assert failures(file) == failures("tabvet.yaml"), fault
        assert bool(failures(file)) == (fault not in HARMLESS)


def test_what_only_tabvet_can_say_survives_odcs_and_is_listed_for_frictionless(write):
    columns = {"n": {"type": "int", "missing": ["NA"], "thousands": ",", "sensitive": True}}
    rules = [{"rule": "range", "column": "n", "min": 0, "tolerance": "1%", "where": "n < 9"}]
    ours = {"tables": {"t": {"columns": columns, "rules": rules, "column_order": True}}}
    tabvet.export_contract(ours, output="c.yaml")
    assert tabvet.Contract.load("c.yaml").digest == tabvet.Contract.load(ours).digest
    lost = " ".join(note.text for note in tabvet.export_contract(ours, "frictionless").notes)
    assert all(word in lost for word in ("range:n", "sensitive", "order"))


def test_export_holds_no_credential_and_spares_its_input(cli, write):
    write("tabvet.yaml", "tables: {t: {source: 'postgresql://u:hunter2@127.0.0.1/d#t'}}")
    assert "hunter2" not in cli("export").output + cli("export", "--to", "datapackage").output
    assert cli("export", "-o", "tabvet.yaml").exit_code == 2


@pytest.mark.service("peers")
@pytest.mark.parametrize("fault", FAULTS)
def test_frictionless_agrees(cli, plant, fault):
    plant(fault)
    cli("export", "-o", "datapackage.json")
    program = tool("frictionless", "frictionless==5.21.0")
    theirs = json.loads(run(program, "validate", "--json", "datapackage.json", check=False).stdout)
    assert theirs["errors"] == []
    lines = {error["rowNumber"] for task in theirs["tasks"] for error in task["errors"]}
    checks = tabvet.check(contract="datapackage.json").checks
    assert lines == {failure.line for check in checks for failure in check.failures}
    assert theirs["valid"] == (fault in HARMLESS)


@pytest.mark.service("peers")
@pytest.mark.parametrize("fault", FAULTS)
def test_datacontract_agrees(cli, plant, fault):
    plant(fault)
    cli("export", "-o", "shop.odcs.yaml")
    theirs = run(tool(*DATACONTRACT), "test", "shop.odcs.yaml", check=False)
    assert (theirs.returncode == 0) == (fault in HARMLESS), theirs.stdout
    assert (cli("check", "-c", "shop.odcs.yaml").exit_code == 0) == (fault in HARMLESS)


@pytest.mark.service("peers")
def test_an_odcs_export_fits_the_official_schema(write):
    """datacontract-cli ships a copy of it."""
    rules = """
    rules:
      - {rule: rows, min: 1, max: 9, severity: warning}
      - {rule: not_null, column: id, tolerance: 1%}
      - {rule: freshness, column: at, max_age: 25h}
      - {rule: assert, condition: id > 0}
"""
    more = "      at: {type: datetime, timezone: Europe/Berlin, missing: [NA], sensitive: true}"
    exported = tabvet.export_contract(write("tabvet.yaml", CONTRACT + more + rules)).document
    schema = next(tool(*DATACONTRACT).parents[1].rglob("odcs-3.1.0.schema.json"))
    jsonschema.validate(exported, json.loads(schema.read_text(encoding="utf-8")))
