"""The snapshot check: small tables handed over as text, under a policy that the caller cannot set.

`policy` and `envelope` say what is accepted, `cells` reads it, `faults` measures it, and `report`
fits the result to its limits. Only the last three need Polars.
"""

from tabvet.snapshot.envelope import input_schema
from tabvet.snapshot.errors import SnapshotError
from tabvet.snapshot.policy import policy_schema

__all__ = ["SnapshotError", "input_schema", "policy_schema"]
