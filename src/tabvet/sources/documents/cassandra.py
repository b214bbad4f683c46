"""A Cassandra table: `cassandra://user:password@host/keyspace#table`."""

import logging
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.sources.documents.query import each_table, require_table
from tabvet.sources.flatten import table_of_documents
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.stores.address import CONNECT_SECONDS, PATIENCE_SECONDS, read_address
from tabvet.sources.table import Table

try:
    import cassandra
    from cassandra import cluster, protocol, util
    from cassandra.auth import PlainTextAuthProvider
    from cassandra.metadata import protect_name
    from cassandra.query import dict_factory
except ImportError:
    raise MissingExtraError("Cassandra", "cassandra") from None

OPENS = ("cassandra://",)
logging.getLogger("cassandra").addHandler(logging.NullHandler())

PORT = 9042


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    label = str(source)
    if source.query and not re.match(r"(?i)\s*select\s", source.query):
        raise SourceError("'query' must be one SELECT", where=label)
    with _session(url, label) as session:
        if not source.query:
            require_table(source, _tables(session), "table")
        # Iterating fetches page after page.
        rows = session.execute(source.query or f"SELECT * FROM {protect_name(source.table)}")
        return table_of_documents(map(_plain, rows), label, "cassandra", rows.column_names)


def list_tables(source: Source, url: str, base: Path) -> list[Source] | None:
    if source.table or source.query:
        return None
    with _session(url, str(source)) as session:
        return each_table(source, _tables(session))


def _tables(session: Any) -> list[str]:
    listing = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s"
    return sorted(row["table_name"] for row in session.execute(listing, [session.keyspace]))


def _plain(value: Any) -> Any:
    """The driver's own classes as Python's."""
    if hasattr(value, "_asdict"):  # a user-defined type
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, util.SortedSet | list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, util.Date):
        with suppress(ValueError):  # beyond year 9999
            return value.date()
    return value.hex() if isinstance(value, bytes) else value


@contextmanager
def _session(url: str, label: str) -> Iterator[Any]:
    address = read_address(url, label)
    if not (keyspace := address.path.strip("/")):
        raise SourceError("name the keyspace: cassandra://HOST/KEYSPACE#TABLE", where=label)
    profile = cluster.ExecutionProfile(
        consistency_level=cassandra.ConsistencyLevel.LOCAL_QUORUM,
        request_timeout=PATIENCE_SECONDS,
        row_factory=dict_factory,
    )
    login = address.user and PlainTextAuthProvider(address.user, address.password or "")
    secure = address.scheme.endswith("+tls")
    try:
        with cluster.Cluster(
            [address.host],
            address.port or PORT,
            auth_provider=login or None,
            ssl_context=ssl.create_default_context() if secure else None,
            ssl_options={"server_hostname": address.host} if secure else None,
            execution_profiles={cluster.EXEC_PROFILE_DEFAULT: profile},
            connect_timeout=CONNECT_SECONDS,
            schema_metadata_enabled=False,
            token_metadata_enabled=False,
        ) as nodes:
            session = nodes.connect()
            session.set_keyspace(keyspace)
            yield session
    except cluster.NoHostAvailable as error:
        refused = any(isinstance(e, cassandra.AuthenticationFailed) for e in error.errors.values())
        message = "the connection to the server failed. Check its host and port, and TLS."
        message = "the login was refused. Check the user and the password." if refused else message
    except (cassandra.RequestValidationException, protocol.ErrorMessage) as error:
        message = f"the server refused: {error}"
    except (cassandra.DriverException, cassandra.UnresolvableContactPoints, OSError) as error:
        message = f"reading failed: {type(error).__name__}"
    else:
        return
    raise SourceError(message, where=label)
