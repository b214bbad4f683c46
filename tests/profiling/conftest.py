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
            connection.from_arrow(frame.to_arrow()).create("t")
        return f"{name}.duckdb#t"

    return store
