"""Streaming primitives on LazyFrames. The local engine is made of these.

None loads the table. Given a plan that Polars could only run by loading it, each of the functions
in `__all__` raises `StreamingCollectError`. `collect` and `batches` run any plan unexamined.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tabvet.analytics.streaming import batches as batches
from tabvet.analytics.streaming import collect as collect

if TYPE_CHECKING:
    from tabvet.analytics.guard import StreamingCollectError as StreamingCollectError
    from tabvet.analytics.queries import agg as agg
    from tabvet.analytics.queries import failures as failures
    from tabvet.analytics.queries import numeric_columns as numeric_columns
    from tabvet.analytics.queries import row_count as row_count
    from tabvet.analytics.queries import sample as sample
    from tabvet.analytics.queries import sink as sink
    from tabvet.analytics.queries import string_columns as string_columns
    from tabvet.analytics.queries import temporal_columns as temporal_columns
    from tabvet.analytics.queries import top_k as top_k
    from tabvet.analytics.summaries import approx_n_unique as approx_n_unique
    from tabvet.analytics.summaries import quantiles as quantiles
    from tabvet.analytics.summaries import value_counts as value_counts

_HOMES = {
    "StreamingCollectError": "guard",
    **dict.fromkeys(("agg", "failures", "row_count", "sample", "sink", "top_k"), "queries"),
    **dict.fromkeys(("numeric_columns", "string_columns", "temporal_columns"), "queries"),
    **dict.fromkeys(("approx_n_unique", "quantiles", "value_counts"), "summaries"),
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tabvet.analytics' has no attribute {name!r}")
        return getattr(import_module(f"tabvet.analytics.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
