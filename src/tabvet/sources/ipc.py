"""Arrow IPC, also called Feather: the file format, and the stream format."""

import polars as pl

from tabvet.sources.lazy import LazyTable, reading
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.parquet import read_columnar
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.table import Table

OPENS = (".arrow", ".arrows", ".feather", ".ipc", rb"ARROW1\0|\xff\xff\xff\xff")
IS_BINARY = True
_STREAM_START = b"\xff\xff\xff\xff"


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    with files[0].open() as stream:
        if stream.read(len(_STREAM_START)) != _STREAM_START:
            return read_columnar(files, label, "arrow", pl.scan_ipc)
    return stack([_whole_stream(file) for file in files], label)


def _whole_stream(file: Resource) -> Table:
    with reading(file.label), file.open() as stream:
        return LazyTable(pl.read_ipc_stream(stream).lazy(), file.label, "arrow", cheap=True)
