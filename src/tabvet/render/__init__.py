"""Results as text, in each format."""

import json
from importlib import import_module
from typing import Any

from tabvet.model.errors import UsageError

# For each kind of result and format, the `module.function` here that takes it and gives text.
# JSON needs none. Text may hold ANSI styles, which `render` removes unless asked for colour.
RENDERERS: dict[str, dict[str, str]] = {
    "Report": {
        "text": "terminal.report",
        "html": "html.pages.report",
        "markdown": "markdown.report",
        "junit": "junit.report",
        "sarif": "sarif.report",
        "github": "github.report",
    },
    "Inferred": {"text": "contract.text"},
    "Explanation": {"text": "explanation.text"},
    "Extraction": {"text": "extraction.text"},
    "Profile": {"text": "profile.text", "html": "html.pages.profile"},
    "Diff": {"text": "diff.text", "html": "html.pages.diff"},
    "PackResult": {"text": "pack.text", "html": "html.pages.pack"},
    "History": {"text": "history.text", "html": "history.html"},
    "Calibration": {"text": "monitoring.calibration"},
    "Lint": {"text": "monitoring.lint"},
    "Cleaned": {"text": "cleaning.cleaned"},
    "Replayed": {"text": "cleaning.replayed"},
    "Timeline": {"text": "cleaning.timeline"},
    "Changes": {"text": "cleaning.changes"},
    "Log": {"text": "cleaning.log", "csv": "cleaning.log_csv"},
    "Scan": {"text": "scan.text"},
}
FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".xml": "junit",
    ".sarif": "sarif",
}


def formats(kind: str) -> list[str]:
    return [*RENDERERS[kind], "json"]


def render(result: Any, format: str, *, colour: bool = False) -> str:
    if format == "json":
        return to_json(result.to_dict())
    kind = type(result).__name__
    if format not in RENDERERS[kind]:
        raise UsageError(f"there is no {format} format for this. Use {', '.join(formats(kind))}.")
    module, _, function = RENDERERS[kind][format].rpartition(".")
    text: str = getattr(import_module(f"tabvet.render.{module}"), function)(result)
    if format == "text" and not colour:
        from click import unstyle

        return unstyle(text)
    return text


def to_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, allow_nan=False)


def notebook_html(result: Any) -> str:
    from html import escape

    if type(result).__name__ in ("Report", "Profile", "Diff"):
        from tabvet.render.html.pages import notebook

        return notebook(result)
    return f"<pre>{escape(render(result, 'text'))}</pre>"
