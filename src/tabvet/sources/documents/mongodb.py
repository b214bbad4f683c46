"""A MongoDB collection: `mongodb://user:password@host/database#collection`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import Any

from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.sources.documents.query import each_table, json_query, require_table
from tabvet.sources.flatten import table_of_documents
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.stores.address import CONNECT_SECONDS
from tabvet.sources.table import Table

try:
    import bson
    from bson import json_util
    from bson.codec_options import TypeDecoder, TypeRegistry
    from pymongo import MongoClient, errors
except ImportError:
    raise MissingExtraError("MongoDB", "mongodb") from None

OPENS = ("mongodb://",)
_REFUSALS = {
    13: "this login may not read it",
    18: "the login was refused. Check the user, the password and authSource.",
}


class _ExactDecimals(TypeDecoder):
    bson_type = bson.Decimal128

    def transform_bson(self, value: Any) -> Any:
        return value.to_decimal()


class _Hexadecimal(TypeDecoder):
    bson_type = bytes

    def transform_bson(self, value: Any) -> Any:
        return value.hex()


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    label = str(source)
    wanted = json_query(source, json_util.loads, '{"status": "paid"}')
    with _database(url, label) as database:
        require_table(source, _collections(database), "collection")
        # By key, so that a row's number is the same in each run.
        with database[source.table].find(wanted, sort=[("_id", 1)], allow_disk_use=True) as found:
            return table_of_documents(found, label, "mongodb")


def list_tables(source: Source, url: str, base: Path) -> list[Source] | None:
    if source.table or source.query:
        return None
    with _database(url, str(source)) as database:
        return each_table(source, _collections(database))


def _collections(database: Any) -> list[str]:
    names = database.list_collection_names(authorizedCollections=True)
    return sorted(name for name in names if not name.startswith("system."))


@contextmanager
def _database(url: str, label: str) -> Iterator[Any]:
    options: dict[str, Any] = {
        "tz_aware": True,
        "tzinfo": UTC,
        "datetime_conversion": "DATETIME_AUTO",
        "uuidRepresentation": "standard",
        "type_registry": TypeRegistry([_ExactDecimals(), _Hexadecimal()]),
    }
    if "serverselectiontimeoutms" not in url.lower():
        options["serverSelectionTimeoutMS"] = CONNECT_SECONDS * 1000
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # an option that it would ignore
            client: Any = MongoClient(url, **options)
        with client:
            yield client.get_default_database()
    except errors.OperationFailure as error:
        details = error.details or {}
        message = _REFUSALS.get(error.code or 0, f"the server refused: {details.get('errmsg')}")
    except errors.ConnectionFailure:
        message = "the connection to the server failed. Check its host and port, and TLS."
    except (errors.PyMongoError, ValueError, OSError, UserWarning):
        message = (
            "write the URL as mongodb://USER:PASSWORD@HOST/DATABASE#COLLECTION, with the password "
            "percent-encoded and only options that the driver knows"
        )
    except bson.errors.BSONError:
        message = "a document cannot be decoded"
    else:
        return
    raise SourceError(message, where=label)
