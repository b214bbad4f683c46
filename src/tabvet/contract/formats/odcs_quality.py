"""Reading the `quality` rules of the Open Data Contract Standard."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from tabvet.contract.document import read_yaml
from tabvet.contract.formats import idioms
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.translation import Draft, Terms, given
from tabvet.model.errors import ContractError
from tabvet.model.values import plain

OPERATORS = {
    "mustBe": "=",
    "mustNotBe": "!=",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
    "mustBeBetween": "between",
    "mustNotBeBetween": "not between",
}
PLACEHOLDERS = ("object", "table", "model", "property", "column", "field")

_METRICS = {
    "nullValues": "missing",
    "missingValues": "missing",
    "invalidValues": "invalid",
    "duplicateValues": "repeated",
    "rowCount": "rows",
    # As 3.0 had them.
    "nullCount": "missing",
    "validValues": "invalid",
    "duplicateCount": "repeated",
}
_MILD = ("info", "warning", "warn", "low", "minor", "trivial")
_STATISTICS = {"sum": "sum", "avg": "mean", "min": "min", "max": "max"}
_NEEDS_CONSENT = "it is SQL, which runs only with --allow-sql"


class Comparison(NamedTuple):
    sign: str
    bounds: list[Decimal]

    def __str__(self) -> str:
        return f"{self.sign} {' and '.join(format(bound, 'f') for bound in self.bounds)}"

    @property
    def counts(self) -> tuple[int | None, int | None] | None:
        """The least and most whole numbers that satisfy it, if all those between do."""
        low, high = self.bounds[0], self.bounds[-1]
        return {
            ">": (math.floor(low) + 1, None),
            ">=": (math.ceil(low), None),
            "<": (None, math.ceil(high) - 1),
            "<=": (None, math.floor(high)),
            **dict.fromkeys(("=", "between"), (math.ceil(low), math.floor(high))),
        }.get(self.sign)


def add_quality(draft: Draft, node: Node, column: str | None, names: Mapping[str, str]) -> None:
    """`names` gives the stored name of each of the table's properties."""
    implied = "sql" if node["query"] else "custom" if node["engine"] else "library"
    kind, name = node["type"].text or implied, (node["id"] or node["name"]).text
    metric = (node["metric"] or node["rule"]).text
    said = [key for key in node.keys if key.startswith("must")]
    if kind == "text" or not (node["type"] or metric or said or implied != "library"):
        draft.translation.leave_out(node, f"a rule in prose: {node['description'].text or name}")
        return
    severity = "warning" if (node["severity"].text or "").lower() in _MILD else None
    common = given({"name": name, "severity": severity, "why": node["description"].text})
    with draft.carrying(node, name or metric or kind, column):
        if unknown := [key for key in said if key not in OPERATORS]:
            raise ContractError(f"unknown operator {unknown[0]!r}")
        if kind == "custom":
            _add_custom(draft, node)
        elif kind == "sql":
            _add_sql(draft, node, column, common)
        elif kind == "library" and metric in _METRICS:
            _add_metric(draft, node, _metric(node, metric, column, names), common)
        else:
            raise ContractError(f"tabvet has no counterpart of {metric or kind!r}")


def _comparisons(draft: Draft, node: Node) -> list[Comparison]:
    found = []
    for key, sign in OPERATORS.items():
        if not (operand := node[key]):
            continue
        bounds = [Decimal(o.value) if isinstance(o.value, bool) else o.number for o in operand]
        if len(bounds) != (2 if "between" in sign else 1):
            raise ContractError(f"{key} has the wrong number of values")
        if "between" in sign:
            draft.translation.change(operand, f"{key} includes its bounds, as in datacontract-cli")
        found.append(Comparison(sign, bounds))
    if not found and node["rule"].text == "validValues":
        return [Comparison("=", [Decimal(0)])]
    if not found:
        raise ContractError("it has no operator, such as mustBe")
    return found


def _metric(node: Node, metric: str, column: str | None, names: Mapping[str, str]) -> Terms:
    """The options of the `metric` rule that measures the same."""
    of, arguments, unit = _METRICS[metric], node["arguments"], node["unit"].text or "rows"
    if unit.lower() not in ("rows", "row", "percent"):
        raise ContractError(f"unknown unit {unit!r}")
    columns = [column] if column else [names.get(n, n) for n in arguments["properties"].names]
    terms: Terms = {"of": of, "columns": None if of == "rows" else columns}
    if metric == "missingValues":
        terms["values"] = arguments["missingValues"].scalars or None
    if of == "invalid":
        values, pattern = arguments["validValues"] or node["validValues"], arguments["pattern"]
        terms["values"] = values.scalars if values else None
        terms["pattern"] = idioms.searching(pattern.needed) if pattern else None
    if unread := arguments.unread():
        raise ContractError(f"unknown argument {unread[0].key!r}")
    return given(terms | {"percent": unit.lower() == "percent" or None})


def _add_metric(draft: Draft, node: Node, metric: Terms, common: Terms) -> None:
    for comparison in _comparisons(draft, node):
        if metric["of"] == "repeated" and str(comparison) != "= 0":
            draft.translation.change(
                node, "duplicates are the rows after a key's first, less nulls"
            )
        rule, options = _plainer(metric, comparison) or (
            "metric",
            metric | {"must_be": str(comparison)},
        )
        draft.add(node, rule, **options | common)


def _plainer(metric: Terms, comparison: Comparison) -> tuple[str, Terms] | None:
    """The everyday rule that means just what a metric and its comparison do, if one does."""
    of, percent = metric["of"], metric.get("percent")
    low, high = comparison.counts or (None, None)
    if of == "rows" and str(comparison) == "= 0" and "where" in metric:
        return "assert", {"condition": f"not ({metric['where']})"}
    if of == "rows":
        bounds = {"min": low, "max": high, "where": metric.get("where")}
        valid = not percent and comparison.counts and min(low or 0, high or 0) >= 0
        return ("rows", bounds) if valid and (high is None or (low or 0) <= high) else None
    if high is None or high < 0 or (low or 0) > 0 or not (columns := metric.get("columns")):
        return None
    tolerance: Any = high or None
    if percent and str(comparison) not in ("= 0", "<= 0"):
        # Only `not_null` takes its share of all rows, as the standard does.
        if of != "missing" or comparison.sign != "<=" or high >= 100:
            return None
        tolerance = f"{comparison.bounds[0]:f}%"
    key = {"column": columns[0]} if len(columns) == 1 else {"columns": columns}
    listed = {option: metric[option] for option in ("values", "pattern") if option in metric}
    rule = {
        ("missing",): "not_null",
        ("repeated",): "unique",
        ("invalid", "values"): "set",
        ("invalid", "pattern"): "regex",
    }.get((of, *listed))
    return (rule, key | listed | {"tolerance": tolerance}) if rule else None


def _add_custom(draft: Draft, node: Node) -> None:
    if (engine := node["engine"].needed) != "tabvet":
        raise ContractError(f"it is written for the engine {engine}")
    written = node["implementation"]
    if isinstance(written.value, str):
        written = Node(read_yaml(written.value, written.where)[0], written.origin, written.address)
    rule = written["rule"].needed
    # These reach beyond the table, to a database or a file of the contract's choosing.
    if (
        rule == "sql" or "against" in written or "file" in written
    ) and not draft.translation.consent.sql:
        raise ContractError("it may run SQL or read other data, which needs --allow-sql")
    draft.add(node, rule, **{part.key: part.value for part in written.unread()})


def _add_sql(draft: Draft, node: Node, column: str | None, common: Terms) -> None:
    if not draft.translation.consent.sql:
        raise ContractError(_NEEDS_CONSENT)

    def filled(placeholder: re.Match[str]) -> str:
        name = draft.stored_name if placeholder[2] in PLACEHOLDERS[:3] else column
        if name is None:
            raise ContractError(f"{placeholder[0]} means nothing in a table's own rule")
        quoted = placeholder[1] or re.fullmatch(r"[A-Za-z_][\w.]*", name)
        return placeholder[1] + (name if quoted else idioms.identifier(name))

    query = re.sub(
        rf"""(["'`]?)\$?\{{({"|".join(PLACEHOLDERS)})\}}""", filled, node["query"].needed
    )
    query = query.strip().rstrip(";")
    common = {"name": ":".join(filter(None, ["sql", column]))} | common
    if metric := _as_metric(query, draft):
        _add_metric(draft, node, metric, common)
        return
    for comparison in _comparisons(draft, node):
        truths = [node[key].value for key in OPERATORS if isinstance(node[key].value, bool)]
        test = f"{comparison.sign} {plain(truths[0])}" if truths else str(comparison)
        result = f"select observed from (select (\n{query}\n) as observed) result"
        wrong = f"where observed is null or not (observed {test.replace('!=', '<>')})"
        draft.add(node, "sql", query=f"{result} {wrong}", **common)


def _as_metric(query: str, draft: Draft) -> Terms | None:
    """A query for one statistic of the table itself, as a metric, which also runs on files."""
    import sqlglot
    from sqlglot import exp

    try:
        select = sqlglot.parse_one(query)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    clauses = {key.rstrip("_"): value for key, value in select.args.items() if value}
    if not isinstance(select, exp.Select) or clauses.keys() - {"where"} != {"expressions", "from"}:
        return None
    table, (first, *more) = clauses["from"].this, select.expressions
    ours = (draft.name.lower(), draft.stored_name.lower())
    if more or table.key != "table" or table.name.lower() not in ours or table.db:
        return None
    for name in select.find_all(exp.Column):
        if name.table.lower() in (*ours, table.alias.lower()):
            name.set("table", None)
    metric = _statistic(first.unalias())
    if metric and "where" in clauses:
        metric["where"] = clauses["where"].this.sql()
    return (
        metric
        if metric and draft.would_run({"rule": "metric", "must_be": "= 0"} | metric)
        else None
    )


def _statistic(call: Any) -> Terms | None:
    inner = call.this
    if call.key not in ("count", *_STATISTICS) or inner is None:
        return None
    if call.key in _STATISTICS and inner.key == "column" and not call.expressions:
        return {"of": _STATISTICS[call.key], "columns": [inner.name]}
    if call.key == "count" and inner.key in ("star", "literal"):
        return {"of": "rows"}
    if call.key == "count" and [each.key for each in inner.expressions] == ["column"]:
        distinct = {"of": "distinct", "columns": [inner.expressions[0].name]}
        return distinct if inner.key == "distinct" else None
    return None
