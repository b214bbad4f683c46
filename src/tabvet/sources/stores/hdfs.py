"""HDFS, through the name node's WebHDFS interface."""

import os
import posixpath
from datetime import UTC, datetime
from http.client import HTTPResponse
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, quote, urlencode

from tabvet.sources.resources import Resource
from tabvet.sources.stores.address import Address
from tabvet.sources.stores.store import Entry, FileServer, find_remote
from tabvet.sources.stores.web import RefusedError, basic_login, copy_body, read_json, send

OPENS = ("hdfs://", "webhdfs://", "swebhdfs://")
HTTP_PORT, HTTPS_PORT = 9870, 9871


class WebHdfs(FileServer):
    def __init__(self, address: Address, label: str) -> None:
        self.label = label
        scheme, port = (
            ("https", HTTPS_PORT) if address.scheme == "swebhdfs" else ("http", HTTP_PORT)
        )
        if address.scheme == "hdfs":  # its port speaks Hadoop's own protocol
            address = address._replace(port=None)
        self._root = f"{scheme}://{address.authority(port)}/webhdfs/v1"
        self._login = basic_login(address) if address.password else {}
        self._parameters = dict(parse_qsl(address.query))
        user = address.user or os.environ.get("HADOOP_USER_NAME")
        if user and "delegation" not in self._parameters:
            self._parameters["user.name"] = user

    def stat(self, key: str) -> Entry | None:
        status = self._describe(key, "GETFILESTATUS").get("FileStatus")
        return _entry(key, status) if status and status["type"] == "FILE" else None

    def children(self, folder: str) -> tuple[list[Entry], list[str]]:
        listed = self._describe(folder, "LISTSTATUS").get("FileStatuses", {}).get("FileStatus", [])
        # Listing a file gives the file itself, with no name.
        named = {posixpath.join(folder, s["pathSuffix"]): s for s in listed if s["pathSuffix"]}
        return (
            [_entry(key, status) for key, status in named.items() if status["type"] == "FILE"],
            [key for key, status in named.items() if status["type"] == "DIRECTORY"],
        )

    def download(self, entry: Entry, into: BinaryIO) -> None:
        copy_body(self._send(entry.key, "OPEN"), into, self.label)

    def _describe(self, key: str, operation: str) -> Any:
        try:
            return read_json(self._send(key, operation), self.label)
        except RefusedError as error:
            if error.status == 404:
                return {}
            raise

    def _send(self, key: str, operation: str) -> HTTPResponse:
        query = urlencode(self._parameters | {"op": operation})
        return send(f"{self._root}/{quote(key)}?{query}", self.label, self._login)


def _entry(key: str, status: Any) -> Entry:
    return Entry(
        key, status["length"], datetime.fromtimestamp(status["modificationTime"] / 1e3, UTC)
    )


def files(address: Address, label: str) -> list[Resource]:
    return find_remote(WebHdfs(address, label), address.path)
