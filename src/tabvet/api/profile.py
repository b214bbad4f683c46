"""`tabvet.profile`."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Literal

from tabvet.api.check import clock
from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.profiling.facts import Depth
from tabvet.profiling.profile import examine
from tabvet.profiling.quality import CUTOFFS, MAX_AGE_DAYS, Standards, scored
from tabvet.profiling.results import Profile
from tabvet.profiling.subjects import Names, find_subject, optional_contract


def profile(
    data: object = None,
    contract: ContractLike | None = DEFAULT_NAME,
    *,
    table: str | None = None,
    exact: bool = False,
    columns: Names = None,
    top: int = 10,
    key: Names = None,
    outliers: Literal["iqr", "zscore"] = "iqr",
    threshold: float | None = None,
    years: Names = None,
    max_age_days: float = MAX_AGE_DAYS,
    cutoff: float | Mapping[str, float] | None = None,
    at: datetime | date | str | None = None,
    csv: dict[str, object] | None = None,
) -> Profile:
    """Describe each column of a table, and score its quality.

    Args:
        data: A path, glob, URL or frame. By default, the source of the contract's table.
        contract: Where it describes the table, its types and `sensitive` columns are respected.
        table: Which of the contract's tables the data is.
        exact: Estimate nothing. Otherwise columns with many distinct values are sketched.
        columns: Profile only these.
        top: How many of each column's commonest values to list.
        key: Count the rows that repeat this key, and not those that repeat wholly.
        outliers: Where the fences go: beyond the quartiles, or about the mean.
        threshold: How far out the fences are. By default 1.5 IQRs, or 3 standard deviations.
        years: Numeric columns that hold calendar years, for the timeliness score.
        max_age_days: The age up to which a table is timely.
        cutoff: A score below this earns a recommendation. One for all, or one for each by name.
        at: The time that ages are counted to. By default, now.
        csv: How to read text files, such as `{"delimiter": ";", "header": False}`.
    """
    depth = Depth(exact, top, outliers, threshold)
    subject = find_subject(data, optional_contract(contract), table, csv)
    cutoffs = dict.fromkeys(CUTOFFS, cutoff) if isinstance(cutoff, int | float) else cutoff or {}
    standards = Standards(clock(at), subject.stored_names(years), max_age_days, cutoffs)
    return scored(examine(subject, depth, only=columns, key=key).profile, standards)
