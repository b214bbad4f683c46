from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tabvet.engines.measures import Study, ask_all
from tabvet.model.errors import did_you_mean
from tabvet.model.results import Failure
from tabvet.model.values import counted
from tabvet.rules import Rule, Scope, Verdict, rule

_MOST_SUGGESTIONS, _MOST_BESIDES = 20, 5
_FEWEST_MISFITS = 3
_ROUNDS = 3


@rule("schema")
class Schema(Rule):
    """The columns are as listed. Implicit in every table.

    A listed column must exist unless it is `optional`, and so must any column that a rule names.
    It fails here once, and its rules skip. A name that differs only in letter case or outer spaces
    is matched, with a warning. The table's `extra_columns` and `column_order` decide the rest.

    It names what a missing column was probably renamed to, and warns of a column in which no value
    fits the type. With `history`, it also warns of columns added, removed, retyped or probably
    renamed since the last run.
    """

    optional: tuple[str, ...] = ()
    extra_columns: Literal["warn", "fail", "ignore"] = "warn"
    column_order: bool = False

    def expectation(self) -> str:
        return "the columns are as listed"

    def assess(self, scope: Scope) -> Study[Verdict]:
        for _ in range(_ROUNDS):  # until every rule has named its columns, and types are judged
            yield from ask_all([])
        listed = set(scope.matched.values())
        extra = [name for name in scope.table.schema if name not in listed]
        faults = list(self._missing(scope))
        warnings = [
            Failure(column=name, reason=f"is spelt {stored!r} in the data")
            for name, stored in scope.matched.items()
            if name != stored
        ]
        # A contract that lists no columns has no opinion on them.
        if self.extra_columns != "ignore" and (scope.spellings or self.extra_columns == "fail"):
            unlisted = [Failure(column=name, reason="is not in the contract") for name in extra]
            (faults if self.extra_columns == "fail" else warnings).extend(unlisted)
        if self.column_order:
            faults += self._out_of_order(scope)
        for drift in (self._since_last_run(scope), _retyped(scope)):
            told = {failure.column for failure in (*faults, *warnings)}
            warnings += [failure for failure in drift if failure.column not in told]
        return Verdict(
            holds=not faults,
            warns=bool(warnings),
            observed=len(faults or warnings),
            failed=len(faults or warnings),
            failures=tuple(faults or warnings),
            message=_besides(faults, warnings) if faults and warnings else None,
            advice="If the change is intended, accept it with: tabvet infer FILE --put --widen"
            if faults or warnings
            else None,
        )

    def _missing(self, scope: Scope) -> Iterator[Failure]:
        wanted = dict.fromkeys([*scope.spellings, *scope.unknown])
        absent = [n for n in wanted if n not in scope.matched and n not in self.optional]
        renamed = _renamed_from_contract(scope) if absent else {}
        for at, name in enumerate(absent):
            hint = did_you_mean(name, scope.table.schema) if at < _MOST_SUGGESTIONS else ""
            if name in renamed:
                other = "" if repr(renamed[name]) in hint else f" to {renamed[name]!r}"
                hint = f", probably renamed{other}.{hint * (not other)}"
            elif hint:
                hint = f".{hint}"
            yield Failure(column=name, reason=f"is missing{hint}")

    def _since_last_run(self, scope: Scope) -> Iterator[Failure]:
        if scope.past is None or scope.past.last is None:
            return
        before = scope.past.last.schema
        now = {name: str(type) for name, type in scope.table.schema.items()}
        renamed = _renames(before, now) if before.keys() - now.keys() else {}
        changes = {name: "was added" for name in now if name not in before}
        for name, type in before.items():
            if name in renamed:
                changes[name] = f"was probably renamed to {renamed[name]!r}"
                del changes[renamed[name]]
            elif name not in now:
                changes[name] = "was removed"
            elif type != now[name] and "null" not in (type, now[name]):
                changes[name] = f"was retyped from {type} to {now[name]}"
        for name, change in changes.items():
            if self.extra_columns != "ignore" or name in scope.spellings:
                yield Failure(column=name, reason=f"{change} since the last run")

    def _out_of_order(self, scope: Scope) -> list[Failure]:
        expected = list(scope.matched.values())
        listed = set(expected)
        found = [name for name in scope.table.schema if name in listed]
        return [
            Failure(column=name, reason=f"stands where {wanted!r} should")
            for name, wanted in zip(found, expected, strict=True)
            if name != wanted
        ]


def _retyped(scope: Scope) -> Iterator[Failure]:
    """Types are judged by value, so a column is of another type only if no value of it fits."""
    for name in scope.matched:
        found = scope.verdicts.get(f"type:{name}")
        if found and found.failed == found.tested and found.failed >= _FEWEST_MISFITS:
            stored, wanted = scope.column(name).field.type, scope.spellings[name].type
            yield Failure(column=name, reason=f"is retyped: it is {stored}, and none fits {wanted}")


def _renamed_from_contract(scope: Scope) -> dict[str, str]:
    before = {scope.matched.get(name, name): each.type for name, each in scope.spellings.items()}
    # Stored text may spell any type.
    now = {name: None if t.kind == "text" else t.kind for name, t in scope.table.schema.items()}
    return _renames(before, now)


def _renames(before: Mapping[str, object], now: Mapping[str, object]) -> dict[str, str]:
    from tabvet.stats.renames import probable_renames

    return {rename.old: rename.new for rename in probable_renames(before, now)}


def _besides(faults: Sequence[Failure], warnings: Sequence[Failure]) -> str:
    """Only faults are counted and listed, so the warnings go in the message."""
    said = [f"{each.column!r} {each.reason}" for each in warnings[:_MOST_BESIDES]]
    more = [f"and {len(warnings) - len(said):,} more"] if len(warnings) > len(said) else []
    return f"{counted(len(faults), 'column')}; besides, {', '.join(said + more)}"
