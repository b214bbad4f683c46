"""The reference table in a PostgreSQL server with its default settings, on this machine."""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import polars as pl
from ruamel.yaml import YAML

from benchmarks.harness import HERE, ORDERS_CONTRACT, Case, peer
from benchmarks.suites.check import check, verify_counts

TITLE = "Checking in PostgreSQL"
_TYPES = {"int": "bigint", "real": "double precision", "datetime": "timestamp", "bool": "boolean"}


def soda_column(name, spec):
    """The same checks as the reference contract's, under the same names."""
    checks = [{"missing": {"name": f"not_null:{name}"}}] if spec.get("not_null") else []
    if spec.get("unique"):
        checks.append({"duplicate": {"name": f"unique:{name}"}})
    if "regex" in spec:
        format = {"name": name, "regex": f"^{spec['regex']}$"}
        checks.append({"invalid": {"name": f"regex:{name}", "valid_format": format}})
    if "set" in spec:
        checks.append({"invalid": {"name": f"set:{name}", "valid_values": spec["set"]}})
    if "min" in spec:
        bounds = {"valid_min": spec["min"], "valid_max": spec["max"]}
        checks.append({"invalid": {"name": f"range:{name}", **bounds}})
    column = {"name": name, "data_type": _TYPES.get(spec["type"], spec["type"])}
    return column | ({"checks": checks} if checks else {})


def soda(url, table, folder):
    terms, parts = YAML(typ="safe").load(ORDERS_CONTRACT)["tables"]["orders"], urlsplit(url)
    assertion = terms["rules"][-1]
    failed_rows = {"name": assertion["name"], "expression": f"not ({assertion['condition']})"}
    login = {"user": parts.username, "password": parts.password, "database": "postgres"}
    connection = {"host": parts.hostname, "port": parts.port, **login}
    files = {
        folder / "source.yml": {"type": "postgres", "name": "bench", "connection": connection},
        folder / f"{table}.yml": {
            "dataset": f"bench/postgres/public/{table}",
            "columns": [soda_column(*column) for column in terms["columns"].items()],
            "checks": [
                {"schema": {"name": "types"}},
                {"row_count": {}},
                {"failed_rows": failed_rows},
            ],
        },
    }
    for path, content in files.items():
        path.write_text(json.dumps(content))
    return peer("check_soda_postgres", *files)


def cases(bench):
    sys.path.append(str(HERE.parent / "tests"))
    from servers import postgres

    # Byte order is the collation in which the peer's sorts are quickest.
    with postgres.serve(linguistic=False) as url, TemporaryDirectory() as scratch:
        for table, rows, title, flags in [
            ("orders", 1_000_000, "1M rows", ()),
            ("clean", 1_000_000, "1M rows, no faults", ("--clean",)),
            ("small", 10_000, "10k rows", ()),
        ]:
            folder = bench.orders(rows, *flags)
            postgres.load(url, table, pl.read_parquet(folder / "orders.parquet"))
            postgres.execute(url, f"VACUUM ANALYZE {table}", "CHECKPOINT")
            commands = {
                "tabvet": check(f"{url}#{table}"),
                "Soda Core": soda(url, table, Path(scratch)),
            }
            yield Case(title, commands, partial(verify_counts, folder))
