"""Each result as a page, as that page's body, and as a fragment for a notebook."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from tabvet.render.html.shell import fragment, page

if TYPE_CHECKING:
    from tabvet.model.results import Report
    from tabvet.packs.running import PackResult
    from tabvet.profiling.diff import Diff
    from tabvet.profiling.results import Profile

_NOTEBOOK_ROWS = 60


def body(result: "Report | Profile | Diff | PackResult") -> Markup:
    """What goes inside `<main>`."""
    drawn: Markup = _view(result).body(result)
    return drawn


def report(result: "Report") -> str:
    names = ", ".join(table.name for table in result.tables)
    return page(f"{result.outcome.upper()}: {names}", body(result), "check")


def profile(result: "Profile") -> str:
    return page(f"Profile of {result.name}", body(result), "profile")


def diff(result: "Diff") -> str:
    return page(f"{result.a.source} and {result.b.source}", body(result), "diff")


def pack(result: "PackResult") -> str:
    return page(result.name, body(result), "pack")


def notebook(result: "Report | Profile | Diff | PackResult") -> str:
    """A heading and one small table, with no script."""
    blanks = {"tone": "", "footnote": "", "most": _NOTEBOOK_ROWS}
    return str(fragment("notebook.html", **blanks | _view(result).compact(result)))


def _view(result: object) -> Any:
    """The module that shows this kind of result. Each imports only the layers that it needs."""
    modules = {"Report": "check", "Profile": "profile", "Diff": "diff", "PackResult": "pack"}
    return import_module(f"tabvet.render.html.{modules[type(result).__name__]}")
