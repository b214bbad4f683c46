import polars as pl
import pytest


@pytest.fixture(params=["frame", "lazy", "csv", "parquet", "duckdb"])
def stored(request):
    """Store a frame in each kind of source in turn, and give what to point tabvet at."""

    def store(frame, name="t"):
        if request.param in ("frame", "lazy"):
            return frame.lazy() if request.param == "lazy" else frame
        if request.param != "duckdb":
            getattr(frame, f"write_{request.param}")(f"{name}.{request.param}")
            return f"{name}.{request.param}"
        import duckdb

        with duckdb.connect(f"{name}.duckdb") as connection:
            times = pl.col(pl.Time).cast(pl.String)  # DuckDB would take them for nanoseconds
            connection.from_arrow(frame.with_columns(times).to_arrow()).create("t")
            for column in frame.select(pl.col(pl.Time)).columns:
                connection.execute(f"ALTER TABLE t ALTER {column} TYPE TIME")
        return f"{name}.duckdb#t"

    return store
