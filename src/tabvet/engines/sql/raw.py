"""The one measure that is the user's own SQL."""

from typing import Any, NamedTuple

from tabvet.engines.measures import Measure
from tabvet.model.errors import MeasureError
from tabvet.sources.databases.database import Relation, StatementError
from tabvet.sources.databases.table import DatabaseTable, RowsRefusedError


class Returned(NamedTuple):
    """How many rows a query returns, and some of them."""

    total: int
    rows: list[dict[str, Any]]


class Query(Measure[Returned]):
    """The rows of an admitted query, in brackets."""

    sql: str


def returned(table: DatabaseTable, query: Query, limit: int) -> Returned:
    database, relation = table.database, Relation(query.sql)
    try:
        count = int(database.rows(f"SELECT COUNT(*) AS c0 FROM {query.sql} q")[0][0])
        if not count:
            return Returned(0, [])
        # Columns of one name cannot be told apart, so then only the count is given.
        names = [column[0] for column in database.description(relation)]
        if len(set(names)) < len(names):
            return Returned(count, [])
        result = DatabaseTable(database, relation, table.label)
        result.withheld = table.withheld
        return Returned(count, result.head(limit).to_dicts())
    except StatementError as error:
        raise MeasureError(f"the query failed: {table.told(error)}") from None
    except RowsRefusedError as error:  # counting does not compute the cells, so may succeed alone
        raise MeasureError(f"the query failed: {error.message}") from None
