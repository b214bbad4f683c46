from tabvet.engines.measures import Study
from tabvet.model.errors import MeasureError
from tabvet.rules import Rule, Scope, Verdict, rule


@rule("unsupported")
class Unsupported(Rule):
    """Stands for a rule of another tool that cannot run here, and is always in `error`.

    `tabvet import` writes it, so that no promise is lost unnoticed. Replace it with a rule that
    says the same, or delete it.

        {rule: unsupported, name: soda_duplicates, reason: it is written for the engine soda}
    """

    reason: str
    column: str | None = None
    original: str | None = None

    def subjects(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def expectation(self) -> str:
        return "a rule that tabvet can run"

    def assess(self, scope: Scope) -> Study[Verdict]:
        raise MeasureError(f"not run: {self.reason}")
