"""Every example of the manual runs, and prints what its page shows.

Each page starts in a folder with `examples/`, and with the shop's files and contract. A function
here, named after a page, adds what else the page takes for granted. If it yields, the page is
followed there, and what comes after looks at the outcome.
"""

import gzip
import json
import re
import shlex
import shutil
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from importlib.metadata import EntryPoint
from pathlib import Path
from types import SimpleNamespace

import duckdb
import polars as pl
import pytest

import tabvet
from manual import PAGES, ROOT
from manual.reader import NOT_RUN, Reader, examples, require_part, require_shown
from tabvet.contract.document import read_yaml
from tabvet.rules import registry

WITH_EXAMPLES = [name for name, page in PAGES.items() if examples(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, cli, monkeypatch):
    monkeypatch.setattr(registry, "_rules", registry.all_rules())  # a page may add its own
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "examples/shop", ".", dirs_exist_ok=True)
    with Reader(cli, monkeypatch) as reader:
        prepare = globals().get(page.removesuffix(".md").replace("-", "_"), lambda reader: None)
        rest = prepare(reader) or iter(())
        next(rest, None)
        reader.follow(PAGES[page].read_text("utf-8"))
        next(rest, None)


def test_what_is_not_run_is_still_in_the_manual():
    blocks = (block for page in PAGES.values() for _, block in examples(page.read_text("utf-8")))
    lines = "\n".join(blocks).splitlines()
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name


def orders(**more):
    """The shop's orders, with further columns."""
    return pl.read_csv("examples/shop/orders.csv").with_columns(**more)


def warehouse(file, **frames):
    with duckdb.connect(file) as database:
        for name, frame in frames.items():
            database.from_arrow(frame.to_arrow()).create(name)


def dbt_project():
    save("models/schema.yml", "models: [{name: sales, columns: [{name: sku, tests: [not_null]}]}]")
    warehouse("warehouse.duckdb", sales=orders())


def ledger_and_baseline():
    orders().write_parquet("ledger.parquet")
    save("baseline.json", json.dumps(tabvet.profile("orders.csv", None).to_dict()))


def agents(reader):
    def client(text):
        words = json.loads(text)["mcpServers"]["tabvet"]["args"]
        assert "data_check" in json.loads(reader.cli(*words, "--json").stdout)["tools"]

    def report(text):
        source = {"source_id": "orders", "format": "csv", "content": "id\n1\n1\n"}
        real = tabvet.check_snapshot({"sources": [source]}, {"unique_columns": ["id"]})
        require_part(json.loads(text), real)

    def scopes(text):
        save(".tabvet/config.yaml", text)
        listed = json.loads(reader.run("tabvet mcp --lane reviewer --json"))
        assert listed == {"tools": ["data_check", "check", "profile"]}

    reader.replaced = {"/path/to/workspace": "."}
    reader.special = {"mcpServers": client, '"configuration"': report, "^lanes:": scopes}
    yield
    assert reader.names["report"]["outcome"] == "pass"


def alerts(reader):
    def alert(shown):
        sent = []
        reader.monkeypatch.setattr("tabvet.monitoring.alerts.deliver", lambda *a: sent.append(a[1]))
        rules = [{"rule": "freshness", "column": "placed_at", "max_age": "25h"}]
        columns = {"order_id": {"type": "int", "unique": True}, "placed_at": {"type": "datetime"}}
        table = {"columns": columns, "rules": rules, "extra_columns": "ignore"}
        terms = {"alerts": ["${SLACK_URL}"], "tables": {"orders": table}}
        tabvet.check("orders_dirty.csv", terms, at="2026-03-16T06:00Z", record=True)
        require_shown(shown, f"{sent[0].title}\n{sent[0].body}\n")

    reader.special = {"^tabvet: ": alert}


def app(reader):
    shutil.copy("customers.csv", "people.csv")


def architecture(reader):
    reader.special = {"──>": lambda diagram: None}


def checking(reader):
    def report(text):
        require_part(json.loads(text), json.loads(reader.run("tabvet check orders_dirty.csv -j")))

    shutil.copy("orders.csv", "march.csv")
    shutil.copytree("examples/shop", "conf")
    reader.special = {'^{"version"': report}


def ci(reader):
    def parsed(text):
        return read_yaml(text, "ci.md")[0]

    def hook(text):
        (used,) = parsed(text)["repos"][0]["hooks"]
        (offered,) = parsed((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8"))
        assert used["id"] == offered["id"]
        assert "PASS" in reader.run(
            f"{offered['entry']} {shlex.join(used['args'])} data/orders.csv"
        )

    def workflow(text):
        given, action = parsed(text)[0]["with"], parsed((ROOT / "action.yml").read_text("utf-8"))
        assert given.keys() <= action["inputs"].keys()
        assert set(re.findall(r"outputs\.(\w+)", text)) <= action["outputs"].keys()
        assert "PASS" in reader.run(f"tabvet check -c {given['contract']} {given['args']}")

    shutil.copytree("examples/shop", "data")
    reader.special = {"^repos:": hook, "^- uses:": workflow}


def cleaning(reader):
    def prompt(shown):
        asked = reader.cli("fix", shutil.copy("sensors.csv", "asked.csv"), input="s\n" * 9)
        require_shown(f"...{shown.strip()}...", asked.output)

    def recipe(text):
        replayed = tabvet.replay(save("r.yaml", text), pl.read_csv("sensors.csv"), allow=["fill"])
        assert replayed["city"][2] == "Bergen"

    Path("tabvet.yaml").unlink()
    reader.special = {
        "^id,site": lambda text: save("sensors.csv", text),
        r"\[a\]llow": prompt,
        "^steps:": recipe,
    }
    yield
    assert Path("again.csv").read_bytes() == Path("clean.csv").read_bytes()


def comparing(reader):
    orders(country=pl.lit("DE")).write_csv("orders.csv")
    Path("tabvet.yaml").unlink()
    ledger_and_baseline()


def conditions(reader):
    today = datetime.now(UTC).date()
    pl.DataFrame({"region": "EU", "day": [today - timedelta(1), today]}).write_csv("orders.csv")


def contract(reader):
    def entry_point(text):
        ((group, points),) = tomllib.loads(text)["project"]["entry-points"].items()
        found = [EntryPoint(name, value, group) for name, value in points.items()]
        reader.monkeypatch.setitem(sys.modules, "my_package.rules", SimpleNamespace(**reader.names))
        assert (group, found[0].load().rule) == (registry.ENTRY_POINT_GROUP, found[0].name)

    Path("data").mkdir()
    orders(email=pl.lit("a@example.org"), ship_date=pl.lit("31.03.2026")).write_csv(
        "data/orders.csv"
    )
    reader.special = {"entry-points": entry_point}


def databases(reader):
    def sql_rule(text):
        terms = {"tables": {"payments": read_yaml(text, "databases.md")[0]}}
        report = tabvet.check("shop.duckdb", terms, variables={"most": 5})
        assert report.checks[-1].failure_count == 1

    orders(placed_on=pl.lit(datetime.now(UTC).date())).write_csv("orders.csv")
    warehouse("shop.duckdb", payments=pl.DataFrame({"id": [1, 2], "amount": -1, "paid": [1, 9]}))
    reader.special = {"^rules:": sql_rule}


def detectors(reader):
    save("sensors.csv", "serial,depth,fee\n1,34,0\n1,999,tbc\n")


def extract(reader):
    Path("tabvet.yaml").unlink()
    pl.DataFrame({"id": range(250_000), "quantity": 1}).write_csv("orders.csv")
    yield
    assert pl.read_parquet(reader.names["extraction"].paths)["id"].to_list() == [1, 2, 3]


def monitoring(reader):
    now = datetime.now(UTC)
    stamps = [(now - timedelta(minutes=30 * ago)).isoformat() for ago in range(48 * 20)]
    save("orders.csv", "\n".join(["placed_at", *stamps]))
    yield
    assert {check.outcome for check in tabvet.check().checks} == {"pass"}  # on its first day
    assert "orders" in Path("history.html").read_text("utf-8")


def object_stores(reader):
    shutil.copy("orders.csv", "events.csv")


def reading_files(reader):
    rows = pl.read_csv("orders.csv")
    Path("orders.csv.gz").write_bytes(gzip.compress(rows.write_csv().encode()))
    Path("orders.jsonl.gz").write_bytes(gzip.compress(rows.write_ndjson().encode()))
    rows.write_excel("book.xlsx", "Q1 orders")
    save("exports/2031-01.csv", rows.write_csv())
    Path("sales.csv").write_bytes("Sales\n2031\nshop;sum\nCafé;5\nTotal;5\n".encode("cp1252"))


def rules(reader):
    """Each rule's example runs on a table that has all their columns."""

    def rule(text):
        written = read_yaml(text.replace("9f86d081...", "0" * 64), "rules.md")[0]
        terms["tables"]["orders"]["rules"] = [written]
        check = tabvet.check(None, terms, table="orders", record=False).checks[-1]
        assert "no column" not in (check.message or "")
        assert (check.rule, check.outcome == "error") == (written["rule"], "soda" in text), check

    texts = dict.fromkeys("kind account phone country currency vehicle contact email".split(), "a")
    numbers = dict.fromkeys("id fee amount odometer read_at line paid due".split(), 1)
    frame = orders(**{name: pl.lit(value) for name, value in (texts | numbers).items()})
    frame.write_csv("orders.csv")
    ledger_and_baseline()
    warehouse("shop.duckdb", orders=pl.read_csv("orders.csv", try_parse_dates=True))
    sources = {"orders": "shop.duckdb", "customers": "shop.duckdb", "ledger": "ledger.parquet"}
    terms = {"history": True, "tables": {name: {"source": url} for name, url in sources.items()}}
    reader.rule = rule


def scheduling(reader):
    """Airflow and Dagster are not installed. Their decorators here leave a function as it is."""
    stand_ins = {
        "airflow.sdk": SimpleNamespace(task=lambda function: function),
        "dagster": SimpleNamespace(asset_check=lambda **_: lambda f: f, AssetCheckResult=dict),
    }
    for name, module in stand_ins.items():
        reader.monkeypatch.setitem(sys.modules, name, module)
    reader.replaced = {"/srv/shop": "examples/shop", "/opt/tabvet/bin/": ""}
    reader.special = {r"\* \* \*": lambda line: require_shown("", reader.run(line.split("* ")[-1]))}
    dbt_project()
    yield
    reader.names["vet_orders"](datetime.now(UTC))
    assert reader.names["orders_keep_their_contract"]()["passed"]


def standards(reader):
    reader.run("tabvet export -o orders.odcs.yaml")
    reader.run("tabvet export -o datapackage.json")
    dbt_project()


def tutorial(reader):
    Path("tabvet.yaml").unlink()
    yield
    assert Path("sorted/quarantined.csv").read_text().count("\n") == 1 + 4
