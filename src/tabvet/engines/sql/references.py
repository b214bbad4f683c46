"""Bringing the keys that a foreign key refers to within reach of one statement."""

import polars as pl
from msgspec import structs

from tabvet.engines.measures import Unmatched
from tabvet.expr import build
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Field
from tabvet.model.errors import SourceError
from tabvet.model.types import MAX_DIGITS
from tabvet.sources.databases.database import Database
from tabvet.sources.databases.table import DatabaseTable

MOST_UPLOADED_KEYS = 2_000_000


def joinable(database: Database, measure: Unmatched) -> Unmatched | None:
    """The measure with its other table in this database, or None if it cannot be."""
    other = measure.other
    together = isinstance(other, DatabaseTable) and database.holds(other.database)
    if together and isinstance(other, DatabaseTable) and other.expresses(*measure.other_keys):
        return measure
    if not database.takes_frames or (keys := _keys(measure)) is None:
        return None
    sent = DatabaseTable(database, database.upload(keys), other.label)
    fields = tuple(Field(type, name) for name, type in sent.schema.items())
    return structs.replace(measure, other=sent, other_keys=fields)


def _keys(measure: Unmatched) -> pl.DataFrame | None:
    names = [field.name for field in build.fields_of(*measure.other_keys)]
    named = {f"key{at}": to_polars(key) for at, key in enumerate(measure.other_keys)}
    parts, count = [], 0
    try:
        for batch in measure.other.batches(names):
            parts.append(batch.rows.select(**named).drop_nulls().unique())
            if (count := count + parts[-1].height) > MOST_UPLOADED_KEYS:
                return None
    except (SourceError, pl.exceptions.PolarsError):
        return None  # the local engine meets it again, and words it
    return pl.concat(parts).with_columns(pl.col(pl.Int128).cast(pl.Decimal(MAX_DIGITS, 0)))
