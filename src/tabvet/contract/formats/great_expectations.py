"""Reading a Great Expectations suite, as versions 0.x and 1.x save one."""

import re
from collections.abc import Callable
from typing import Any

from tabvet.contract.formats import idioms
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.translation import Draft, Terms, Translation, given
from tabvet.model.errors import ContractError

_ABOUT_RESULTS = (
    *("result_format", "catch_exceptions", "include_config", "batch_id", "meta", "notes", "id"),
    *("description", "condition_parser", "severity", "windows", "parse_strings_as_datetimes"),
)
_STATISTICS = {name: name for name in ("mean", "median", "sum", "min", "max")} | {"stdev": "std"}
_CLAUSE = re.compile(
    r"""\(?\s*(?:col\(["'](?P<called>[^"']+)["']\)|(?P<bare>\w+))\s*
    (?:(?P<null>\.not_?null\(\)|\.notna\(\))
      |(?P<sign>[=!<>]=|[<>=])\s*(?:["'](?P<text>[^"'\\]*)["']|(?P<number>-?[\d.]+|true|false)))
    \s*\)?""",
    re.VERBOSE | re.IGNORECASE,
)


def read(root: Node, translation: Translation) -> None:
    name = (root["name"] or root["expectation_suite_name"]).text or translation.stem
    draft = translation.table(name, root, extra_columns="ignore")
    for node in root["expectations"]:
        kind, arguments = (node["type"] or node["expectation_type"]).needed, node["kwargs"]
        column = arguments["column"].text
        with draft.carrying(node, kind, column):
            level = (node["severity"] or arguments["severity"]).text
            common = {
                "where": _condition(arguments["row_condition"]),
                "severity": "warning" if level in ("warning", "info") else None,
                "why": node["description"].text,
            }
            Expectation(draft, node, arguments, column, given(common)).add(kind)
    idioms.type_by_conditions(draft)


def _condition(node: Node) -> str | None:
    """Comparisons joined by `and`, in pandas' syntax or Great Expectations' own."""
    if not node:
        return None
    clauses = []
    for written in re.split(r" and | ?& ?", node.needed):
        if not (found := _CLAUSE.fullmatch(written.strip())):
            raise ContractError(f"tabvet cannot translate the condition {node.text!r}")
        name = idioms.identifier(found["called"] or found["bare"])
        value = found["number"] or idioms.literal(found["text"] or "")
        if found["null"]:
            clauses.append(f"{name} is not null")
        elif found["sign"] == "!=" and found["bare"]:  # to pandas, a null differs from everything
            clauses.append(f"{name} is distinct from {value}")
        else:
            clauses.append(f"{name} {found['sign'].replace('==', '=')} {value}")
    return " and ".join(clauses)


class Expectation:
    """One expectation, with a method for each kind. dbt's dbt-expectations has the same kinds."""

    def __init__(
        self, draft: Draft, node: Node, arguments: Node, column: str | None, common: Terms
    ) -> None:
        self.draft, self.node, self.arguments, self.common = draft, node, arguments, common
        self._column = column
        self.kind = ""

    def add(self, kind: str, ignoring: tuple[str, ...] = ()) -> None:
        self.kind = kind
        statistic = re.fullmatch("expect_column_([a-z]+)_to_be_between", kind)
        method: Callable[[], None] | None = getattr(self, kind, None)
        if statistic and statistic[1] in _STATISTICS:
            self._add_statistic(_STATISTICS[statistic[1]])
        elif method and kind.startswith("expect_"):
            method()
        else:
            raise ContractError("tabvet has no counterpart of this expectation")
        unread = self.arguments.unread((*_ABOUT_RESULTS, *ignoring))
        if unknown := [part.key for part in unread if part.value is not False]:
            raise ContractError(f"tabvet has no counterpart of its {unknown[0]!r}")

    @property
    def column(self) -> str:
        name = self._column or self.arguments["column"].needed
        self.draft.column(name, self.node)
        return name

    @property
    def _for_rows(self) -> Terms:
        mostly = self.arguments["mostly"]
        if not mostly or mostly.number == 1:
            return self.common
        return self.common | {"tolerance": f"{((1 - mostly.number) * 100).normalize():f}%"}

    @property
    def _limits(self) -> tuple[Any, Any]:
        return self.arguments["min_value"].scalar, self.arguments["max_value"].scalar

    @property
    def _strict(self) -> tuple[bool, bool]:
        both = self.arguments["strictly"].flag
        return self.arguments["strict_min"].flag or both, self.arguments["strict_max"].flag or both

    def _each(self, rule: str, **options: Any) -> None:
        self.draft.add(self.node, rule, column=self.column, **options | self._for_rows)

    def _assert(self, condition: str) -> None:
        short = re.sub("^expect_(column_)?(values_to_)?", "", self.kind)
        name = ":".join(filter(None, [short, self._column]))
        self.draft.add(
            self.node, "assert", **{"name": name, "condition": condition} | self._for_rows
        )

    def _count(self, rule: str, **options: Any) -> None:
        """A count that is equal to `value`, or between limits."""
        exact = self.arguments["value"].scalar
        low, high = self._limits if exact is None else (exact, exact)
        strict_low, strict_high = self._strict
        low = None if low is None else int(self._whole(low)) + strict_low
        high = None if high is None else int(self._whole(high)) - strict_high
        if low is not None or high is not None:
            options |= self._for_rows if rule == "length" else self.common
            self.draft.add(self.node, rule, min=low, max=high, **options)

    def _whole(self, value: Any) -> Any:
        if (number := Node(value, self.node.origin, ("limit",)).number) != int(number):
            raise ContractError(f"{value} is not a count")
        return number

    def _add_statistic(self, of: str) -> None:
        (low, high), column = self._limits, self.column
        if low is None and high is None:
            return
        idioms.type_by_example(self.draft, self.node, column, high if low is None else low)
        if not any(self._strict):
            limits = {"min": low, "max": high}
            self.draft.add(self.node, "aggregate", column=column, of=of, **limits | self.common)
            return
        if of in ("median", "std"):
            raise ContractError(f"tabvet has no strict bounds on a {of}")
        for sign, limit, strict in zip("><", (low, high), self._strict, strict=True):
            if limit is not None:
                test = {"must_be": f"{sign}{'' if strict else '='} {limit}"}
                self.draft.add(self.node, "metric", of=of, columns=[column], **test | self.common)

    def _values(self) -> list[Any]:
        values = self.arguments["value_set"].scalars
        self.arguments["quote_values"]  # how dbt writes its SQL, which changes no meaning
        if values and all(type(value) in (int, float) for value in values):
            idioms.type_by_example(self.draft, self.node, self.column, values[0])
        elif values and all(type(value) is bool for value in values):
            self.draft.column(self.column, self.node).setdefault("type", "bool")
        return values

    def _patterns(self) -> list[str]:
        written = (self.arguments["regex"] or self.arguments["regex_list"]).names
        return [idioms.searching(idioms.with_unicode_words(pattern)) for pattern in written]

    def _matches(self, joint: str) -> str:
        name = idioms.identifier(self.column)
        return joint.join(
            f"regexp_full_match({name}, {idioms.literal(p)})" for p in self._patterns()
        )

    def _listed(self, key: str) -> list[str]:
        for name in (names := self.arguments[key].names):
            self.draft.column(name, self.node)
        return names

    def expect_column_to_exist(self) -> None:
        self.draft.column(self.column, self.node).pop("optional", None)

    def expect_table_columns_to_match_set(self) -> None:
        names = self._listed("column_set" if "column_set" in self.arguments else "column_list")
        if not self.arguments["exact_match"] or self.arguments["exact_match"].flag:
            self.draft.terms["extra_columns"] = "fail"
        self.draft.columns = {name: self.draft.columns[name] for name in names} | self.draft.columns

    def expect_table_columns_to_match_ordered_list(self) -> None:
        self.expect_table_columns_to_match_set()
        self.draft.terms["column_order"] = True

    def expect_table_row_count_to_be_between(self) -> None:
        self._count("rows")

    def expect_table_column_count_to_be_between(self) -> None:
        self._count("cols")

    def expect_column_unique_value_count_to_be_between(self) -> None:
        self._count("distinct", column=self.column)

    def expect_column_value_lengths_to_be_between(self) -> None:
        self._count("length", column=self.column)

    expect_table_row_count_to_equal = expect_table_row_count_to_be_between
    expect_table_column_count_to_equal = expect_table_column_count_to_be_between
    expect_column_value_lengths_to_equal = expect_column_value_lengths_to_be_between

    def expect_column_values_to_not_be_null(self) -> None:
        self._each("not_null")

    def expect_column_values_to_be_null(self) -> None:
        self._assert(f"{idioms.identifier(self.column)} is null")

    def expect_column_values_to_be_unique(self) -> None:
        self._unique(column=self.column)

    def expect_compound_columns_to_be_unique(self) -> None:
        if self.arguments["ignore_row_if"].text not in (None, "all_values_are_missing"):
            raise ContractError("tabvet skips a key only when all its parts are missing")
        self._unique(columns=self._listed("column_list"))

    def _unique(self, **key: Any) -> None:
        if "tolerance" in self._for_rows:
            self.draft.translation.change(self.node, "a repeated key's first row is not counted")
        self.draft.add(self.node, "unique", **key | self._for_rows)

    def expect_column_values_to_be_between(self) -> None:
        limits = (*self._limits, self._strict)
        idioms.add_bounds(self.draft, self.node, self.column, *limits, **self._for_rows)

    def expect_column_values_to_be_in_set(self) -> None:
        self._each("set", values=self._values())

    expect_column_distinct_values_to_be_in_set = expect_column_values_to_be_in_set

    def expect_column_values_to_not_be_in_set(self) -> None:
        listed = ", ".join(map(idioms.literal, self._values()))
        self._assert(f"{idioms.identifier(self.column)} not in ({listed})")

    def expect_column_values_to_match_regex(self) -> None:
        if len(patterns := self._patterns()) == 1:
            self._each("regex", pattern=patterns[0])
            self.arguments["match_on"]
        else:
            self._assert(
                self._matches(" and " if self.arguments["match_on"].text == "all" else " or ")
            )

    def expect_column_values_to_not_match_regex(self) -> None:
        self._assert(f"not ({self._matches(' or ')})")

    expect_column_values_to_match_regex_list = expect_column_values_to_match_regex
    expect_column_values_to_not_match_regex_list = expect_column_values_to_not_match_regex

    def expect_column_values_to_match_like_pattern(self) -> None:
        like = "not like" if "_not_" in self.kind else "like"
        pattern = idioms.literal(self.arguments["like_pattern"].needed)
        self._assert(f"{idioms.identifier(self.column)} {like} {pattern}")

    expect_column_values_to_not_match_like_pattern = expect_column_values_to_match_like_pattern

    def expect_column_values_to_be_json_parseable(self) -> None:
        self._each("kind", of="json")

    def expect_column_values_to_be_increasing(self) -> None:
        idioms.note_untyped(self.draft, self.node, self.column)
        self._each("increasing", strict=self.arguments["strictly"].flag or None)

    def expect_column_pair_values_to_be_equal(self) -> None:
        self._compare("is not distinct from")

    def expect_column_pair_values_a_to_be_greater_than_b(self) -> None:
        self._compare(">=" if self.arguments["or_equal"].flag else ">")

    def _compare(self, sign: str) -> None:
        names = [
            self._listed(key)[0] for key in ("column_A", "column_B") if self.arguments[key].needed
        ]
        first, second = map(idioms.identifier, names)
        skipped = self.arguments["ignore_row_if"].text or "both_values_are_missing"
        tested = {
            "both_values_are_missing": f"{first} is not null or {second} is not null",
            "either_value_is_missing": f"{first} is not null and {second} is not null",
        }.get(skipped, "true")
        self._assert(f"case when {tested} then coalesce({first} {sign} {second}, false) end")

    def expect_column_values_to_be_of_type(self) -> None:
        given_as = self.arguments["type_"] or self.arguments["type_list"]
        names = (given_as or self.arguments["column_type"]).names
        kinds = {idioms.stored_type(name).get("type") for name in names}
        kinds -= {"int", "decimal"} if "real" in kinds else set()
        if len(kinds) != 1 or None in kinds:
            raise ContractError(f"no one type of tabvet's stands for {', '.join(names)}")
        self._declare(type=kinds.pop())

    expect_column_values_to_be_in_type_list = expect_column_values_to_be_of_type

    def expect_column_values_to_match_strftime_format(self) -> None:
        format = self.arguments["strftime_format"].needed
        has_date, has_time = (bool(re.search(f"%[{marks}]", format)) for marks in ("Yy", "HI"))
        self._declare(type="date" * has_date + "time" * has_time or "date", format=format)

    def _declare(self, **spelling: Any) -> None:
        if self._for_rows.keys() - {"why"}:
            raise ContractError("a type holds for every row: it takes no condition or tolerance")
        options = self.draft.column(self.column, self.node)
        if "format" not in options:  # which says more than a type does
            options |= spelling
