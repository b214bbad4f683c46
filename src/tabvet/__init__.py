"""tabvet vets tables: it infers a contract, and checks it exactly and fast."""

from importlib import import_module

__version__ = "0.1.0"

# Importing `typing`, let alone Polars, would slow down `tabvet --help`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabvet.api.check import check as check
    from tabvet.api.infer import infer as infer
    from tabvet.contract.loading import Contract as Contract
    from tabvet.model.errors import ContractError as ContractError
    from tabvet.model.errors import SourceError as SourceError
    from tabvet.model.errors import TabvetError as TabvetError
    from tabvet.model.results import Report as Report
    from tabvet.rules import ColumnRule as ColumnRule
    from tabvet.rules import RowRule as RowRule
    from tabvet.rules import Rule as Rule
    from tabvet.rules import rule as rule

_HOMES = {
    "check": "api.check",
    "infer": "api.infer",
    "profile": "api.profile",
    "diff": "api.diff",
    "scan": "api.scan",
    "fix": "api.fix",
    "replay": "api.fix",
    "extract": "api.extract",
    "history": "api.history",
    "open": "api.open",
    "check_snapshot": "api.snapshot",
    "guard": "api.guard",
    "Host": "agent.host",
    "Pack": "packs",
    "ChecksFailed": "model.results",
    "calibrate": "api.calibrate",
    "lint": "api.lint",
    "import_contract": "api.convert",
    "export_contract": "api.convert",
    "Profile": "profiling.results",
    "Diff": "profiling.diff",
    "Figures": "profiling.figures",
    "top_n": "profiling.figures",
    "Source": "sources.options",
    "Contract": "contract.loading",
    "ContractError": "model.errors",
    "SourceError": "model.errors",
    "TabvetError": "model.errors",
    "Report": "model.results",
    "ColumnRule": "rules",
    "RowRule": "rules",
    "Rule": "rules",
    "rule": "rules",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"tabvet.{_HOMES[name]}"), name)
        if name in ("analytics", "cleaning", "expr", "packs", "spec", "testing"):
            return import_module(f"tabvet.{name}")
        raise AttributeError(f"module 'tabvet' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
