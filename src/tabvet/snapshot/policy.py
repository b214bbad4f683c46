"""The policy: a snapshot's limits, and the checks that it gets."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from tabvet.model.types import Options
from tabvet.snapshot.encoding import RESERVED_NAMES, json_schema
from tabvet.snapshot.errors import DATA_CONFIG_INVALID, SnapshotError

Name = Annotated[str, Meta(extra_json_schema={"not": {"enum": list(RESERVED_NAMES)}})]
_LISTS = ("required_columns", "not_null_columns", "unique_columns")


class NumericRange(Options):
    """Inclusive bounds, of which at least one is needed."""

    column: Name
    min: int | float | UnsetType = UNSET
    max: int | float | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not (bounds := self.bounds):
            raise ValueError("a range needs min, max or both")
        if not all(abs(bound) <= sys.float_info.max for bound in bounds.values()):
            raise ValueError("a bound must be finite")
        if len(bounds) == 2 and bounds["min"] > bounds["max"]:
            raise ValueError("min is above max")

    @property
    def bounds(self) -> dict[str, int | float]:
        """Those that are given. `1.0` is `1`, so that the two have one digest."""
        given = {"max": self.max, "min": self.min}
        return {
            name: int(bound) if abs(bound) < 2**53 and bound == int(bound) else bound
            for name, bound in given.items()
            if bound is not UNSET
        }


class Policy(Options):
    """The limits on a snapshot, and the checks that each of its sources gets."""

    max_rows: Annotated[int, Meta(ge=1, le=100_000)] = 10_000
    max_columns: Annotated[int, Meta(ge=1, le=1000)] = 100
    max_bytes: Annotated[int, Meta(ge=1, le=4_194_304)] = 1_048_576
    required_columns: list[Name] = []
    not_null_columns: list[Name] = []
    unique_columns: list[Name] = []
    numeric_ranges: list[NumericRange] = []
    max_reported_failures: Annotated[int, Meta(ge=1, le=1000)] = 100

    def __post_init__(self) -> None:
        ranged = [each.column for each in self.numeric_ranges]
        if len(set(ranged)) < len(ranged):
            raise ValueError("numeric_ranges takes one range for each column")
        names = {*self.required_columns, *self.not_null_columns, *self.unique_columns, *ranged}
        if reserved := sorted(names.intersection(RESERVED_NAMES)):
            raise ValueError(f"the column name {reserved[0]!r} is reserved")

    def to_dict(self) -> dict[str, Any]:
        """In full and in one order, however it was written."""
        ranges = sorted(self.numeric_ranges, key=lambda each: each.column)
        fields = msgspec.structs.asdict(self)
        fields |= {name: sorted(set(fields[name])) for name in _LISTS}
        fields["numeric_ranges"] = [{"column": each.column, **each.bounds} for each in ranges]
        return dict(sorted(fields.items()))


def read_policy(written: Policy | Mapping[str, Any] | None) -> Policy:
    try:
        return msgspec.convert({} if written is None else written, Policy)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SnapshotError(DATA_CONFIG_INVALID, str(error), where="the policy") from None


def policy_schema() -> dict[str, Any]:
    """The JSON Schema of the policy."""
    schema = json_schema(Policy)
    bounded = [{"required": ["min"]}, {"required": ["max"]}]
    schema["properties"]["numeric_ranges"]["items"]["anyOf"] = bounded
    return schema
