"""How results show themselves at a prompt and in a notebook.

Rendering sits above the results it renders, so this is the one place that looks upward, by name
and only when something is displayed.
"""

from importlib import import_module


def as_text(result: object) -> str:
    return str(import_module("tabvet.render").render(result, "text"))


def as_html(result: object) -> str:
    return str(import_module("tabvet.render").notebook_html(result))
