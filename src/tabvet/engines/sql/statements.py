"""The statements that answer measures. Nothing here runs one.

Each level of a statement names its columns with a letter of its own, since some databases let an
alias hide a column: `e` for an example's cells, `k` for keys, `v` for values, `c` for results.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tabvet.engines.measures import (
    Aggregate,
    Descents,
    Failing,
    Frequencies,
    Repeats,
    RowMeasure,
    Unmatched,
)
from tabvet.expr import build, functions, lowering
from tabvet.expr.tree import Call, Expr, Field
from tabvet.model.types import BOOL, INT, REAL, Type
from tabvet.sources.databases.table import DatabaseTable, conjuncts


class Ranked(NamedTuple):
    """A query, of which the first rows are wanted, and perhaps totals over all of them."""

    sql: str
    columns: Mapping[str, Type]  # those to fetch
    order: Sequence[str]
    totals: Sequence[str] = ("COUNT(*)",)


class Statements:
    def __init__(self, table: DatabaseTable, *, masked: bool = False) -> None:
        assert table.database.dialect
        self.table, self.dialect, self.masked = table, table.database.dialect, masked

    def sql(self, value: Expr) -> str:
        return self.table.sql(value, masked=self.masked)

    def source(self, where: Expr = build.TRUE) -> str:
        return self.table.source(where, masked=self.masked)

    def count(self, condition: Expr) -> str:
        """The aggregate that counts the rows where a condition is true."""
        if condition in (build.TRUE, build.FALSE):
            return "COUNT(*)" if condition == build.TRUE else "0"
        negated = isinstance(condition, Call) and condition.op == "not"
        tested = build.not_(condition) if negated else condition
        if isinstance(tested, Call) and tested.op == "is_null":
            present = f"COUNT({self.sql(tested.args[0])})"
            return present if negated else f"COUNT(*) - {present}"
        return f"COUNT(CASE WHEN {self.sql(condition)} THEN 1 END)"

    def aggregate(self, measure: Aggregate) -> list[str]:
        """Of an aggregate without groups: the number of values, and what else it rests on."""
        value = build.if_(measure.where, operand(measure))
        counted = self.count(lowering.known(value))
        return [counted] if measure.of == "count" else [counted, self._of(measure, self.sql(value))]

    def grouped(self, measures: Sequence[Aggregate]) -> str:
        """For aggregates with the same groups: each group's key, then two columns for each."""
        by, where = measures[0].by, measures[0].where
        values = {value: f"v{at}" for at, value in enumerate(dict.fromkeys(map(operand, measures)))}
        inner = self._select(self._keys(by) | {n: self.sql(v) for v, n in values.items()}, where)
        outputs = [self.table.database.sent(f"k{at}", key.type) for at, key in enumerate(by)]
        for measure in measures:
            name = values[operand(measure)]
            outputs += [f"COUNT({name})", self._of(measure, name)]
        return f"{_results(outputs)}\nFROM {_nested(inner)} a\nGROUP BY {_names('k', by)}"

    def _of(self, measure: Aggregate, value: str) -> str:
        type, clause = operand(measure).type, self.dialect.clause
        if measure.of == "count":
            return f"COUNT({value})"
        if measure.of == "distinct":
            return f"COUNT(DISTINCT {clause('grouping', type, value)})"
        if measure.of == "std":
            return clause("std", type, value)
        if measure.of in ("sum", "mean"):
            return self.table.database.sent(clause("sum", type, value), type)
        return self.table.database.sent(f"{measure.of.upper()}({value})", type)

    def quantiles(self, measures: Sequence[Aggregate]) -> str:
        """For quantiles of one value: each group's few values that lie about the wanted ranks.

        Each comes with its count, the count up to it, and the count of all. Databases' own
        quantiles are estimates or pass through floats, and would sort once for each.
        """
        first = measures[0]
        inner = self._select(self._keys(first.by) | {"v": self.sql(first.value)}, first.where)
        keys = "".join(f"k{at}, " for at in range(len(first.by)))
        within = self._partition(first.by)
        counts = f"SELECT {keys}v, COUNT(v) AS n\nFROM {_nested(inner)} a\nGROUP BY {keys}v"
        ranked = (
            f"SELECT {keys}v, n, "
            f"SUM(n) OVER ({within}ORDER BY v ROWS UNBOUNDED PRECEDING) AS upto, "
            f"SUM(n) OVER ({within}) AS total\nFROM {_nested(counts)} b"
        )
        ranks = dict.fromkeys(f"(total - 1.0E0) * {m.fraction:.17E}" for m in measures)
        near = "\n  OR ".join(f"{rank} BETWEEN upto - n - 2.0E0 AND upto + 1" for rank in ranks)
        sent = self.table.database.sent
        outputs = [sent(f"k{at}", key.type) for at, key in enumerate(first.by)]
        outputs += [sent("v", first.value.type), "n", "upto", "total"]
        return f"{_results(outputs)}\nFROM {_nested(ranked)} r\nWHERE {near}"

    def frequencies(self, measure: Frequencies) -> Ranked:
        present = build.all_of([measure.where, build.is_present(measure.value)])
        inner = self._select(self._keys([measure.value]), present)
        counts = f"SELECT k0, COUNT(*) AS n\nFROM {_nested(inner)} a\nGROUP BY k0"
        columns = {"k0": measure.value.type, "n": INT}
        return Ranked(counts, columns, ["n DESC", "k0"], ["COUNT(*)", "SUM(n)"])

    def failing(self, measures: Sequence[Failing]) -> Ranked:
        """The rows that fail any of these: their examples' cells, then whether each is failed."""
        fails = [lowering.fails(measure.holds) for measure in measures]
        flags = {f"v{at}": self.sql(build.if_(each, 1, 0)) for at, each in enumerate(fails)}
        flags = flags if len(flags) > 1 else {"v0": "1"}
        cells = self.cells(*measures)
        sql = self._select(self._cells(cells) | flags, build.any_of(fails))
        ranked = self._by_cells(sql, cells)
        return ranked._replace(columns={**ranked.columns, **dict.fromkeys(flags, INT)})

    def repeats(self, measure: Repeats) -> Ranked:
        cells, keys = self.cells(measure), self._keys(measure.keys)
        rows = f"{_nested(self._select(self._cells(cells) | keys, measure.where))} a"
        if {build.is_present(key) for key in measure.keys} <= set(conjuncts(measure.where)):
            # Grouping is far quicker than ranking, so only the keys that repeat are ranked.
            rows += f"\nJOIN {_nested(self._repeated(measure))} b ON {self._joined(measure.keys)}"
        order = ", ".join(self._ascending("e", cells) or ["k0"])
        rank = f"ROW_NUMBER() OVER ({self._partition(measure.keys)}ORDER BY {order}) AS v"
        ranked = f"SELECT {', '.join([*self._cells(cells), rank])}\nFROM {rows}"
        return self._by_cells(f"SELECT * FROM {_nested(ranked)} r\nWHERE v > 1", cells)

    def _repeated(self, measure: Repeats) -> str:
        keys = _nested(self._select(self._join_keys(measure.keys), measure.where))
        names = _names("j", measure.keys)
        return f"SELECT {names} FROM {keys} g\nGROUP BY {names} HAVING COUNT(*) > 1"

    def unmatched(self, measure: Unmatched) -> Ranked:
        assert isinstance(measure.other, DatabaseTable)
        cells, theirs = self.cells(measure), Statements(measure.other, masked=self.masked)
        ours = self._select(self._cells(cells) | self._keys(measure.keys), measure.where)
        known = theirs._select(theirs._join_keys(measure.other_keys) | {"v": "1"}, distinct=True)
        return self._by_cells(
            f"SELECT {', '.join([*self._cells(cells), 'v'])}\nFROM {_nested(ours)} a\n"
            f"LEFT JOIN {_nested(known)} b ON {self._joined(measure.keys)}\n"
            "WHERE COALESCE(v, 0) = 0",
            cells,
        )

    def descents(self, measure: Descents) -> Ranked:
        cells, sorted_by = self.cells(measure), (*measure.order_by, measure.value)
        values = {f"v{at}": self.sql(value) for at, value in enumerate(sorted_by)}
        inner = self._select(self._cells(cells) | self._keys(measure.by) | values, measure.where)
        order = ", ".join(self._ascending("v", sorted_by) + self._ascending("e", cells))
        value, window = (
            f"v{len(measure.order_by)}",
            f"{self._partition(measure.by)}ORDER BY {order}",
        )
        before = f"{self.dialect.clause('previous', measure.value.type, value, window)} AS w"
        paired = (
            f"SELECT {', '.join([*self._cells(cells), value, before])}\nFROM {_nested(inner)} a"
        )
        falls = f"{value} {'<=' if measure.strict else '<'} w"
        return self._by_cells(f"SELECT * FROM {_nested(paired)} r\nWHERE {falls}", cells)

    def first(self, ranked: Ranked, limit: int, *, with_totals: bool = False) -> str:
        outputs = [self.table.database.sent(name, type) for name, type in ranked.columns.items()]
        outputs += [f"{total} OVER ()" for total in ranked.totals if with_totals]
        order = f"\nORDER BY {', '.join(ranked.order)}" if ranked.order else ""
        return f"{_results(outputs or ['1'])}\nFROM {_nested(ranked.sql)} f{order}\nLIMIT {limit}"

    def totals(self, ranked: Ranked) -> str:
        return f"{_results(ranked.totals)}\nFROM {_nested(ranked.sql)} f"

    def cells(self, *measures: RowMeasure) -> tuple[Field, ...]:
        """What an example is made of. Sensitive cells stay in the database."""
        shown = (field for each in measures for field in each.show if not field.is_sensitive)
        return tuple(dict.fromkeys([*self.table.key, *shown]))

    def _cells(self, cells: Sequence[Field]) -> dict[str, str]:
        return {f"e{at}": self.sql(cell) for at, cell in enumerate(cells)}

    def _by_cells(self, sql: str, cells: Sequence[Field]) -> Ranked:
        columns = {f"e{at}": cell.type for at, cell in enumerate(cells)}
        return Ranked(sql, columns, self._ascending("e", cells))

    def _keys(self, keys: Sequence[Expr]) -> dict[str, str]:
        clause = self.dialect.clause
        return {f"k{at}": clause("grouping", k.type, self.sql(k)) for at, k in enumerate(keys)}

    def _join_keys(self, keys: Sequence[Expr]) -> dict[str, str]:
        pairs = enumerate(zip(keys, self._keys(keys).values(), strict=True))
        return {f"j{at}": self.dialect.clause("partition", k.type, sql) for at, (k, sql) in pairs}

    def _partitioned(self, keys: Sequence[Expr]) -> list[str]:
        return [self.dialect.clause("partition", k.type, f"k{at}") for at, k in enumerate(keys)]

    def _joined(self, keys: Sequence[Expr]) -> str:
        return " AND ".join(f"{key} = j{at}" for at, key in enumerate(self._partitioned(keys)))

    def _partition(self, keys: Sequence[Expr]) -> str:
        return f"PARTITION BY {', '.join(self._partitioned(keys))} " if keys else ""

    def _ascending(self, letter: str, values: Sequence[Expr]) -> list[str]:
        clause = self.dialect.clause
        return [clause("ascending", each.type, f"{letter}{at}") for at, each in enumerate(values)]

    def _select(
        self, columns: Mapping[str, str], where: Expr = build.TRUE, *, distinct: bool = False
    ) -> str:
        listed = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        return f"SELECT {'DISTINCT ' * distinct}{listed}\nFROM {self.source(where)}"


def operand(measure: Aggregate) -> Expr:
    """The value in a type that every database can take this statistic of."""
    if measure.of == "std":
        return build.convert(measure.value, REAL)
    ordered = measure.of in ("min", "max", "sum", "mean") and measure.value.type == BOOL
    return functions.cast(measure.value, INT) if ordered else measure.value


def _names(letter: str, values: Sequence[object]) -> str:
    return ", ".join(f"{letter}{at}" for at in range(len(values)))


def _results(outputs: Sequence[str]) -> str:
    return "SELECT " + ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(outputs))


def _nested(sql: str) -> str:
    # Not indented, since a line may end inside a quoted value.
    return f"(\n{sql}\n)"
