"""`tabvet.diff`."""

from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.engines.reconciling import Tolerance
from tabvet.engines.studies import DEFAULT_EXAMPLES
from tabvet.model.errors import UsageError
from tabvet.profiling.diff import Diff, compare
from tabvet.profiling.subjects import Names, find_subject, listed, optional_contract


def diff(
    a: object,
    b: object,
    contract: ContractLike | None = DEFAULT_NAME,
    *,
    table: str | None = None,
    key: Names = None,
    tolerance: float | str = 0,
    ignore: Names = None,
    max_examples: int = DEFAULT_EXAMPLES,
    exact: bool = False,
    csv: dict[str, object] | None = None,
) -> Diff:
    """How table `b` differs from table `a`: in columns, distributions and, by a key, rows.

    Args:
        a: A path, glob, URL or frame, or the name of a table of the contract.
        b: Likewise. It need not be of the same kind.
        contract: Where it describes a table, its types and `sensitive` columns are respected.
        table: Which of the contract's tables both are.
        key: The columns that identify a row, to find the rows added, removed and changed.
        tolerance: How far numbers may differ and be unchanged: `0.01`, or `"0.5%"`.
        ignore: Columns to leave out.
        max_examples: How many changes of each kind to list. Counts are always whole.
        exact: Estimate no distribution. Rows are always compared exactly.
        csv: How to read text files, such as `{"delimiter": ";", "header": False}`.
    """
    try:
        margin = Tolerance.read(tolerance)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if margin.amount and not key:
        raise UsageError("a tolerance needs a key to pair the rows by")
    terms = optional_contract(contract)
    before, after = (find_subject(data, terms, table, csv) for data in (a, b))
    known = before.table.schema | after.table.schema
    return compare(
        before,
        after,
        key=listed(key, known),
        ignore=listed(ignore, known),
        tolerance=margin,
        examples=max_examples,
        exact=exact,
    )
