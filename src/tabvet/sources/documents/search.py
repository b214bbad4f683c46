"""An OpenSearch or Elasticsearch index: `opensearch://user:password@host:9200#index`.

Both have the same scroll interface, which sees the index as it was at the first request.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote

from tabvet.model.errors import SourceError
from tabvet.sources.documents.query import json_query
from tabvet.sources.flatten import table_of_documents
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.stores.address import read_address
from tabvet.sources.stores.web import RefusedError, basic_login, read_json, send
from tabvet.sources.table import Table

OPENS = ("opensearch://", "elasticsearch://")
PORT = 9200
PAGE_DOCUMENTS = 5000
_KEEP_ALIVE = "5m"


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    cluster = _Cluster(url, str(source))
    if not (index := source.table or cluster.path):
        raise SourceError("name the index: add #INDEX to the URL", where=str(source))
    query = json_query(source, json.loads, '{"term": {"status": "paid"}}')
    return table_of_documents(cluster.documents(index, query), str(source), cluster.system)


class _Cluster:
    def __init__(self, url: str, label: str) -> None:
        address = read_address(url, label)
        self.label, self.path = label, address.path.strip("/")
        self.system, _, transport = address.scheme.partition("+")
        self._login = basic_login(address)
        if key := dict(parse_qsl(address.query.replace("+", "%2B"))).get("api_key"):
            self._login = {"Authorization": f"ApiKey {key}"}
        # A login crosses the network in the clear only where the URL says `+http`.
        transport = transport or ("https" if self._login else "http")
        if transport not in ("http", "https"):
            raise SourceError(f"write {self.system}+https:// or {self.system}+http://", where=label)
        self._root = f"{transport}://{address.authority(PORT)}"

    def documents(self, index: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        search = {
            "query": query or {"match_all": {}},
            "size": PAGE_DOCUMENTS,
            "sort": ["_doc"],
            "track_total_hits": True,
        }
        options = f"scroll={_KEEP_ALIVE}&allow_partial_search_results=false&allow_no_indices=false"
        page = self._ask(f"/{quote(index, safe='*,')}/_search?{options}", search)
        total, seen = page["hits"]["total"]["value"], 0
        try:
            while hits := page["hits"]["hits"]:
                for hit in hits:
                    if "_source" not in hit:
                        raise SourceError("this index does not keep _source", where=self.label)
                    yield {"_id": hit["_id"], **hit["_source"]}
                seen += len(hits)
                more = {"scroll": _KEEP_ALIVE, "scroll_id": page["_scroll_id"]}
                page = self._ask("/_search/scroll", more)
        finally:
            with suppress(SourceError, KeyError):  # it expires by itself
                self._ask("/_search/scroll", {"scroll_id": page["_scroll_id"]}, "DELETE")
        if seen != total:
            raise SourceError(f"only {seen:,} of its {total:,} documents came", where=self.label)

    def _ask(self, path: str, body: object, method: str = "POST") -> Any:
        try:
            response = send(self._root + path, self.label, self._login, body, method)
        except RefusedError as error:
            cause = error.reply.get("error")
            if error.status in (401, 403) or not isinstance(cause, dict):
                raise
            cause = (cause.get("root_cause") or [cause])[0]
            raise SourceError(
                f"the server refused: {cause.get('reason')}", where=self.label
            ) from None
        reply = read_json(response, self.label)
        if method == "POST" and not (isinstance(reply, dict) and "hits" in reply):
            raise SourceError("this does not answer like a search server", where=self.label)
        if reply.get("timed_out") or reply.get("_shards", {}).get("failed"):
            raise SourceError("some of its shards did not answer", where=self.label)
        return reply
