from tabvet.engines.measures import RowMeasure, Study, Unmatched, ask
from tabvet.expr import build
from tabvet.model.errors import ContractError, MeasureError, SourceError
from tabvet.model.types import Options
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import KeyRule, names_of
from tabvet.rules.scope import MissingColumnError


class Reference(Options):
    """Another table of the contract, and its key. By default, the same column names."""

    table: str
    columns: str | tuple[str, ...] = ()


@rule("foreign_key")
class ForeignKey(KeyRule):
    """Each key exists in another table of the contract, whatever that table's source.

    Typed values are compared. As in SQL, a key with a missing part is not tested.

        {rule: foreign_key, columns: [customer_id], references: {table: customers, columns: [id]}}
    """

    references: Reference

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._theirs) != len(self.subjects()):
            raise ValueError("'references' must name as many columns as the key has")

    @property
    def _theirs(self) -> tuple[str, ...]:
        return names_of(self.references.columns) or self.subjects()

    def expectation(self) -> str:
        return f"a key in {self.references.table} ({', '.join(self._theirs)})"

    def reason(self, measure: RowMeasure) -> str:
        return f"is not in {self.references.table}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        columns = [scope.column(name) for name in self.subjects()]
        try:
            other = scope.other(self.references.table)
            theirs = [other.value(name) for name in self._theirs]
        except (SourceError, ContractError, MissingColumnError) as error:
            raise MeasureError(f"cannot use {self.references.table}: {error}") from error
        pairs = [build.unify(ours.value, key) for ours, key in zip(columns, theirs, strict=True)]
        present = (build.is_present(column.value) for column in columns)
        measure = Unmatched(
            keys=tuple(ours for ours, _ in pairs),
            other=other.table,
            other_keys=tuple(key for _, key in pairs),
            where=build.all_of([scope.condition(self.where), *present]),
            show=build.fields_of(*(column.field for column in columns)),
        )
        return self.judge({measure: (yield from ask(measure))})
