"""Streaming primitives on LazyFrames. The local engine is made of these.

None loads the table. Given a plan that Polars could only run by loading it, each raises
`StreamingCollectError`, except `collect` and `batches`, which run any plan unexamined.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
