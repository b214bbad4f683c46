import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tabvet.engines.measures import Study, ask
from tabvet.model.errors import ContractError, MeasureError
from tabvet.model.names import fold
from tabvet.model.results import Failure
from tabvet.model.values import counted, spell
from tabvet.rules import RowRule, Scope, Verdict, rule

if TYPE_CHECKING:
    from tabvet.sources.databases.table import DatabaseTable

# Quoted text, comments and `::` are matched only so that what is in them is left alone.
_PLACEHOLDER = r"""'[^']*' | "[^"]*" | `[^`]*` | --[^\n]* | /\*.*?\*/ | :: | (\{table\})
    | (?<![\w\])]):([A-Za-z_]\w*)"""
_ESCAPED_TEXT = r"'(?:[^'\\]|\\.)*'"


@rule("sql")
class Sql(RowRule):
    """A query of your own returns no rows. For tables in a database only.

    The query is one SELECT in the database's own dialect, and may read any of its tables. `{table}`
    stands for this one, limited by its `where`, and `:NAME` for a variable. Each row returned is a
    failure. If the contract has sensitive columns, examples show only this table's other columns.

        {rule: sql, name: no_overpayment, query: "select id from {table} t where paid > due"}
    """

    query: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.where:
            raise ValueError("a query takes no 'where'. Write the condition in the query.")
        if str(self.tolerance).endswith("%"):
            raise ValueError("a query's tolerance must be a number of rows")

    def expectation(self) -> str:
        return "the query returns no rows"

    def assess(self, scope: Scope) -> Study[Verdict]:
        from tabvet.engines.sql.raw import Query
        from tabvet.sources.databases.table import DatabaseTable

        if not isinstance(table := scope.table, DatabaseTable):
            raise MeasureError("a query needs a database. For a file or frame, use 'assert'.")
        query = self._bound(table, scope)
        found = yield from ask(Query(query))
        shown = self._shown(query, table)
        return Verdict(
            holds=found.total <= self.allowance(0),
            observed=found.total,
            failed=found.total,
            failures=tuple(_failure(row, shown, table) for row in found.rows),
            message=f"{counted(found.total, 'row')} returned" if found.total else None,
        )

    def _bound(self, table: "DatabaseTable", scope: Scope) -> str:
        from tabvet.sources.databases.queries import admitted, escapes_with_backslash

        def replaced(found: re.Match[str]) -> str:
            if found[2] and not table.database.pushes_down:
                raise ContractError(f"{found[0]} cannot be bound in a {table.database.title} query")
            if found[2]:
                return table.sql(scope.variable(found[2]))
            return table.as_relation() if found[1] else found[0]

        prefix = "" if escapes_with_backslash(table.system) else r"\b[Ee]"
        pattern = f"(?sx) {prefix}{_ESCAPED_TEXT} | {_PLACEHOLDER}"
        return admitted(re.sub(pattern, replaced, self.query), table.system)

    def _shown(self, query: str, table: "DatabaseTable") -> Callable[[str], bool]:
        """A query can give a sensitive column any name, even that of a harmless one."""
        from tabvet.sources.databases.queries import keeps_name

        if not (secret := set(map(fold, table.withheld))):
            return lambda name: True
        if any(name in self.query.casefold() for name in secret):
            return lambda name: False
        kept = keeps_name(query, table.system)
        return lambda name: name in table.schema and fold(name) not in secret and kept(name)


def _failure(row: dict[str, Any], shown: Callable[[str], bool], table: "DatabaseTable") -> Failure:
    values = {
        name: spell(cell) if cell is not None and shown(name) else None
        for name, cell in row.items()
    }
    named = table.key and all(values.get(field.name) for field in table.key)
    key = {field.name: values.pop(field.name) for field in table.key} if named else None
    return Failure(key=key, values=values or None, reason="is returned by the query")
