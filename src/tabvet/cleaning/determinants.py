"""Which columns nearly determine which: zip code and city, or product and price."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest

import polars as pl

from tabvet.cleaning.counting import Hashes
from tabvet.cleaning.grid import Cells, Grid
from tabvet.cleaning.notation import NUMBER
from tabvet.cleaning.tally import Tally
from tabvet.cleaning.texts import BARE

# For each key `k` and value `v`, both hashed: the rows `n`, and about the key's rows with a value:
# their `size`, the commonest value `top`, and its rows `most`.
K, V, N, SIZE, TOP, MOST = map(pl.col, ("k", "v", "n", "size", "top", "most"))

_FEWEST_PAIRS = 6
_ABOVE_CHANCE = 0.2
_SCREENED_CELLS = 200_000_000
_MEASURED_PAIRS, _FEWEST_KEYS = 600, 3
_CODE = r"^\p{L}\S*[0-9]\S*$"
_STRICT, _LOOSE = 0.9, 0.4
_FREE_TRIES = 100
_ODD = pl.lit(0x9E3779B97F4A7C15, pl.UInt64)


@dataclass(frozen=True)
class Dependency:
    """`agreement` is how often a further row of a key has that key's commonest value."""

    key: str
    column: str
    agreement: float
    pairs: pl.DataFrame

    @property
    def is_strict(self) -> bool:
        return self.agreement >= _STRICT


class Coder:
    """Columns as hashes of their mended values, null where missing. They group far faster."""

    def __init__(self, grid: Grid, tallies: dict[str, Tally]) -> None:
        self.grid, self.tallies = grid, tallies
        self._codes: dict[str, pl.Series] = {}
        self._counted: tuple[tuple[str, str], pl.DataFrame] | None = None

    def counts(self, key: str, column: str) -> pl.DataFrame:
        """Each pair `k` and `v`, with its rows `n` and the position of the first, `at`."""
        if self._counted and self._counted[0] == (column, key):
            return self._counted[1].rename({"k": "v", "v": "k"})
        k, v = self.codes(key), self.codes(column)
        pair = (K.fill_null(0) * _ODD) ^ V.fill_null(0)
        at, n = Hashes(pl.DataFrame({"k": k, "v": v}).select(pair).to_series()).groups()
        counts = pl.DataFrame({"k": k[at], "v": v[at], "at": at, "n": n})
        self._counted = (key, column), counts
        return counts

    def codes(self, name: str) -> pl.Series:
        if name not in self._codes:
            if len(self._codes) * self.grid.height > 30_000_000:
                self._codes.clear()
            self._codes[name] = self.grid.each(name, _hashed(self.tallies[name]))
        return self._codes[name]


def _hashed(tally: Tally) -> pl.Expr:
    text = tally.mended()
    return pl.when(text.is_not_null()).then(text.hash())


def dependencies(coder: Coder) -> Iterator[list[Dependency]]:
    """Those of each column in turn, the firmest first."""
    for column, keys in _candidates(coder).items():
        found = filter(None, (_measured(key, column, coder) for key in keys))
        yield sorted(
            found,
            key=lambda each: (
                not each.is_strict,
                not names_entities(coder.tallies[each.key]),
                -round(each.agreement, 2),
            ),
        )


def names_entities(tally: Tally) -> bool:
    return tally.is_identifier or tally.share(BARE.str.contains(_CODE)) > 0.9


def _could_be_key(tally: Tally) -> bool:
    """Rows that share a measurement or a time of day do so by chance."""
    if tally.distinct <= 2 or tally.spec.sensitive:
        return False
    if not tally.digit_share:
        return True
    measured = tally.share(BARE.str.contains(r"^-?[0-9]*\.[0-9]*[1-9]|^[0-9]{1,2}:[0-9]{2}")) > 0.5
    measured |= tally.holds == "number" and tally.share(NUMBER == 0) > 0.5
    return not measured


def _candidates(coder: Coder) -> dict[str, list[str]]:
    """On a sample: do two rows with one key agree more often than any two rows do?"""
    tallies = [each for each in coder.tallies.values() if 1 < each.distinct < each.present]
    keys = [at for at, each in enumerate(tallies) if _could_be_key(each)]
    if len(tallies) < 2 or not keys or coder.grid.height <= _FEWEST_PAIRS:
        return {}
    import numpy as np

    rows = max(_SCREENED_CELLS // (len(keys) * len(tallies)), 200)
    hashes = [Cells(each.some_cells[:rows]).each(_hashed(each)) for each in tallies]
    # Shuffled, since neighbouring rows are often alike for other reasons.
    matrix = np.random.default_rng(0).permutation(
        np.column_stack([h.fill_null(0).to_numpy() for h in hashes])
    )

    def agreement(first: "np.ndarray", second: "np.ndarray") -> tuple["np.ndarray", "np.ndarray"]:
        """For each column: the share of its pairs of values that are equal, and their number."""
        both = (first != 0) & (second != 0)
        pairs = np.maximum(both.sum(axis=0), 1)
        return ((first == second) & both).sum(axis=0) / pairs, pairs

    chance, found = agreement(matrix[1:], matrix[:-1])[0], dict[int, dict[int, float]]()
    # The more pairs of columns are tried, the further from chance the luckiest of them is.
    luck = np.sqrt(
        2 * np.log(max(len(keys) * len(tallies) / _FREE_TRIES, 1)) * chance * (1 - chance)
    )
    for at in keys:
        order = np.argsort(matrix[:, at], kind="stable")
        key = matrix[order, at]
        same = (key[1:] == key[:-1]) & (key[1:] != 0)
        if same.sum() >= _FEWEST_PAIRS:
            observed, pairs = agreement(matrix[order[1:][same]], matrix[order[:-1][same]])
            margin = np.maximum(_ABOVE_CHANCE * (1 - chance), luck / np.sqrt(pairs))
            for other in np.nonzero(observed - chance > margin)[0]:
                if other != at:
                    found.setdefault(int(other), {})[at] = observed[other]
    # Where many columns all go together, the likeliest few keys of each tell as much as all would.
    most = max(_MEASURED_PAIRS // max(len(found), 1), _FEWEST_KEYS)
    return {
        tallies[at].name: [
            tallies[key].name for key in sorted(nlargest(most, its, its.__getitem__))
        ]
        for at, its in found.items()
    }


def _measured(key: str, column: str, coder: Coder) -> Dependency | None:
    counts = coder.counts(key, column).drop_nulls("k")
    ranked = counts.drop_nulls("v").sort("n", "at", descending=[True, False])
    groups = ranked.group_by("k").agg(
        size=N.sum(), top=V.first(), top_at=pl.col("at").first(), most=N.first()
    )
    further, agreeing = (int(groups[name].sum()) - groups.height for name in ("size", "most"))
    if further < _FEWEST_PAIRS:
        return None
    agreement = max(agreeing / further, _STRICT * (further - agreeing == 1))
    if agreement < (_LOOSE if names_entities(coder.tallies[key]) else _STRICT):
        return None
    pairs = counts.join(groups, on="k")
    shared = pairs.filter(SIZE > 1).drop_nulls("v")
    # A value that is no key's commonest is noise, and says nothing of whether the key matters.
    sound = shared.filter(V.is_in(TOP.filter(MOST > 1).implode()))
    by_value = sound.group_by("v").agg(N.sum())["n"]
    if len(by_value) < 2:
        return None
    if agreement >= _STRICT:
        misses = int(sound.filter(V != TOP)["n"].sum())
        blind_misses = int(by_value.sum()) - int(by_value.max())  # type: ignore[arg-type]
        holds = misses <= max(1, blind_misses / 8)
    else:  # many accounts of each of many entities, with a value that is nearly the entity's own
        holds = groups["top"].n_unique() * 2 >= groups.height and further >= 4 * groups.height
    return Dependency(key, column, agreement, pairs) if holds else None
