"""Working on the next blocks while one is being used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

MAX_THREADS = 8  # the one thread that reads the file cannot feed more


def ahead[S, T](function: Callable[[S], T], values: Iterable[S]) -> Iterator[tuple[S, Future[T]]]:
    """Each value in order, with its result under way. Unlike with `Executor.map`, the caller may ignore a failure."""
    threads = min(pa.cpu_count(), MAX_THREADS)
    pending: deque[tuple[S, Future[T]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for value in values:
            pending.append((value, pool.submit(function, value)))
            if len(pending) > threads:
                yield pending.popleft()
        yield from pending
