import json
from contextlib import ExitStack
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from unittest.mock import MagicMock
from urllib.request import Request, urlopen

import polars as pl
import pytest
from servers.launch import HOST, free_port
from support import checks, failing_rows

import tabvet
from tabvet.sources.opening import open_table

MANY = 12_001  # past a search server's window of 10,000


def rows(source):
    return open_table(source).scan().collect()


@pytest.mark.service("mongodb")
class TestMongoDb:
    @pytest.fixture(scope="class")
    @staticmethod
    def url():
        from bson import Decimal128, Int64
        from pymongo import MongoClient
        from servers import mongodb

        with mongodb.serving() as url, MongoClient(url) as client:
            late = {"_id": MANY, "n": 2.5, "user": {"name": "late"}}
            client.shop.orders.insert_many([late, *({"_id": n, "n": n} for n in range(1, MANY))])
            at = datetime(2026, 1, 1, 6, tzinfo=UTC)
            typed = {"fee": Decimal128("70000000000000000.01"), "big": Int64(2**53 + 1), "at": at}
            client.shop.typed.insert_one(typed | {"tags": ["a", 1], "raw": b"\xff", "zip": "12"})
            client.shop.create_collection("empty")
            yield url

    def test_every_document_and_key_is_seen(self, url):
        found = checks(f"{url}#orders", {"n": {"type": "int"}, "user.name": {"not_null": True}})
        assert failing_rows(found["type:n"]) == [MANY]
        assert found["not_null:user.name"].failure_count == MANY - 1

    def test_a_query(self, url):
        source = tabvet.Source(url=url, table="orders", query='{"n": {"$lt": 3}}')
        assert rows(source)["_id"].to_list() == [1, 2, MANY]

    def test_a_database_extracts_by_collection_with_exact_values(self, url):
        paths = tabvet.extract(url, "out").paths
        names = ("empty", "orders", "typed")
        assert paths == [Path(f"out/mongodb_{name}_part_1.parquet") for name in names]
        assert pl.read_parquet(paths[2]).drop("_id").row(0, named=True) == {
            "fee": Decimal("70000000000000000.01"),
            "big": 2**53 + 1,
            "at": datetime(2026, 1, 1, 6, tzinfo=UTC),
            "tags": '["a",1]',
            "raw": "ff",
            "zip": "12",
        }

    def test_refusals(self, url, refusal):
        assert "login was refused" in refusal(url.replace("mongo-", "wrong-") + "#orders")
        assert "Did you mean 'orders'?" in refusal(f"{url}#order")
        assert "unknown operator" in refusal(f"{url}#orders", "--query", '{"n": {"$x": 1}}')
        assert "JSON object" in refusal(f"{url}#orders", "--query", "n < 3")
        assert "no tables in it" in refusal(url.replace("/shop", "/shpo"))
        assert "write the URL as" in refusal(f"{url}&nonsense=secret#orders")


@pytest.mark.service("mongodb")
def test_mongodb_stops_while_it_is_read(refusal, monkeypatch):
    from pymongo import MongoClient
    from servers import mongodb

    from tabvet.sources.flatten import table_of_documents

    def stopping(documents):
        yield next(documents)
        server.close()
        yield from documents

    monkeypatch.setattr(
        "tabvet.sources.documents.mongodb.table_of_documents",
        lambda documents, *rest: table_of_documents(stopping(documents), *rest),
    )
    with ExitStack() as server:
        url = server.enter_context(mongodb.serving())
        with MongoClient(url) as client:
            client.shop.orders.insert_many({"n": n} for n in range(MANY))
        message = refusal(f"{url}&serverSelectionTimeoutMS=1000#orders")
    assert "connection to the server" in message
    assert not any(Path("out").iterdir())


def test_mongodb_is_down(refusal):
    url = f"mongodb://app:secret@{HOST}:{free_port()}/shop?serverSelectionTimeoutMS=50#orders"
    assert "connection to the server failed" in refusal(url)


@pytest.mark.service("opensearch")
class TestOpenSearch:
    @pytest.fixture(scope="class")
    @staticmethod
    def server():
        from servers import opensearch

        with opensearch.serving() as server:
            documents = [*({"n": n} for n in range(1, MANY)), {"n": -1, "user": {"name": "late"}}]
            bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(each)}\n' for each in documents)
            headers = {"Content-Type": "application/x-ndjson"}
            urlopen(Request(f"http://{server}/orders/_bulk?refresh", bulk.encode(), headers)).read()
            yield server

    def test_every_document_and_key_is_seen(self, server):
        columns = {"_id": {"unique": True}, "n": {"min": 0}, "user.name": {"not_null": True}}
        found = checks(f"opensearch://{server}#orders", columns)
        assert (found["unique:_id"].rows_tested, found["unique:_id"].outcome) == (MANY, "pass")
        assert found["range:n"].failure_count == 1
        assert found["not_null:user.name"].failure_count == MANY - 1

    def test_a_query_and_no_scroll_is_left_open(self, server):
        query = '{"range": {"n": {"lt": 3}}}'
        paths = tabvet.extract(f"elasticsearch://{server}#orders", "out", query=query).paths
        assert paths == [Path("out/elasticsearch_orders_part_1.parquet")]
        assert sorted(pl.read_parquet(paths)["n"]) == [-1, 1, 2]
        nodes = json.load(urlopen(f"http://{server}/_nodes/stats/indices/search"))["nodes"]
        assert [node["indices"]["search"]["open_contexts"] for node in nodes.values()] == [0]

    def test_refusals(self, server, refusal):
        assert "no such index [absent]" in refusal(f"opensearch://{server}#absent")
        assert "no such index" in refusal(f"opensearch://{server}#absent-*")
        assert "unknown query" in refusal(f"opensearch://{server}#orders", "--query", '{"x": {}}')


@pytest.mark.parametrize(
    ("status", "rest", "message"),
    [
        (200, {}, "only 1 of its 2 documents came"),
        (200, {"_shards": {"failed": 1}}, "shards did not answer"),
        (401, {}, "401 Unauthorized"),
    ],
)
def test_a_search_that_stops_short(web, refusal, status, rest, message):
    def answer(request):
        assert request.headers["Authorization"] == "ApiKey secret+="
        first = request.path.startswith("/orders")
        hits = {"total": {"value": 2}, "hits": [{"_id": "a", "_source": {}}] * first}
        reply = {"_scroll_id": "1", "hits": hits} | ({} if first else rest)
        return 200 if first else status, {}, json.dumps(reply).encode()

    assert message in refusal(f"elasticsearch+http://{web(answer)}?api_key=secret+=#orders")


class Rows(list):
    column_names = ("id", "day", "tags", "home")


@pytest.fixture
def cassandra(monkeypatch):
    """A stand-in for the driver's session, which answers with the driver's own value classes."""
    stored = Rows()
    cluster = MagicMock()
    session = cluster.return_value.__enter__.return_value.connect.return_value
    session.execute = lambda cql, *_: {'SELECT * FROM "Orders"': stored}.get(
        cql, [{"table_name": "Orders"}]
    )
    cluster.return_value.__exit__.return_value = False
    monkeypatch.setattr("cassandra.cluster.Cluster", cluster)
    return stored


def test_cassandra_values(cassandra):
    from cassandra.util import Date, OrderedMap, SortedSet

    url = f"cassandra://{HOST}/shop#Orders"
    assert list(open_table(url).schema) == list(Rows.column_names)
    home = OrderedMap({"city": "Oslo"})
    cassandra.append({"id": 1, "day": Date("2026-01-31"), "tags": SortedSet("ba"), "home": home})
    assert pl.read_parquet(tabvet.extract(url, "out").paths).rows(named=True) == [
        {"id": 1, "day": date(2026, 1, 31), "tags": '["a","b"]', "home.city": "Oslo"}
    ]


def test_cassandra_stops_between_two_pages(cassandra, refusal, monkeypatch):
    from cassandra import OperationTimedOut

    def pages(rows):
        yield {"id": 1}
        raise OperationTimedOut

    monkeypatch.setattr(Rows, "__iter__", pages)
    assert "reading failed" in refusal(f"cassandra://{HOST}/shop#Orders")


def test_cassandra_refusals(cassandra, refusal):
    assert "Did you mean 'Orders'?" in refusal(f"cassandra://{HOST}/shop#orders")
    assert "one SELECT" in refusal(f"cassandra://{HOST}/shop", "--query", "truncate orders")


def test_cassandra_is_down(refusal):
    url = f"cassandra://app:secret@{HOST}:{free_port()}/shop#orders"
    assert "connection to the server failed" in refusal(url)
