"""A source that changes under a command gives an error, and never a result that mixes the two."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from support import contract

import tabvet
from tabvet.api import check as check_api
from tabvet.sources.resources import LocalFile

SAVERS = {
    "csv": pl.DataFrame.write_csv,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "xlsx": pl.DataFrame.write_excel,
}
CONTRACT = """\
tables:
  t: {source: DATA, columns: {n: {type: int, min: 1}}}
  keyed:
    source: still.csv
    columns: {n: {type: int}}
    rules: [{rule: foreign_key, column: n, references: {table: t}}]
  copy:
    source: still.csv
    columns: {n: {type: int}}
    rules: [{rule: reconcile, against: t, key: n}]
  total:
    source: still.csv
    columns: {n: {type: int}}
    rules: [{rule: reconcile, against: t, column: n, of: sum}]
  like:
    source: still.csv
    columns: {n: {type: int}}
    rules: [{rule: drift, against: t}]
"""
COMMANDS = [
    *(f"check --table {table}" for table in ("t", "keyed", "copy", "total", "like")),
    "infer DATA",
    "infer DATA --table t --put --widen",
    "profile DATA",
    "diff still.csv DATA --key n",
    "diff DATA still.csv",
    "scan DATA",
    "fix DATA --yes -o out.csv",
    "replay recipe.yaml DATA -o out.csv",
    "extract DATA -o out",
    "history backfill --table t --by day",
]


def save(path, rows):
    frame = pl.DataFrame({"n": range(rows), "day": "2031-01-01"})
    SAVERS[Path(path).suffix[1:]](frame, path)


@pytest.mark.parametrize(
    "format, command",
    [
        *((format, command) for format in ("csv", "parquet") for command in COMMANDS),
        *((format, COMMANDS[0]) for format in SAVERS if format not in ("csv", "parquet")),
    ],
)
def test_a_file_that_is_rewritten_once_it_is_opened(format, command, cli, write, monkeypatch):
    data, opened, sizes = f"t.{format}", LocalFile.__init__, iter(range(4, 99))

    def then_rewritten(file, path, *label):
        opened(file, path, *label)
        if path.name == data:
            save(data, next(sizes))

    save(data, 3)
    save("still.csv", 3)
    write("tabvet.yaml", "history: true\n" + CONTRACT.replace("DATA", data))
    write("recipe.yaml", "{version: 1, steps: [{id: a, risk: low, fix: {op: trim, column: day}}]}")
    monkeypatch.setattr(LocalFile, "__init__", then_rewritten)
    result = cli(*command.replace("DATA", data).split())
    assert (result.exit_code, "changed while" in result.output) == (2, True), result.output
    assert not [*Path().glob("out.*"), *Path().glob("out/*")]


@pytest.fixture
def after_the_check(monkeypatch):
    """Do something between the verdicts and the second reading that an export needs."""
    return lambda action: monkeypatch.setattr(check_api, "log_report", lambda report: action())


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("export", ["--split out", "--failed-rows out.csv"])
def test_a_file_that_changes_before_its_rows_are_exported(
    format, export, cli, write, after_the_check
):
    save(data := f"t.{format}", 3)
    write("tabvet.yaml", CONTRACT.replace("DATA", data))
    after_the_check(lambda: save(data, 4))
    result = cli("check", "--table", "t", *export.split())
    assert (result.exit_code, "changed while" in result.stderr) == (2, True), result.output
    assert not [*Path().glob("out.*"), *Path().glob("out/*")]


def test_failing_rows_are_refused_once_the_file_has_changed():
    save("t.parquet", 3)
    report = tabvet.check("t.parquet", contract({"n": {"min": 1}}))
    save("t.parquet", 4)
    with pytest.raises(tabvet.TabvetError, match="changed while"):
        report.failing_rows()


def test_a_digest_is_of_the_bytes_that_were_checked(monkeypatch):
    save("t.csv", 3)
    monkeypatch.setattr("tabvet.checking.run.file_digest", lambda path: save(path, 4))
    assert tabvet.check("t.csv", contract(), digest=True).outcome == "error"


@pytest.mark.parametrize("earlier", ["insert into t values (1)", "delete from t"])
def test_a_bad_row_that_reaches_a_database_after_its_check_does_not_pass(earlier, after_the_check):
    with closing(sqlite3.connect("t.db", isolation_level=None)) as database:
        database.execute("pragma journal_mode = wal")  # as on a server, no file shows the change
        database.execute("create table t (n int)")
        database.execute(earlier)
        after_the_check(lambda: database.execute("insert into t values (-1)"))
        tabvet.check("t.db", contract({"n": {"min": 0}}), split="out")
    assert -1 not in pl.read_parquet("out/passed.parquet")["n"]
    assert pl.read_parquet("out/quarantined.parquet")["n"].to_list() == [-1]
