# /// script
# requires-python = ">=3.11"
# dependencies = ["fg-data-profiling==4.20.0", "pandas==2.3.3", "pyarrow==27.0.0"]
# ///
"""Profile the reference table with fg-data-profiling (formerly ydata-profiling), minimal mode.

    python profile_fg_data_profiling.py FILE

Prints the main statistics as JSON. The figures are exact; no HTML report is rendered.
"""

import json
import os
import sys

os.environ["YDATA_PROFILING_NO_ANALYTICS"] = "1"
os.environ["TQDM_DISABLE"] = "1"

import pandas as pd
from data_profiling import ProfileReport

STATISTICS = [
    "n_missing",
    "n_distinct",
    "min",
    "max",
    "mean",
    "std",
    "5%",
    "25%",
    "50%",
    "75%",
    "95%",
]


def main(path: str) -> None:
    frame = pd.read_csv(path, engine="pyarrow") if path.endswith(".csv") else pd.read_parquet(path)
    frame["ship_date"] = pd.to_datetime(frame["ship_date"])
    text_off = {"words": False, "characters": False, "length": False}
    report = ProfileReport(
        frame, minimal=True, progress_bar=False, vars={"text": text_off, "cat": text_off}
    )
    columns = {
        name: {key: found[key] for key in STATISTICS if key in found}
        | {"top": list(found["value_counts_without_nan"].head(10).items())}
        for name, found in report.get_description().variables.items()
    }
    print(json.dumps(columns, default=str))


if __name__ == "__main__":
    main(sys.argv[1])
