"""Each result as a line in Python's `logging`, under the logger `tabvet`."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tabvet.model.errors import UsageError
from tabvet.model.results import Outcome, Report
from tabvet.render import wording

LEVELS: dict[Outcome, int] = {
    "pass": logging.INFO,
    "skip": logging.INFO,
    "warn": logging.WARNING,
    "fail": logging.ERROR,
    "error": logging.ERROR,
}
logger = logging.getLogger("tabvet")
logger.addHandler(logging.NullHandler())  # silent until the program that uses it says otherwise


def log_report(report: Report) -> None:
    for table in report.tables:
        for check in table.checks:
            if logger.isEnabledFor(level := LEVELS[check.outcome]):
                found = wording.finding(check).removeprefix("found ") or "no failures"
                line = f"{table.name} {check.id} {check.outcome}: "
                line += f"observed {found}; expected {check.expected}"
                extra = {"table": table.name, "check": check.id, "outcome": check.outcome}
                logger.log(level, "%s", wording.printable(line), extra=extra)
    for trouble in report.troubles:
        logger.error("%s", wording.printable(trouble))


@contextmanager
def logging_to(path: str | None) -> Iterator[None]:
    """Meanwhile, append every line to a file, or to standard error for `-`."""
    if path is None:
        yield
        return
    try:
        handler = (
            logging.StreamHandler(sys.stderr)
            if path == "-"
            else logging.FileHandler(path, encoding="utf-8")
        )
    except OSError as error:
        raise UsageError(f"cannot write: {error.strerror}", where=path) from None
    layout = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    layout.converter = time.gmtime
    handler.setFormatter(layout)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with closing(handler):
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
