from tabvet.engines.measures import Flaws, Structure, Study, ask
from tabvet.model.results import Failure
from tabvet.rules import Rule, Scope, Verdict, rule


@rule("structure")
class WellFormed(Rule):
    """The file is well formed. Implicit in every table.

    A short or long record, a quote that is never closed, or text after a closing quote fails, with
    its line. Such a record is left out of the other checks, and the rest are still checked.
    So does a line of JSON that is not an object, and a file of a glob whose columns differ.
    What can be read without doubt only warns: a repeated header name, or the quote in `5" pipe`.
    With `csv: {strict: true}`, these and every other departure from RFC 4180 fail.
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
            advice=_advice(flaws, scope),
            failures=tuple(
                Failure(row=flaw.row, line=flaw.line, file=flaw.file, reason=flaw.reason)
                for flaw in flaws.examples
                if flaw.fatal == bool(flaws.fatal)
            ),
        )


def _advice(flaws: Flaws, scope: Scope) -> str | None:
    """The option that would explain where the malformed records lie."""
    rows = [flaw.row for flaw in flaws.examples if flaw.fatal and flaw.row]
    if scope.table.kind != "csv" or not rows:
        return None
    if flaws.fatal > 2 and flaws.fatal * 2 > flaws.records:
        return (
            "Most records do not fit the first line. If that is no header, set csv: {skip_rows: N};"
            " if fields are split wrongly, pass --delim."
        )
    if rows[0] == flaws.records - flaws.fatal + 1 > 1:
        return (
            "Only the end of the file is malformed. If it is a footer, and the file was not cut "
            f"off, set csv: {{skip_footer: {flaws.fatal}}}."
        )
    return None
