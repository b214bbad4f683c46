"""From a URL, a database file or an open connection to its tables.

A system's module gives its `Database` by `connect(address)` or `from_file(path)`. For open
connections, it may have `from_connection(connection)` and `from_alchemy(bind, identity)`.
"""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import structs

from tabvet.model.errors import ContractError, SourceError, TabvetError, UsageError, did_you_mean
from tabvet.model.names import match_names
from tabvet.sources.catalogue import DATABASES, OPENERS, SIGNATURES, opener_of_object, scheme_of
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.database import Database, Name, Relation, StatementError
from tabvet.sources.databases.table import DatabaseTable
from tabvet.sources.opening import is_database_object, read_files
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import LocalFile, Resource
from tabvet.sources.table import Table

HAS_PARTS = True
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)')


class NoSuchTableError(SourceError):
    def __init__(self, message: str, where: str, tables: list[str]) -> None:
        super().__init__(message, where=where)
        self.tables = tables


def connect(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    return table_in(_at_url(source, url, base), source, str(source))


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    if len(files) > 1 or files[0].path is None:
        raise SourceError("a database file must be one file on this machine", where=label)
    label += f"#{source.table}" if source.table else ""
    return table_in(_in_file(files[0]), source, label)


def from_object(data: Any, source: Source | None = None) -> Table:
    """A relation or Spark frame, or the part of an open connection that `source` names."""
    database = _of_object(data)
    if is_connection(data):
        source = source or Source(url="")
        return table_in(
            database, source, database.label + (f"#{source.table}" if source.table else "")
        )
    try:
        with database.session():
            return DatabaseTable(database, database.own_relation(), database.label)
    except StatementError as error:
        raise SourceError(f"cannot read it: {error}", where=database.label) from None


def table_named(database: Any, part: Source | None, name: str) -> Table:
    """From a connection, URL or file: `part`, else the table `name`, else the only table."""

    def opened(table: str | None, query: str | None = None) -> Table:
        if is_connection(database):
            return from_object(database, Source(url="", table=table, query=query))
        source = Source(url=os.fspath(database), table=table, query=query)
        if "://" in source.url:
            return connect(source, source.url, CsvOptions(), Path())
        file = LocalFile(Path(source.url).expanduser(), source.url)
        return read_files([file], source.url, source, CsvOptions())

    if part:
        return opened(part.table, part.query)
    try:
        return opened(name)
    except NoSuchTableError as error:
        if len(error.tables) != 1:
            raise
        return opened(_written(error.tables[0]))


def tables_through(data: object) -> list[Table] | None:
    """Each table of an open connection. None for a relation or a Spark frame."""
    if not is_connection(data):
        return None
    try:
        return [from_object(data)]
    except NoSuchTableError as error:
        if not error.tables:
            raise
        return [from_object(data, Source(url="", table=_written(name))) for name in error.tables]


def is_connection(data: object) -> bool:
    """Whether this is a way into a database, and not itself a table."""
    return is_database_object(data) and not hasattr(type(data), "columns")


def list_tables(source: Source, url: str, base: Path) -> list[Source] | None:
    """The tables of a whole database, or of `schema.*`. None if `source` is not one of those."""
    whole = source.table is None or source.table == "*" or source.table.endswith(".*")
    if source.query or not whole:
        return None
    if scheme_of(url):
        database = _at_url(source, url, base)
    else:
        database = _in_file(LocalFile(base / os.path.expanduser(url), source.url))
    database.label = str(source)
    schema = _parts(source.table or "")[:-1]
    if not (names := _tables(database, schema)):
        raise SourceError("there are no tables in it", where=database.label)
    return [structs.replace(source, table=_written(*schema, name)) for name in names]


def table_in(database: Database, source: Source, label: str) -> DatabaseTable:
    database.label = label
    if source.table and source.query:
        raise ContractError("give either 'table' or 'query'", where=label)
    with database.session():
        if source.query:
            return _query_in(database, source.query)
        name = _parts(source.table or "")
        problem = None
        if name:
            try:
                return DatabaseTable(database, Relation(database.quote(*name), name), label)
            except StatementError as error:
                problem = error
        name = _resolved(database, name, source.table, problem)
        try:
            return DatabaseTable(database, Relation(database.quote(*name), name), label)
        except StatementError as error:
            raise SourceError(f"cannot read it: {error}", where=label) from None


def _query_in(database: Database, query: str) -> DatabaseTable:
    from tabvet.sources.databases.queries import admitted

    try:
        relation = Relation(admitted(query, database.system))
        names = [column[0] for column in database.description(relation)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ContractError(f"the query has two columns {repeated[0]!r}. Rename one with AS.")
        return DatabaseTable(database, relation, database.label)
    except ContractError as error:
        raise ContractError(error.message, where=database.label) from None
    except StatementError as error:
        raise SourceError(f"the query failed: {error}", where=database.label) from None


def _resolved(
    database: Database, name: Name, written: str | None, problem: Exception | None
) -> Name:
    """The only table, or the one that is named but for letter case or a dot in its name."""
    tables = _tables(database, name[:-1])
    if not written:
        if len(tables) == 1:
            return (tables[0],)
        message = "name a table, as in URL#table."
    elif found := match_names(name[-1:], tables):
        return (*name[:-1], found[name[-1]])
    elif len(name) > 1 and written in _tables(database, ()):
        return (written,)
    elif re.search("(?i)denied|privilege", str(problem)):
        raise SourceError(f"cannot read it: {problem}", where=database.label)
    else:
        message = f"there is no table {written!r}."
    hint = did_you_mean(name[-1] if name else "", tables, otherwise="It has:")
    raise NoSuchTableError(message + hint, database.label, tables)


def _tables(database: Database, schema: Name) -> list[str]:
    try:
        return database.tables(schema)
    except StatementError as error:
        if schema:
            return []
        raise SourceError(f"cannot list its tables: {error}", where=database.label) from None


def _parts(written: str) -> Name:
    """`sales."order.lines"` has two parts."""
    found = _NAME_PART.findall(written)
    return tuple(quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in found)


def _written(*name: str) -> str:
    return ".".join(
        '"' + part.replace('"', '""') + '"' if re.search('[."`*]', part) else part for part in name
    )


def _system(scheme: str) -> Any:
    """A system with no module of its own is streamed through SQLAlchemy."""
    return import_module(OPENERS.get(f"{scheme}://", OPENERS["sqlalchemy"]))


def _at_url(source: Source, url: str, base: Path) -> Database:
    address = Address.parse(source.url, url)
    if hasattr(system := _system(address.scheme), "from_file"):
        return _in_file(LocalFile(base / os.path.expanduser(unquote(address.path)), str(source)))
    try:
        database: Database = system.connect(address)
    except TabvetError as error:
        error.where = error.where or str(source)
        raise
    return database


def _in_file(file: Resource) -> Database:
    """Its first bytes tell the system, since `.db` may be either. An empty file is SQLite's."""
    with file.open() as stream:
        head = stream.read(16)
    fitting = (s for s, by in SIGNATURES.items() if by == DATABASES and re.match(s, head))
    if (signature := next(fitting, None)) is None and head:
        raise SourceError("this is neither a SQLite nor a DuckDB database", where=file.label)
    database: Database = import_module(OPENERS[signature or ".sqlite"]).from_file(file.path)
    return database


def _of_object(data: Any) -> Database:
    opener = opener_of_object(data)
    assert opener
    if opener == OPENERS["sqlalchemy"]:
        return _of_alchemy(data)
    database: Database = import_module(opener).from_connection(data)
    return database


def _of_alchemy(bind: Any) -> Database:
    if hasattr(bind, "get_bind"):  # an ORM session
        bind = bind.connection()
    if not hasattr(bind, "engine") or bind.dialect.is_async:
        raise UsageError(f"cannot read a {type(bind).__name__}. Give an engine or a connection.")
    streamed = import_module(OPENERS["sqlalchemy"]).Streamed
    database: Database = getattr(_system(bind.dialect.name), "from_alchemy", streamed)(
        bind, id(bind)
    )
    return database
