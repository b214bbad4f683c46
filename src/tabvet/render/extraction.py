"""An extraction, for a terminal."""

from click import style

from tabvet.model.values import counted
from tabvet.render.wording import printable
from tabvet.sources.extraction import Extracted, Extraction


def text(extraction: Extraction) -> str:
    return "\n".join(line for table in extraction.tables for line in _lines(table))


def _lines(table: Extracted) -> list[str]:
    size = f"{counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}"
    done = "already Parquet, so not copied" if table.passed_through else None
    paths = [printable(str(path)) for path in table.paths]
    return [
        f"{style(printable(table.source), bold=True)}: {size}, "
        + (done or counted(len(paths), "part")),
        *(f"  {path}" for path in (paths if len(paths) <= 4 else [paths[0], "…", paths[-1]])),
    ]
