from tabvet.engines.measures import Structure, Study, ask
from tabvet.model.results import Failure
from tabvet.rules import Rule, Scope, Verdict, rule


@rule("structure")
class WellFormed(Rule):
    """The file is well formed. Implicit in every table.

    A short or long record, a quote that is never closed, or text after a closing quote fails, with
    its line. Such a record is left out of the other checks, and the rest are still checked.
    What can be read without doubt, such as a repeated header name, only warns.
    """

    def expectation(self) -> str:
        return "every record is well formed"

    def assess(self, scope: Scope) -> Study[Verdict]:
        flaws = yield from ask(Structure())
        count = flaws.fatal or flaws.harmless
        return Verdict(
            holds=not flaws.fatal,
            warns=bool(flaws.harmless),
            observed=count,
            tested=flaws.records,
            failed=count,
            failures=tuple(
                Failure(row=flaw.row, line=flaw.line, file=flaw.file, reason=flaw.reason)
                for flaw in flaws.examples
                if flaw.fatal == bool(flaws.fatal)
            ),
        )
