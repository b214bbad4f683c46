"""A check's plan for a terminal."""

from collections.abc import Iterator
from textwrap import fill

from click import style

from tabvet.model.explanation import Explanation, TablePlan
from tabvet.render.wording import printable

_WIDTH = 100


def text(result: Explanation) -> str:
    return "\n\n".join("\n".join(_table(table)) for table in result.tables)


def _table(table: TablePlan) -> Iterator[str]:
    yield style(printable(table.name), bold=True) + printable(f"  {table.source}")
    if table.where:
        yield printable(f"  only where {table.where}")
    for number, step in enumerate(table.steps, 1):
        yield ""
        yield style(f"  {number}. {step.purpose}, in {step.engine}", bold=True)
        for label, names in (("checks", step.checks), ("reads ", step.columns)):
            if names:
                yield _wrapped(f"     {label}  ", ", ".join(names))
        for sql in step.sql:
            lines = f"{sql};".split("\n")
            yield from (style(f"       {printable(line)}", fg="cyan") for line in lines)
    if table.notes:
        yield ""
    yield from (style(_wrapped("  note  ", note), dim=True) for note in table.notes)


def _wrapped(label: str, words: str) -> str:
    indents = {"initial_indent": label, "subsequent_indent": " " * len(label)}
    return fill(printable(words), _WIDTH, break_long_words=False, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
