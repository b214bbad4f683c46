# /// script
# requires-python = ">=3.11"
# dependencies = ["sqlalchemy>=2.0", "psycopg[binary]>=3.2", "polars==2.2.0"]
# ///
"""The usual loader: a server-side cursor through SQLAlchemy, and Polars to write each chunk.

python extract_sqlalchemy.py URL TABLE FOLDER
"""

import sys
from pathlib import Path

import polars as pl
from sqlalchemy import create_engine, text

url, table, folder = sys.argv[1:]
Path(folder).mkdir(exist_ok=True)
engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
with engine.connect().execution_options(stream_results=True) as connection:
    result = connection.execute(text(f"SELECT * FROM {table}"))
    for number, rows in enumerate(result.partitions(100_000), 1):
        frame = pl.DataFrame(rows, schema=list(result.keys()), orient="row")
        frame.write_parquet(Path(folder, f"part_{number}.parquet"))
