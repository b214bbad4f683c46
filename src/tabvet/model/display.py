"""How results show themselves at a prompt and in a notebook.

Rendering sits above the results it renders, so this is the one place that looks upward, by name
and only when something is displayed.
"""

from importlib import import_module


class Displayed:
    """A result that `render` knows. It comes before `Struct` among the bases."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(import_module("tabvet.render").render(self, "text"))

    def _repr_html_(self) -> str:
        return str(import_module("tabvet.render").notebook_html(self))
