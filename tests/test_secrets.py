"""A marker in a sensitive column and in a password, and a search of every output for it."""

from pathlib import Path

import pytest
from servers.launch import free_port

MARKER = "zqxj"
CONTRACT = """\
history: true
tables:
  t:
    source: t.csv
    columns:
      id: {type: int, unique: true}
      s: {type: text, sensitive: true, unique: true, regex: '[0-9]+', max_length: 2}
      n: {type: int, sensitive: true}
    rules:
      - {rule: assert, condition: "length(s) < id"}
      - {rule: rows, max: 0, by: s}
      - {rule: anomaly}
  remote:
    source: postgresql://app:${SECRET}@127.0.0.1:PORT/shop#t
"""
FORMATS = ("text", "json", "html", "markdown", "junit", "sarif", "github")


@pytest.mark.parametrize(
    "command",
    [
        *(f"check --format {format}" for format in FORMATS),
        "check --table t --failed-rows failed.csv",
        "check --table t --explain",
        "infer t.csv --suggest --ranges --put",
        "infer t.csv --put --widen",
        "profile t.csv -o p.html -o p.json",
        "diff t.csv u.csv --key id -o d.html -o d.json",
        "scan t.csv --max-cells all --json",
        "scan t.csv",
        "history -o h.html -o h.json",
        "calibrate --json",
        "lint",
        "check --log checks.log --split out",
        "check --digest -o r.md -o r.html",
        "export",
        "export --to datapackage",
        "hook t.csv",
    ],
)
def test_no_output_has_the_marker(command, cli, write, monkeypatch, caplog):
    monkeypatch.setenv("SECRET", MARKER)
    write("tabvet.yaml", CONTRACT.replace("PORT", str(free_port())))
    for name, case in (("t.csv", str.lower), ("u.csv", str.upper)):
        cells = [case(MARKER)] * 30 + [f" {MARKER}", MARKER.title(), f"{MARKER}s"]
        write(
            name,
            "id,s,n\n" + "".join(f"{n},{s},{s if n == 9 else n}\n" for n, s in enumerate(cells)),
        )
    cli("check", "--table", "t")
    result = cli(*command.split())
    assert result.stdout, result.stderr
    written = [
        p.read_bytes().decode("latin-1")
        for p in Path().rglob("*")
        if p.is_file() and p.name not in ("t.csv", "u.csv")
    ]
    assert MARKER not in "".join([result.output, caplog.text, *written]).lower()


def test_cleaning_shows_the_marker_only_in_the_data_that_it_writes(cli, write):
    write("tabvet.yaml", "tables: {t: {source: t.csv, columns: {s: {sensitive: true}}}}")
    cells = [MARKER] * 30 + [f" {MARKER}", MARKER.title()]
    write("t.csv", "id,s\n" + "".join(f"{n},{s}\n" for n, s in enumerate(cells)))
    results = [cli("fix", "t.csv", "--recipe", "r.yaml", input="a\n" * 9)]
    commands = ["versions --changes 0 1", "versions -j", "log", "log -j", "undo -j"]
    results += [cli(*command.split(), "t.csv") for command in commands]
    results += [cli("replay", "r.yaml", "t.csv", "-o", "u.csv")]
    assert all(each.stdout and each.exit_code != 2 for each in results)
    kept = [Path(name).read_text("latin-1") for name in ("r.yaml", ".tabvet/cleaning.sqlite")]
    assert MARKER not in "".join([*(each.output for each in results), *kept]).lower()
