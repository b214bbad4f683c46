"""From a store's URL to a table."""

from pathlib import Path

from tabvet.sources.opening import FORMATS, read_files
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stores.address import Address, read_address
from tabvet.sources.stores.store import find_remote
from tabvet.sources.table import Table


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    label = str(Source(url=source.url))
    return read_files(_files(read_address(url, label), label), label, source, csv)


def _files(address: Address, label: str) -> list[Resource]:
    if address.scheme in ("http", "https"):
        from tabvet.sources.stores.web import fetch

        return [fetch(address, label)]
    if address.scheme == "sftp":
        from tabvet.sources.stores.sftp import Sftp

        with Sftp(address, label) as server:
            return find_remote(server, server.absolute(address.path), FORMATS)
    if address.scheme.endswith("hdfs"):
        from tabvet.sources.stores.hdfs import WebHdfs

        return find_remote(WebHdfs(address, label), address.path, FORMATS)
    from tabvet.sources.stores.cloud import Bucket

    return find_remote(Bucket(address, label), address.path, FORMATS)
