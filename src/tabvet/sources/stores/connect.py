"""From a store's URL to a table. Each store's module has `files(address, label)`."""

from importlib import import_module
from pathlib import Path

from tabvet.sources.catalogue import OPENERS, scheme_of
from tabvet.sources.opening import read_files
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.stores.address import read_address
from tabvet.sources.table import Table


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    label, store = str(Source(url=source.url)), import_module(OPENERS[f"{scheme_of(url)}://"])
    return read_files(store.files(read_address(url, label), label), label, source, csv)
