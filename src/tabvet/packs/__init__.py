"""Packs: users' own analyses, given tables to read and places to put what they find."""

from tabvet.packs.pack import Pack
from tabvet.packs.scores import Completeness, Duplicates, Outliers, Timeliness
from tabvet.profiling.figures import Figures, top_n

__all__ = ["Completeness", "Duplicates", "Figures", "Outliers", "Pack", "Timeliness", "top_n"]
