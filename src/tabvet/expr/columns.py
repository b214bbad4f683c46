"""What a column's stored cells mean: which are missing, which fit its type, and their values."""

import re
from contextlib import suppress
from functools import cached_property

from tabvet.expr import build, functions
from tabvet.expr.build import call, if_
from tabvet.expr.tree import Expr, Field, Literal
from tabvet.model import grammar
from tabvet.model.errors import ContractError
from tabvet.model.types import BOOL, DATE, INT, NULL, OTHER, REAL, TEXT, Spelling, Type
from tabvet.model.values import spell

LARGEST_WHOLE_FLOAT = 2**53


class Column:
    """A stored column, read as a contract spells it."""

    def __init__(self, name: str, stored: Type, spelling: Spelling | None = None) -> None:
        self.name = name
        self.spelling = spelling or Spelling()
        self.field = Field(stored, name, self.spelling.sensitive)

    @cached_property
    def cell(self) -> Expr:
        """The stored cell, or null where it is missing."""
        if self.field.type == NULL:
            return build.lit(None)
        return if_(self._stands_for_missing, None, self.field)

    @cached_property
    def present(self) -> Expr:
        return build.is_present(self.cell)

    @cached_property
    def value(self) -> Expr:
        """The typed value, or null where the cell is missing or does not fit."""
        stored, target = self.field.type, self._target
        if stored == NULL:
            return Literal(target, None)
        if stored == OTHER:
            return self.cell if target == OTHER else Literal(target, None)
        if stored != TEXT and (kept := self._converted(stored, target)) is not None:
            return kept
        return self._parsed(functions.text(self.cell), target)

    @cached_property
    def fits(self) -> Expr:
        """Whether the cell fits the type; unknown where it is missing."""
        always = self.value == self.cell or self.field.type.kind == self._target.kind == "datetime"
        if always and self.spelling.timezone == "UTC":
            return if_(self.present, True)
        return if_(self.present, build.is_present(self.value))

    @property
    def _target(self) -> Type:
        kind = self.spelling.type or self.field.type.kind
        if kind == "datetime":
            return Type(kind, zone=self.spelling.timezone)
        if self.spelling.type == "decimal":
            return Type(kind, self.spelling.decimal_digits[1])
        return Type(kind) if self.spelling.type else self.field.type

    @property
    def _stands_for_missing(self) -> Expr:
        field, codes = self.field, [spell(code) for code in self.spelling.missing]
        if field.type == TEXT:
            bare = field if self._target == TEXT else functions.text_function("trim", field)
            tests = [build.is_in(bare, codes)]
            numbers = [code for code in codes if re.fullmatch(grammar.REAL, code)]
            if numbers and self._target.kind in ("real", "decimal"):  # -999 is saved as -999.0
                tests.append(build.is_in(self._parsed(field, self._target), numbers))
            return build.any_of(tests)
        tests = [call("is_nan", BOOL, field)] if field.type == REAL else []
        for code in codes:
            with suppress(ContractError):  # a code such as NA cannot occur among stored numbers
                tests.append(build.eq(field, code))
        return build.any_of(tests)

    def _converted(self, stored: Type, target: Type) -> Expr | None:
        """The value of a typed cell, or None where it has to be judged by its text."""
        cell, spelling = self.cell, self.spelling
        if stored.kind == "datetime" and target.has_date:
            zone = spelling.timezone
            if stored.zone:
                cell = call("to_utc", Type("datetime", zone=zone), cell, options=("UTC",))
            if target != DATE:
                return build.convert(cell, target)
            clock, day = functions.local(cell), functions.date_of(cell)
            return if_(build.eq(clock, day), day)
        if stored == DATE and target.kind == "datetime":  # Excel cannot tell it from its midnight
            return build.convert(cell, target)
        if stored.kind == target.kind == "decimal" and spelling.precision is spelling.scale is None:
            return cell
        if stored == target and (stored.kind != "decimal" or spelling.type is None):
            return cell
        if stored.is_exact and target == REAL:
            return cell
        if stored.is_number and target == INT:
            whole = build.eq(cell, functions.rounded("floor", cell))
            if stored == REAL:
                small = build.le(functions.absolute(cell), LARGEST_WHOLE_FLOAT)
                whole = build.all_of([whole, small])
            return if_(whole, functions.cast(cell, INT))
        if stored.is_number and target.kind == "decimal":
            return functions.parse(functions.text(cell), target, spelling.decimal_digits[0])
        return None

    def _parsed(self, text: Expr, target: Type) -> Expr:
        spelling = self.spelling
        bare = functions.text_function("trim", text)
        if spelling.format:
            parsed = call("parse_format", target, bare, options=(spelling.format,))
            return if_(functions.shaped(bare, grammar.formatted(spelling.format)), parsed)
        if spelling.true_values or spelling.false_values:
            lowered = functions.text_function("lower", bare)
            true, false = (
                build.is_in(lowered, [spell(word).lower() for word in words or [default]])
                for words, default in ((spelling.true_values, True), (spelling.false_values, False))
            )
            return if_(true, True, if_(false, False))
        marks = (spelling.prefix, spelling.suffix, spelling.thousands)
        if any(marks) or spelling.decimal_mark == ",":
            digits = bare
            for mark in (*(mark.strip(" ") for mark in marks if mark), " "):
                digits = functions.replace(digits, mark, "")
            if spelling.decimal_mark == ",":
                digits = functions.replace(digits, ",", ".")
            text = if_(functions.shaped(bare, grammar.local_number(spelling)), digits)
        if spelling.leading_zeros:
            padded = functions.shaped(text, " *[+-]?0*[0-9]{1,18} *")
            return if_(padded, functions.cast(functions.parse(text, Type("decimal", 0)), INT))
        return functions.parse(text, target, spelling.decimal_digits[0])
