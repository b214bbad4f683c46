"""Finding dirty cells, and repairing what a person allows. Front ends start from `Session`."""

from tabvet.cleaning.findings import Finding, Scan
from tabvet.cleaning.gate import StaleApprovalError, may_always_allow
from tabvet.cleaning.options import DETECTORS, ScanOptions
from tabvet.cleaning.session import Session

__all__ = [
    "DETECTORS",
    "Finding",
    "Scan",
    "ScanOptions",
    "Session",
    "StaleApprovalError",
    "may_always_allow",
]
