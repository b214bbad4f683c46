from tabvet.expr import Expr, functions
from tabvet.rules import ColumnRule, rule


@rule("regex")
class Regex(ColumnRule):
    r"""Each value matches a pattern from its first character to its last.

    `red|blue` refuses `redwood`, and `red` with a line break after it. `\d`, `\w` and `\s` are
    ASCII. Look-around and back-references are refused, as is a pattern over 1,024 bytes.

        {rule: regex, column: sku, pattern: 'SKU-\d{5}'}
    """

    pattern: str

    def expectation(self) -> str:
        return f"text matching {self.pattern}"

    def holds(self, value: Expr) -> Expr:
        return functions.matches(value, self.pattern)
