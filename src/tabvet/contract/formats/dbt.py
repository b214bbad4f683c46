"""Reading the tests, constraints and source freshness in a dbt properties file."""

import re
from typing import Any

from tabvet.contract.formats import idioms
from tabvet.contract.formats.great_expectations import Expectation
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.translation import Draft, Terms, Translation, given
from tabvet.model.errors import ContractError

_SETTINGS = (
    *("name", "test_name", "description", "config", "arguments", "tags", "meta", "quote"),
    *("severity", "where", "error_if", "warn_if", "enabled", "limit", "store_failures"),
)
_FILTERS = ("from_condition", "row_condition", "condition")
_TOLERANT = ("not_null", "unique", "set", "range", "length", "regex", "assert", "foreign_key")


def read(root: Node, translation: Translation) -> None:
    reader = _Reader(translation)
    for section in ("models", "seeds", "snapshots"):
        for node in root[section]:
            reader.declare(node, None)
    for source in root["sources"]:
        for node in source["tables"]:
            reader.declare(node, source)
    for draft in list(translation.tables.values()):
        reader.fill(draft)
    for part in root.unread(["version"]):
        translation.leave_out(part, f"the {part.key}")


class _Reader:
    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self.names: dict[tuple[str, ...], str] = {}  # by the arguments of ref() or source()

    def declare(self, node: Node, source: Node | None) -> None:
        path = (*([source["name"].needed] if source else []), node["name"].needed)
        draft = self._table(path, node, description=node["description"].text or None)
        stored = (node["identifier"] or node["config"]["alias"] or node["name"]).needed
        schema = source and (source["schema"] or source["name"]).needed
        draft.stored_name = f"{schema}.{stored}" if schema else stored
        if source:
            with draft.carrying(node, "freshness"):
                _add_freshness(draft, [source, source["config"], node, node["config"]])

    def _table(self, path: tuple[str, ...], node: Node, **terms: Any) -> Draft:
        # A source's table and a model often share a name.
        qualified = "_".join(path if path[1:] else ("model", *path))
        self.names[path] = qualified if path[-1] in self.translation.tables else path[-1]
        return self.translation.table(self.names[path], node, **terms, extra_columns="ignore")

    def referred(self, node: Node) -> str:
        """The table that `ref('x')` or `source('a', 'x')` names. It is added if it is not here."""
        if not (call := re.fullmatch(r"[{ ]*(ref|source) *\((.*)\)[ }]*", node.needed)):
            raise ContractError(f"{node.text!r} is not a ref() or a source()")
        words = re.findall(r"""["']([^"']+)["']""", call[2]) or [call[2]]
        path = tuple(words if call[1] == "source" else words[-1:])
        if path not in self.names:
            self._table(path, node).stored_name = ".".join(path)
        return self.names[path]

    def fill(self, draft: Draft) -> None:
        node = draft.node
        columns = {each["name"].needed: each for each in node["columns"]}
        for name, each in columns.items():
            typed = idioms.stored_type(each["data_type"].text)
            draft.column(name, each, **typed, description=each["description"].text or None)
            # To dbt, a column that is only described need not exist.
            if not any(each[key] for key in ("tests", "data_tests", "constraints", "data_type")):
                draft.column(name, each, optional=True)
        for column, each in (*columns.items(), (None, node)):
            for test in (*each["tests"], *each["data_tests"]):
                self._test(draft, test, column)
            for constraint in each["constraints"]:
                with draft.carrying(constraint, constraint["type"].needed, column):
                    self._constraint(draft, constraint, column)
        idioms.type_by_conditions(draft)
        if node["versions"]:
            self.translation.leave_out(node["versions"], f"the versions of {draft.name}")

    def _test(self, draft: Draft, node: Node, column: str | None) -> None:
        if not isinstance(node.value, dict):
            kind, body = node.needed, Node({}, node.origin, node.address)
        elif "test_name" in node or len(node.value) != 1:
            kind, body = node["test_name"].needed, node
        else:
            body = node[kind := next(iter(node.value))]
        with draft.carrying(node, kind, column):
            settings = {key: body["config"][key] or body[key] for key in _SETTINGS}
            if settings["enabled"] and not settings["enabled"].flag:
                self.translation.leave_out(node, f"the test {kind}, which is not enabled")
                return
            if body["config"]["fail_calc"]:
                raise ContractError("tabvet has no counterpart of its 'fail_calc'")
            arguments = body["arguments"] or body
            column = arguments["column_name"].text or column
            filters = [settings["where"], *(arguments[key] for key in _FILTERS)]
            wheres = [each.needed for each in filters if each]
            where = " and ".join(f"({each})" if wheres[1:] else each for each in wheres) or None
            for level in _levels(settings):
                named = {"name": settings["name"].text, "why": settings["description"].text}
                common = given(named | {"where": where} | level)
                before = len(draft.rules)
                _Test(self, draft, node, arguments, column, common).add(kind)
                self._note_tolerance(draft, node, [terms for _, terms in draft.rules[before:]])

    def _note_tolerance(self, draft: Draft, node: Node, added: list[Terms]) -> None:
        for rule in (terms["rule"] for terms in added if "tolerance" in terms):
            if rule not in _TOLERANT:
                raise ContractError("this test takes no error_if or warn_if in tabvet")
            if rule in ("unique", "set"):
                self.translation.change(node, "its threshold counts rows, where dbt counts values")

    def _constraint(self, draft: Draft, node: Node, column: str | None) -> None:
        kind, columns = node["type"].needed, [column] if column else node["columns"].names
        if kind == "not_null":
            for name in columns:
                draft.add(node, kind, column=name)
        elif kind in ("unique", "primary_key"):
            draft.add(node, kind, **{"column": column} if column else {"columns": columns})
        elif kind == "check":
            name = node["name"].text or ":".join(filter(None, [kind, column]))
            draft.add(node, "assert", name=name, condition=node["expression"].needed)
        elif kind == "foreign_key":
            references = {"table": self.referred(node["to"]), "columns": node["to_columns"].names}
            draft.add(node, kind, columns=columns, references=references)
        else:
            raise ContractError("tabvet has no counterpart of this constraint")


def _levels(settings: dict[str, Node]) -> list[Terms]:
    """The severity and tolerance of each rule that one test becomes."""
    error, warn = (_tolerance(settings[key]) for key in ("error_if", "warn_if"))
    severity = (settings["severity"].text or "error").lower()
    if severity not in ("error", "warn"):
        raise ContractError(f"unknown severity {severity!r}")
    warning = {"severity": "warning", "tolerance": warn or None}
    if severity == "warn":
        return [warning]
    return [{"tolerance": error or None}, *([warning] if warn < error else [])]


def _tolerance(threshold: Node) -> int:
    written = (threshold.text or ">0").replace(" ", "")
    if not (found := re.fullmatch(r">([0-9]{1,18})|>=([1-9][0-9]{0,17})|(?:!=|<>)0", written)):
        raise ContractError(f"tabvet has no counterpart of {threshold.key}: {threshold.text}")
    return int(found[2]) - 1 if found[2] else int(found[1] or 0)


def _add_freshness(draft: Draft, layers: list[Node]) -> None:
    """Each of the layers overrides those before it."""
    settings: dict[str, Node] = {}
    for layer in layers:
        if "freshness" in layer and not layer["freshness"]:
            settings = {key: node for key, node in settings.items() if key == "loaded_at_field"}
        settings |= {key: layer["freshness"][key] for key in layer["freshness"].keys}
        settings |= (
            {"loaded_at_field": layer["loaded_at_field"]} if layer["loaded_at_field"] else {}
        )
    texts = {key: settings[key].text for key in ("loaded_at_field", "filter") if key in settings}
    for key, severity in (("error_after", None), ("warn_after", "warning")):
        if not (limit := settings.get(key)) or not limit["count"]:
            continue
        field = re.fullmatch(
            r'"?(\w+)"?(?: ?:: ?timestamp\w*)?', texts.get("loaded_at_field") or ""
        )
        if field is None:
            raise ContractError("tabvet needs a 'loaded_at_field' that is just a column")
        draft.column(field[1], limit).setdefault("type", "datetime")
        draft.add(
            limit,
            "freshness",
            name=severity and f"freshness:{field[1]}:warn",
            column=field[1],
            max_age=f"{limit['count'].needed} {limit['period'].needed}s",
            where=texts.get("filter"),
            severity=severity,
        )


class _Test:
    """One generic test, with a method for each of dbt's own and of dbt-utils'."""

    def __init__(
        self,
        reader: _Reader,
        draft: Draft,
        node: Node,
        arguments: Node,
        column: str | None,
        common: Terms,
    ) -> None:
        self.reader, self.draft, self.node, self.arguments = reader, draft, node, arguments
        self._column, self.common = column, common

    def add(self, kind: str) -> None:
        package, _, name = kind.rpartition(".")
        if package == "dbt_expectations":
            expectation = Expectation(
                self.draft, self.node, self.arguments, self._column, self.common
            )
            expectation.add(name.lower(), _SETTINGS)
            return
        method = getattr(self, f"on_{name}", None)
        if method is None or package not in ("", "dbt", "dbt_utils"):
            raise ContractError("tabvet has no counterpart of this test")
        method()
        if unread := self.arguments.unread(_SETTINGS):
            raise ContractError(f"tabvet has no counterpart of its {unread[0].key!r}")

    @property
    def column(self) -> str:
        if self._column is None:
            raise ContractError("it needs a column")
        if not re.fullmatch(r"[\w .-]+", self._column) and self._column not in self.draft.columns:
            raise ContractError(f"{self._column!r} is an expression, not a column")
        return self._column

    def _add(self, rule: str, **options: Any) -> None:
        self.draft.add(self.node, rule, **options | self.common)

    def _assert(self, what: str, condition: str) -> None:
        self._add("assert", name=":".join(filter(None, [what, self._column])), condition=condition)

    def _grouped(self, rule: str, **options: Any) -> None:
        self._add(rule, **options, by=self.arguments["group_by_columns"].names or None)

    def on_not_null(self) -> None:
        self._add("not_null", column=self.column)

    def on_unique(self) -> None:
        self._add("unique", column=self.column)

    def on_accepted_values(self) -> None:
        self._add("set", column=self.column, values=self.arguments["values"].scalars)

    def on_relationships(self) -> None:
        table, field = self.reader.referred(self.arguments["to"]), self.arguments["field"].needed
        references = {"table": table, "columns": [field]}
        self._add("foreign_key", columns=[self.column], references=references)

    on_relationships_where = on_relationships

    def on_unique_combination_of_columns(self) -> None:
        self.arguments["quote_columns"]  # how dbt writes its SQL, which changes no meaning
        self._add("unique", columns=self.arguments["combination_of_columns"].names)

    def on_accepted_range(self) -> None:
        limits = [self.arguments[key].scalar for key in ("min_value", "max_value")]
        strict = bool(self.arguments["inclusive"]) and not self.arguments["inclusive"].flag
        if not any(
            isinstance(limit, str) and not re.fullmatch(r"-?[\d.]+", limit) for limit in limits
        ):
            low, high = limits
            bounds = (low, high, (strict, strict))
            idioms.add_bounds(self.draft, self.node, self.column, *bounds, **self.common)
            return
        # Other limits are SQL: a quoted date, or another column.
        sides = (
            f"{idioms.identifier(self.column)} {sign}{'' if strict else '='} {limit}"
            for sign, limit in zip("><", limits, strict=True)
            if limit is not None
        )
        self._assert("range", " and ".join(sides))

    def on_expression_is_true(self) -> None:
        subject = f"{idioms.identifier(self._column)} " if self._column else ""
        self._assert("expression", subject + self.arguments["expression"].needed)

    def on_not_accepted_values(self) -> None:
        listed = ", ".join(idioms.literal(value) for value in self.arguments["values"].names)
        self._assert("not_accepted", f"{idioms.identifier(self.column)} not in ({listed})")

    def on_not_empty_string(self) -> None:
        trims, name = self.arguments["trim_whitespace"], idioms.identifier(self.column)
        self._assert("not_empty", f"{name if trims and not trims.flag else f'trim({name})'} <> ''")

    def on_not_null_proportion(self) -> None:
        self._grouped("complete", column=self.column, share=self.arguments["at_least"].scalar)

    def on_at_least_one(self) -> None:
        self._grouped("aggregate", column=self.column, of="count", min=1)

    def on_not_constant(self) -> None:
        self._grouped("distinct", column=self.column, min=2)

    def on_recency(self) -> None:
        field = self.arguments["field"].needed
        self.draft.column(field, self.node).setdefault("type", "datetime")
        age = f"{self.arguments['interval'].needed} {self.arguments['datepart'].needed}s"
        self._grouped("freshness", column=field, max_age=age)
