"""What a source reads as, in plain values."""

import random
import time
from itertools import count
from os import environ

from support import checks

from tabvet.sources.opening import open_table
from tabvet.sources.options import CsvOptions


def rows(data, **csv):
    return open_table(data, CsvOptions(**csv)).scan().collect().to_dicts()


def column(data, name, **csv):
    return [row[name] for row in rows(data, **csv)]


def notes(data, **csv):
    table = open_table(data, CsvOptions(**csv))
    list(table.batches([]))
    return " | ".join(table.notes)


def flaws(data, **csv):
    """The outcome of `structure`, and the line and reason of each of its failures."""
    found = checks(data, csv=csv)["structure"]
    return found.outcome, [(failure.line, failure.reason) for failure in found.failures]


def record_texts(table, whole):
    """Each record's row and text, once it is seen that the blocks add up to the file."""
    blocks = list(table.records())
    assert b"".join(block.text for block in blocks) == whole
    return [
        (row, block.text[start:end].decode())
        for block in blocks
        for row, start, end in zip(block.rows, block.starts, block.ends, strict=True)
    ]


def fuzz(trial, quick):
    """Run a trial with the first few seeds or, for TABVET_FUZZ_SECONDS, with new ones."""
    seconds = float(environ.get("TABVET_FUZZ_SECONDS", 0))
    first, end = random.randrange(10**12) if seconds else 0, time.monotonic() + seconds
    for seed in count(first) if seconds else range(quick):
        try:
            trial(random.Random(seed))
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
        if seconds and time.monotonic() > end:
            print(f"{seed - first + 1} files")
            return
