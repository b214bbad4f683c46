"""`tabvet.extract`."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path

import polars as pl
from msgspec import structs

from tabvet.analytics import row_count
from tabvet.checking.targets import find_targets, tables_with_source, with_overrides
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.contract.model import TableSpec
from tabvet.model.errors import UsageError
from tabvet.model.names import match_names
from tabvet.profiling.typing import infer_spellings
from tabvet.sources.catalogue import DATABASES, scheme_of, stem_of
from tabvet.sources.extraction import Drafts, Extracted, Extraction, drafting, parts_name
from tabvet.sources.lazy import type_of
from tabvet.sources.listing import tables_in
from tabvet.sources.lossless import Lossless
from tabvet.sources.manifest import Holder
from tabvet.sources.opening import as_source, is_database_object, open_table
from tabvet.sources.options import Source, expand_variables
from tabvet.sources.table import Table

_STORE_NAMES = {"s3a": "s3", "gs": "gcs", "webhdfs": "hdfs", "swebhdfs": "hdfs"}
_STORE_NAMES |= dict.fromkeys(("az", "abfs", "abfss"), "azure")


def extract(
    source: object,
    output: str | os.PathLike[str],
    *,
    chunk_rows: int = 100_000,
    table: str | None = None,
    query: str | None = None,
    schema: str | None = None,
    name: str | None = None,
    contract: ContractLike | None = None,
    csv: dict[str, object] | None = None,
) -> Extraction:
    """Copy a source to Parquet parts, named `<source type>_<object>_part_<k>.parquet`.

    Args:
        source: A path, glob, URL, `Source` or frame. A database with no table named gives each.
        output: The folder. Parts that this source left there before are replaced.
        chunk_rows: Rows in each part.
        table: Which table: of the contract if it has one by this name, else of the database.
        query: Extract what this query returns.
        schema: Extract each table of this database schema.
        name: Stands for the table or file in the parts' names.
        contract: Gives a text file's columns their types. By default, `tabvet.yaml` if it has a
            table for this source. Other columns' types are inferred.
        csv: How to read text files, such as `{"delimiter": ";"}`.

    Raises:
        TabvetError: The source cannot be read whole, or the folder written. It is left as it was.
    """
    if not isinstance(chunk_rows, int) or chunk_rows < 1:
        raise UsageError("chunk_rows must be a whole number, at least 1")
    if "://" in os.fspath(output):
        raise UsageError("the output must be a folder on this machine, not a URL")
    known = Contract.load(contract or (DEFAULT_NAME if os.path.isfile(DEFAULT_NAME) else {}))
    named = known.tables[table].spec if table in known.tables else None
    if named:  # the contract may know which table of a database that is
        place = named.location
        table = (place.table or as_source(place.url, Path()).table) if place else None
    data = _narrowed(source, schema, table, query)
    each_table = tables_in(data) if isinstance(data, Source) else _tables_through(data)
    if name and each_table and len(each_table) > 1:
        raise UsageError("--name is for one table, and this source has several")
    folder, tables = Path(output), []
    database = (
        _digest(data, folder, data.table) if each_table and isinstance(data, Source) else None
    )
    with drafting(folder) as drafts:
        for each in [data] if each_table is None else each_table:
            terms = named or _terms(known, each, insist=bool(contract) and not each_table)
            opened = open_table(each, with_overrides(terms.csv, csv))
            kind, called = _type_of(each, opened), _name_of(each, opened)
            stem = parts_name(kind, name or called)
            origin = each if isinstance(each, Source) else _origin(source, query)
            holder = Holder(_digest(origin, folder, kind, called), database)
            tables.append(
                _passed_through(opened, stem)
                or _copied(opened, terms, drafts, stem, holder, chunk_rows)
            )
    return Extraction(tuple(tables))


def _terms(contract: Contract, data: object, *, insist: bool) -> TableSpec:
    """The table whose source this is, else the only table if it has no source of its own."""
    if own := tables_with_source(contract, str(data) if isinstance(data, Source) else data):
        return own[0].spec
    if insist:
        return find_targets(contract, [data])[0].terms.spec
    unbound = [terms.spec for terms in contract.tables.values() if not terms.spec.source]
    return unbound[0] if len(contract.tables) == len(unbound) == 1 else TableSpec()


def _narrowed(data: object, schema: str | None, table: str | None, query: str | None) -> object:
    if isinstance(data, str | os.PathLike):
        data = as_source(os.fspath(data), Path())
    if isinstance(data, Source):
        table, query = data.table or table, query or data.query
    table = f"{schema}.{table or '*'}" if schema else table
    if isinstance(data, Source):
        return structs.replace(data, table=table, query=query)
    if (table or query) and (databases := import_module(DATABASES)).is_connection(data):
        return databases.from_object(data, Source(url="", table=table, query=query))
    if query:
        raise UsageError("a query needs a database")
    return data


def _tables_through(data: object) -> list[Table] | None:
    """Each table, where this is an open connection."""
    return import_module(DATABASES).tables_through(data) if is_database_object(data) else None


def _passed_through(table: Table, stem: str) -> Extracted | None:
    """Local Parquet files serve as they are, unless they keep columns in their folders' names."""
    if table.kind != "parquet" or not table.paths:
        return None
    with suppress(pl.exceptions.PolarsError):
        own = pl.scan_parquet(list(table.paths), glob=False, hive_partitioning=False)
        if (stored := own.collect_schema()).names() == list(table.schema):
            rows = row_count(own)
            table.require_unchanged()
            return Extracted(
                name=stem,
                source=table.label,
                rows=rows,
                columns=_described(stored),
                paths=table.paths,
                passed_through=True,
            )
    return None


def _copied(
    table: Table, terms: TableSpec, drafts: Drafts, stem: str, holder: Holder, chunk_rows: int
) -> Extracted:
    drafts.claim(stem, holder, table.paths)
    if getattr(table, "system", None) == "postgresql":
        # Its rows arrive through PyArrow, which can load while the server settles their types.
        ThreadPoolExecutor(1).submit(import_module, "pyarrow")
    # Settling the types and copying the rows must see the same snapshot.
    database = getattr(table, "database", None)
    with database.session() if database else nullcontext():
        typed = _typed(table, terms)
        rows, paths = drafts.write(stem, holder, typed.frames(), chunk_rows)
    return Extracted(
        name=stem,
        source=table.label,
        rows=rows,
        columns=_described(typed.schema),
        paths=paths,
        notes=tuple(typed.notes),
    )


def _typed(table: Table, terms: TableSpec) -> Lossless:
    matched = match_names(terms.columns, table.schema)
    declared = {matched[n]: terms.columns[n] for n in matched if terms.columns[n].type}
    # Other sources have types of their own, and their text is text.
    is_open = table.kind == "csv" and len(declared) < len(table.schema)
    return Lossless(table, declared, infer_spellings(table) if is_open else {})


def _described(schema: pl.Schema) -> dict[str, str]:
    return {name: type_of(dtype).kind for name, dtype in schema.items()}


def _type_of(data: object, table: Table) -> str:
    if system := getattr(table, "system", None):
        return str(system)
    if not isinstance(data, Source):
        return "frame"
    scheme = scheme_of(expand_variables(data.url)) or "file"
    return _STORE_NAMES.get(scheme, scheme)


def _name_of(data: object, table: Table) -> str:
    """The table's name, or the file's less its extensions, or that of the folder of a glob."""
    if own := getattr(table, "object_name", None):
        return str(own)
    if not isinstance(data, Source):
        return "data"
    if not table.files:
        return data.table or ("query" if data.query else Path(table.label).name)
    stems = (re.sub(r"[*?].*", "", s) for s in re.split(r"[/\\]", table.label.partition("#")[0]))
    path = Path(next((stem for stem in reversed(list(stems)) if stem.strip(".")), "data"))
    stem = stem_of(path.name)
    return f"{stem} {data.sheet or (data.table if table.kind == 'excel' else None) or ''}"


def _origin(held: object, query: str | None) -> Source:
    """What tells one frame or open connection from another. Only SQLAlchemy's have an address."""
    engine = getattr(held, "engine", None) if is_database_object(held) else None
    return Source(url=str(getattr(engine, "url", "memory://")), query=query)


def _digest(source: Source, folder: Path, *parts: str | None) -> str:
    """It outlasts a new password, and a move of the source along with the folder."""
    url = re.sub("^(sqlite|duckdb):///", "", expand_variables(source.url))
    place = str(Source(url=url)) if "://" in url else os.path.realpath(os.path.expanduser(url))
    with suppress(ValueError):  # on another drive
        place = place if "://" in url else os.path.relpath(place, folder.resolve())
    parts = (*parts, place, source.query)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
