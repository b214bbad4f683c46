"""A small, closed, typed expression tree, so that a rule means the same on every engine.

`tree` has the nodes, `build` and `functions` make them, and `conditions` parses them from SQL.
"""

from tabvet.expr import build, functions
from tabvet.expr.tree import Expr

__all__ = ["Expr", "build", "functions"]
