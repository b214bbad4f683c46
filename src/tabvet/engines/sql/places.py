"""Noting where PostgreSQL stores the rows that fail, so that their examples need no further scan.

A row's place is its `ctid`, which holds for as long as the snapshot does.
"""

import copy
import struct
from collections.abc import Iterable

from tabvet.sources.databases.database import Relation, StatementError
from tabvet.sources.databases.table import DatabaseTable

_PLACE = struct.Struct(">IH")  # a page and a slot in it
# The server holds every failure's place until the scan ends: 300 MB if all rows failed all checks.
_MOST_HELD = 50_000_000
# The size stands in for statistics that are missing or stale.
_ABOUT = """
SELECT GREATEST(reltuples, pg_relation_size(oid) / 200),
  CAST(current_setting('server_version_num') AS integer) >= 160000
FROM pg_class WHERE oid = CAST({0} AS regclass) AND relkind IN ('r', 'm') AND NOT relhassubclass
  AND has_table_privilege(oid, 'SELECT')
  AND current_setting('transaction_isolation') <> 'read committed'"""


def worth_noting(table: DatabaseTable, checks: int, *, beside_a_sort: bool) -> bool:
    """Before version 16, noting keeps the scan to one core, which is all that a sort has anyway."""
    database = table.database
    if table.system != "postgresql" or not (table.relation.name and database.dialect and checks):
        return False
    try:
        about = database.rows(_ABOUT.format(database.dialect.text(table.relation.sql)))
    except StatementError:  # a server that only speaks the protocol
        return False
    return any(rows * checks <= _MOST_HELD and (cores or beside_a_sort) for rows, cores in about)


def counted_and_noted(condition: str, most: int) -> list[str]:
    """How many rows meet a condition, and the places of some. The server tests each row once."""
    places = f"string_agg(tidsend(t.ctid), '') FILTER (WHERE {condition})"
    return [
        f"COALESCE(length({places}), 0) / {_PLACE.size}",
        f"substr({places}, 1, {most * _PLACE.size})",
    ]


def rows_at(table: DatabaseTable, noted: Iterable[bytes]) -> DatabaseTable:
    listed = ",".join(f'"({page},{slot})"' for page, slot in _PLACE.iter_unpack(b"".join(noted)))
    few = copy.copy(table)
    few.relation = Relation(
        f"(SELECT * FROM {table.relation.sql} WHERE ctid = ANY ('{{{listed}}}'))"
    )
    return few
