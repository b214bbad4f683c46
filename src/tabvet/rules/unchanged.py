from tabvet.engines.measures import ROWS, Study, ask
from tabvet.model.files import file_digest
from tabvet.model.results import Failure
from tabvet.rules import Rule, Scope, Verdict, rule

CLEANED = ".cleaned-"  # in the name of every version's file


@rule("unchanged")
class Unchanged(Rule, kw_only=True):
    """The file that a cleaned version was made from has not changed since.

    `tabvet fix --repoint` writes this rule and `tabvet undo` removes it. Without it, a check of
    the cleaned version would go on passing after new data had arrived. `file` is relative to the
    contract. It is skipped for data that is not a cleaned version.

        {rule: unchanged, file: orders.csv, sha256: 9f86d081...}
    """

    file: str
    sha256: str

    def expectation(self) -> str:
        return f"{self.file} is as it was when it was cleaned"

    def assess(self, scope: Scope) -> Study[Verdict]:
        yield from ask(ROWS)
        if not any(CLEANED in path.name for path in scope.table.paths):
            return Verdict(holds=None, message="this data is not a cleaned version")
        original = scope.workspace / self.file
        if original.is_file() and file_digest(original) == self.sha256:
            return Verdict(holds=True)
        reason = "has changed since it was cleaned" if original.exists() else "is gone"
        return Verdict(
            holds=False,
            failed=1,
            failures=(Failure(file=self.file, reason=reason),),
            advice=f"Clean the new data with: tabvet fix {self.file} --repoint",
        )
