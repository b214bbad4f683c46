"""How far the default profile's estimates are from NumPy's answers.

python -m benchmarks.profile_accuracy [ROWS]
"""

import sys

import numpy as np
import polars as pl

import tabvet


def samples(rows):
    rng = np.random.default_rng(11)
    return {
        "uniform": rng.random(rows),
        "ascending": np.arange(rows),
        "lognormal, σ = 4": rng.lognormal(0, 4, rows),
        "Zipf, a = 1.1": rng.zipf(1.1, rows),
        "60% zeros, Pareto tail": np.where(rng.random(rows) < 0.6, 0, rng.pareto(0.5, rows)),
    }


def errors(values):
    column = tabvet.profile(pl.DataFrame({"x": values}), None)["x"]
    ordered = np.sort(values.astype(float))
    ranks = []
    for fraction, value in column.quantiles.items():
        low, high = (ordered.searchsorted(float(value), s) / len(values) for s in ("left", "right"))
        ranks.append(max(low - float(fraction), float(fraction) - high, 0))
    return abs(column.distinct / len(np.unique(values)) - 1), max(ranks)


if __name__ == "__main__":
    print("| Values | Distinct count, off by | Worst quantile, off in rank by |\n|---|---|---|")
    for name, values in samples(int(sys.argv[1]) if sys.argv[1:] else 3_000_000).items():
        print("| {} | {:.2%} | {:.3%} |".format(name, *errors(values)))
