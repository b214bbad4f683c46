"""Parquet and Arrow IPC: a file, a glob or a folder, with hive partitions as columns."""

import glob
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import polars as pl

from tabvet.model import grammar
from tabvet.model.threads import ahead
from tabvet.sources.lazy import LazyTable, reading
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.table import FILE, Table

OPENS = (".parquet", ".parq", ".pq", rb"PAR1\x15")
IS_BINARY = True
# Each scan opens every file, so with many files one pass over all columns is quicker.
FEW_FILES = 32
_NO_PARTITION_VALUE = ("__HIVE_DEFAULT_PARTITION__", "")
_SEPARATOR = re.compile(r"[/\\]")

Scan = Callable[..., pl.LazyFrame]


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    return read_columnar(files, label, "parquet", pl.scan_parquet)


def read_columnar(files: list[Resource], label: str, kind: str, scan: Scan) -> Table:
    """One scan of all the files where they are alike, else each file by itself."""

    def alone(file: Resource) -> pl.LazyFrame:
        location, options = file.polars_source()
        return scan(location, glob=False, hive_partitioning=False, **options)

    def schema_of(file: Resource) -> pl.Schema:
        with reading(file.label):
            return alone(file).collect_schema()

    if files[0].label == label:
        return LazyTable(alone(files[0]), label, kind, cheap=True)
    schemas = [found.result() for _, found in ahead(schema_of, files, workers=8)]
    partitions = [_partition(file.label, label) for file in files]
    dtypes = _partition_dtypes(partitions)
    if all(each == schemas[0] for each in schemas) and _scan_can_partition(files, partitions):
        frame = _scan_together(files, scan, {k: schemas[0].get(k, t) for k, t in dtypes.items()})
        return LazyTable(frame, label, kind, cheap=len(files) <= FEW_FILES)
    parts = []
    for file, schema, partition in zip(files, schemas, partitions, strict=True):
        added = {k: pl.lit(v).cast(dtypes[k]) for k, v in partition.items() if k not in schema}
        parts.append(LazyTable(alone(file).with_columns(**added), file.label, kind, cheap=True))
    return stack(parts, label)


def _scan_together(files: list[Resource], scan: Scan, partitions: dict[str, Any]) -> pl.LazyFrame:
    labels = {str(file.polars_source()[0]): file.label for file in files}
    return scan(
        list(labels),
        glob=False,
        hive_partitioning=bool(partitions),
        hive_schema=partitions or None,
        include_file_paths=FILE,
        **files[0].polars_source()[1],
    ).with_columns(pl.col(FILE).replace(labels))


def _scan_can_partition(files: list[Resource], partitions: list[dict[str, str | None]]) -> bool:
    """Polars takes partitions from the whole path that it reads, and wants the same in each."""
    keys = list(partitions[0])
    in_paths = (_partition(str(file.polars_source()[0]), "") for file in files)
    return all(list(each) == keys for each in (*partitions, *(in_paths if keys else ())))


def _partition(path: str, source: str) -> dict[str, str | None]:
    """The `key=value` folders of a path, below the part that the source spells out."""
    folders, fixed = _SEPARATOR.split(path)[:-1], _SEPARATOR.split(source)
    spelt_out = fixed[: next((at for at, part in enumerate(fixed) if glob.has_magic(part)), None)]
    pairs = (map(unquote, f.split("=", 1)) for f in folders if "=" in f and f not in spelt_out)
    return {key: None if value in _NO_PARTITION_VALUE else value for key, value in pairs}


def _partition_dtypes(partitions: list[dict[str, str | None]]) -> dict[str, Any]:
    """Whole numbers where all values are such, else text. Polars would read `007` as 7."""
    keys = dict.fromkeys(key for partition in partitions for key in partition)
    return {
        key: pl.Int64
        if all(re.fullmatch(grammar.INT, each.get(key) or "0") for each in partitions)
        else pl.String
        for key in keys
    }
