"""Counting PostgreSQL's failing rows by where they are stored, so that examples need no new scan.

A table's pages are split into regions. The counts of all regions are the digits of one long number,
since a sum is the one aggregate that is both bounded and shared among the server's workers.
"""

import copy
from collections.abc import Iterable
from typing import NamedTuple

from tabvet.sources.databases.database import Relation, StatementError
from tabvet.sources.databases.table import DatabaseTable

_REGIONS, _DIGITS = 4096, 12  # a numeric has up to 131,072 digits
_PAGE = "CAST((CAST(CAST(t.ctid AS text) AS point))[0] AS bigint)"
# Rows keep their pages while a snapshot lasts, and a range of pages can be read since version 14.
_PAGES = """
SELECT pg_relation_size(oid) / CAST(current_setting('block_size') AS integer) FROM pg_class
WHERE oid = CAST({0} AS regclass) AND relkind IN ('r', 'm') AND NOT relhassubclass
  AND has_table_privilege(oid, 'SELECT')
  AND CAST(current_setting('server_version_num') AS integer) >= 140000
  AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable')"""
# A smaller table is scanned again in a few milliseconds.
_FEWEST_PAGES = 256


class Regions(NamedTuple):
    table: DatabaseTable
    pages: int  # in each

    def counting(self, condition: str) -> str:
        """The aggregate whose result `counts` reads."""
        one = f"CAST('1e' || {_DIGITS} * ({_PAGE} / {self.pages}) AS numeric)"
        return f"CAST(SUM({one}) FILTER (WHERE {condition}) AS text)"

    def within(self, regions: Iterable[int]) -> DatabaseTable:
        """The table's rows in these regions."""
        starts = ",".join(str(region * self.pages) for region in sorted(set(regions)))
        low, high = (f"CAST('(' || p + {pages} || ',0)' AS tid)" for pages in (0, self.pages))
        rows = f"SELECT * FROM {self.table.relation.sql} WHERE ctid >= {low} AND ctid < {high}"
        part = copy.copy(self.table)
        # OFFSET keeps the planner from making a join of it, which would read every page.
        part.relation = Relation(
            f"(SELECT r.* FROM unnest(ARRAY[{starts}]) p, LATERAL ({rows} OFFSET 0) r)"
        )
        return part


def regions_of(table: DatabaseTable) -> Regions | None:
    database = table.database
    if table.system != "postgresql" or not (table.relation.name and database.dialect):
        return None
    try:
        found = database.rows(_PAGES.format(database.dialect.text(table.relation.sql)))
    except StatementError:  # a server that only speaks the protocol
        return None
    pages = found[0][0] if found else 0
    return Regions(table, pages // _REGIONS + 1) if pages >= _FEWEST_PAGES else None


def counts(number: str | None) -> dict[int, int]:
    """For each region that has any of the rows, how many."""
    digits = number or ""
    ends = enumerate(range(len(digits), 0, -_DIGITS))
    return {at: n for at, end in ends if (n := int(digits[max(end - _DIGITS, 0) : end]))}
