import json
import random
import shutil
from functools import partial

import polars as pl

from benchmarks.harness import ORDERS_CONTRACT, Case, python, tabvet

TITLE = "Reading each format, and awkward files"

# The plain Polars read of the same data: every cell decoded, nothing checked.
_DRAIN = "import sys, polars as pl\nfor _ in pl.{}.lazy().collect_batches(): pass"
_CSV = "scan_csv(sys.argv[1], infer_schema=False)"


def check(path, contract=ORDERS_CONTRACT):
    return tabvet("check", path, "-c", contract, "--json")


def verify(rows, flaws, name, output):
    if name == "tabvet":
        table = json.loads(output)["tables"][0]
        structure = next(each for each in table["checks"] if each["id"] == "structure")
        assert (table["rows"], structure["failure_count"]) == (rows, flaws), structure


def case(title, path, rows, read=_CSV, contract=ORDERS_CONTRACT):
    commands = {
        "tabvet": check(path, contract),
        "Polars, reading only": python(_DRAIN.format(read), path),
    }
    return Case(title, commands, partial(verify, rows, 0), runs=1)


def cases(bench):
    yield from damaged(bench)
    yield from formats(bench)
    yield from shapes(bench)


def damaged(bench):
    """Polars refuses or misreads these, so it reads the clean file."""
    rows, clean = bench.rows(5_000_000), bench.orders(5_000_000) / "orders.csv"
    once = {rows // 3: lambda line: line.replace(b"SKU", b'5"'), rows // 2: cut_short}
    often = dict.fromkeys(range(50, rows, 100), cut_short)
    for title, name, damages, lost in [
        ("one stray quote and one bad record", "twice", once, 1),
        ("1% bad records", "records", often, len(often)),
    ]:
        path = bench.file(f"bad-{name}.csv", partial(write_damaged, clean, damages))
        yield Case(
            f"5M rows, CSV, {title}",
            {
                "tabvet": check(path),
                "tabvet, clean file": check(clean),
                "Polars, reading the clean file": python(_DRAIN.format(_CSV), clean),
            },
            partial(verify, rows - lost, lost),
            runs=1,
        )


def cut_short(line):
    return b"1,2\n"


def write_damaged(clean, damages, path):
    """Damage the numbered lines or, where one is part of a longer record, the next that is not."""
    with clean.open("rb") as lines, path.open("wb") as out:
        due, inside = None, False
        for number, line in enumerate(lines):
            due = damages.get(number, due)
            inside ^= line.count(b'"') % 2 == 1
            if due and not inside and b'"' not in line:
                line, due = due(line), None
            out.write(line)


def formats(bench):
    rows, folder = bench.rows(500_000), bench.orders(500_000)
    orders = pl.read_parquet(folder / "orders.parquet")
    text = pl.read_csv(folder / "orders.csv", infer_schema=False)
    for title, name, write, read in [
        ("CSV", "orders.csv", text.write_csv, _CSV),
        (
            "CSV, every field quoted",
            "quoted.csv",
            partial(text.write_csv, quote_style="always"),
            _CSV,
        ),
        ("CSV, gzip", "orders.csv.gz", partial(text.write_csv, compression="gzip"), _CSV),
        ("CSV, zstd", "orders.csv.zst", partial(text.write_csv, compression="zstd"), _CSV),
        ("JSON Lines", "orders.jsonl", orders.write_ndjson, "scan_ndjson(sys.argv[1])"),
        ("JSON array", "orders.json", orders.write_json, "read_json(sys.argv[1])"),
        ("Parquet", "orders.parquet", orders.write_parquet, "scan_parquet(sys.argv[1])"),
        ("Arrow IPC", "orders.arrow", orders.write_ipc, "scan_ipc(sys.argv[1])"),
        ("Delta Lake", "delta", orders.write_delta, "scan_delta(sys.argv[1])"),
        ("Iceberg", "iceberg", partial(write_iceberg, orders), _ICEBERG),
    ]:
        yield case(f"500k rows, {title}", bench.file(f"500k-{name}", write), rows, read)
    sheet = orders.head(bench.rows(50_000))
    path = bench.file("orders.xlsx", sheet.write_excel)
    yield case("50k rows, Excel", path, sheet.height, "read_excel(sys.argv[1])")


_ICEBERG = "scan_iceberg(max(__import__('glob').glob(sys.argv[1] + '/metadata/*.json')))"


def write_iceberg(frame, path):
    from pyiceberg.catalog.sql import SqlCatalog

    # Its metadata holds absolute paths, so the table cannot move when the draft is renamed.
    home = path.with_name("iceberg-files").resolve()
    shutil.rmtree(home, ignore_errors=True)
    catalog = SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=home.as_uri())
    catalog.create_namespace("shop")
    data = frame.to_arrow()
    catalog.create_table("shop.orders", data.schema, location=home.as_uri()).append(data)
    shutil.copytree(home / "metadata", path / "metadata")


def shapes(bench):
    rows = bench.rows(100_000)
    path = bench.file("prose.csv", partial(write_prose, rows))
    columns = {"id": {"type": "int", "unique": True}, "text": {"type": "text", "not_null": True}}
    yield case(
        "100k long texts with line breaks", path, rows, _CSV, contract(bench, "prose", columns)
    )

    files = bench.rows(10_000)
    few = pl.read_csv(bench.orders(500_000) / "orders.csv", infer_schema=False, n_rows=files * 20)
    path = bench.file("small-files", partial(write_small_files, few))
    yield case("10,000 files of 20 rows", path, few.height)

    rows, columns = bench.rows(10_000), {f"c{at}": {"type": "int", "min": 0} for at in range(2000)}
    wide = pl.select(
        **{name: pl.int_range(rows).hash(at) % 1000 for at, name in enumerate(columns)}
    )
    path = bench.file("wide.csv", wide.write_csv)
    yield case("2,000 columns, 10k rows", path, rows, _CSV, contract(bench, "wide", columns))


def contract(bench, name, columns):
    document = json.dumps({"version": 1, "tables": {name: {"columns": columns}}})
    return bench.file(f"{name}.yaml", lambda path: path.write_text(document))


def write_prose(rows, path):
    chance = random.Random(0)
    words = ["the", "parcel", "came", "late,", "again.\n", '"fine"', "größer", "than", "shown"] * 9
    texts = [" ".join(chance.choices(words, k=chance.randrange(20, 400))) for _ in range(rows)]
    pl.DataFrame({"id": range(rows), "text": texts}).write_csv(path)


def write_small_files(frame, folder):
    folder.mkdir(exist_ok=True)
    for at, part in enumerate(frame.iter_slices(20)):
        part.write_csv(folder / f"{at:05}.csv")
