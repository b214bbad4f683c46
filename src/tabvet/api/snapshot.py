"""`tabvet.check_snapshot`."""

from collections.abc import Mapping
from typing import Any

from tabvet.snapshot.envelope import serialized
from tabvet.snapshot.policy import Policy, read_policy
from tabvet.snapshot.report import SnapshotReport, check


def check_snapshot(
    input: Mapping[str, Any] | str | bytes, policy: Policy | Mapping[str, Any] | None = None
) -> SnapshotReport:
    """Check tables that are handed over whole. It reads nothing else, and writes nothing.

    Args:
        input: `{"sources": [...]}`, or its JSON text. See `tabvet.snapshot.input_schema()`.
        policy: The limits and checks. See `tabvet.snapshot.policy_schema()`.

    Raises:
        SnapshotError: The input or the policy is refused. Its `code` says which way.
    """
    rules = read_policy(policy)
    return check(serialized(input), rules)
