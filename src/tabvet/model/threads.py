"""Working ahead on threads. Polars and NumPy release the interpreter while they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def ahead(
    work: Callable[[T], R], items: Iterable[T], workers: int = 2, held: int | None = None
) -> Iterator[tuple[T, Future[R]]]:
    """Each item with its result to come, in order. `held`, or `workers`, items run ahead."""
    pending: deque[tuple[T, Future[R]]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > (held or workers):
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C waits for nothing
        raise
    pool.shutdown(wait=False)
