"""Streaming primitives on LazyFrames. The local engine is made of these."""

from tabvet.analytics.streaming import agg, batches, collect, row_count

__all__ = ["agg", "batches", "collect", "row_count"]
