"""Map a function over a corpus's documents on several cores, in order, with only a little of it in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar, cast

from tqdm.auto import tqdm

from ..core.machine import cores

Result = TypeVar("Result")
CHARACTERS_A_TASK = 200_000
MOST_WORKERS = 16  # one process reads for them all

_worker: dict[str, Callable[[list[str]], object]] = {}


def map_documents(
    function: Callable[[list[str]], Result], documents: Iterable[str], workers: int | None, description: str
) -> Iterator[Result]:
    """`function` gets a list of whole documents at a time. A small corpus is not worth starting processes for."""
    workers = workers or min(cores(), MOST_WORKERS)
    tasks = _tasks(documents, description)
    first = list(islice(tasks, 3))
    if workers == 1 or len(first) < 3:
        yield from map(function, chain(first, tasks))
        return
    with ProcessPoolExecutor(workers, initializer=_start, initargs=(function,)) as pool:
        pending: deque[Future[Result]] = deque()
        for task in chain(first, tasks):
            pending.append(cast(Future[Result], pool.submit(_work, task)))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _tasks(documents: Iterable[str], description: str) -> Iterator[list[str]]:
    task, size = [], 0
    for document in tqdm(documents, description, unit=" documents", delay=2, leave=False):
        task.append(document)
        if (size := size + len(document)) >= CHARACTERS_A_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task


def _start(function: Callable[[list[str]], object]) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    _worker["function"] = function


def _work(documents: list[str]) -> object:
    return _worker["function"](documents)
