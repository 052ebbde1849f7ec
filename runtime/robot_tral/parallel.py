"""Work on a stream of items with several threads, and keep their order."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

_SPARE = 2  # Items that wait for a thread, so that none is idle behind a slow one.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Return `itertools.batched` as lists, which JetPack's Python lacks."""
    waiting = iter(items)
    return iter(lambda: list(islice(waiting, size)), [])


def map_together(
    work: Callable[[_Item], _Result], items: Sequence[_Item], threads: int
) -> list[_Result]:
    """Return `work(item)` for each item. Each thread takes a share, since the items are small."""
    if min(threads, len(items)) <= 1:
        return list(map(work, items))
    first, *others = batches(items, math.ceil(len(items) / threads))
    with ThreadPoolExecutor(len(others)) as pool:
        later = pool.map(lambda share: list(map(work, share)), others)
        return [*map(work, first), *chain.from_iterable(later)]


def map_ahead(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Generator[_Result, None, None]:
    """Yield `work(item)` for each item. Unlike `Executor.map`, it reads only a few items ahead."""
    pool = ThreadPoolExecutor(threads, "ahead")
    begun: deque[Future[_Result]] = deque()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) >= threads + _SPARE:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
