"""Parquet: a file, a glob or a folder, with hive partitions as columns."""

import polars as pl

from tabvet.sources.lazy import LazyTable
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.table import FILE, Table

# Each scan opens every file, so with many files one pass over all columns is quicker.
FEW_FILES = 32


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    paths = [file.polars_source()[0] for file in files]
    alone = files[0].label == label
    frame = pl.scan_parquet(
        paths,
        glob=False,
        hive_partitioning=not alone,
        include_file_paths=None if alone else FILE,
        **files[0].polars_source()[1],
    )
    return LazyTable(frame, label, "parquet", cheap=len(files) <= FEW_FILES)
