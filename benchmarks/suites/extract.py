import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import HERE, Case, peer, tabvet

TITLE = "Extracting to Parquet"


def verify_rows(folders, rows, name, output):
    found = pl.scan_parquet(folders[name] / "*.parquet").select(pl.len()).collect().item()
    assert found == rows, f"{name} wrote {found} rows"


def write_wide(path):
    pl.select(**{f"c{at}": pl.int_range(200) + at / 8 + 0.5 for at in range(2000)}).write_csv(path)


def cases(bench):
    sys.path.append(str(HERE.parent / "tests"))
    from servers import postgres

    orders, rows = bench.orders(1_000_000), bench.rows(1_000_000)
    with postgres.serve() as url, tempfile.TemporaryDirectory() as scratch:

        def case(title, source, rows, peers=None, runs=None):
            folders = {
                name: Path(tempfile.mkdtemp(dir=scratch)) for name in ("tabvet", *(peers or ()))
            }
            commands = {"tabvet": tabvet("extract", source, "-o", folders["tabvet"])}
            commands |= {name: [*command, folders[name]] for name, command in (peers or {}).items()}
            return Case(title, commands, partial(verify_rows, folders, rows), runs)

        postgres.load(url, "orders", pl.read_parquet(orders / "orders.parquet"))
        tenfold = "CREATE VIEW tenfold AS " + " UNION ALL ".join(["SELECT * FROM orders"] * 10)
        postgres.execute(url, "VACUUM ANALYZE orders", tenfold)
        loader = {"SQLAlchemy, streaming": peer("extract_sqlalchemy", url, "orders")}
        yield case("PostgreSQL, 1M rows", f"{url}#orders", rows, loader)
        yield case("PostgreSQL, 10M rows", f"{url}#tenfold", rows * 10, runs=1)
        yield case("CSV, 1M rows, types inferred", orders / "orders.csv", rows)
        wide = bench.file("extract-wide.csv", write_wide)
        yield case("CSV, 2,000 columns of reals, 200 rows", wide, 200)
