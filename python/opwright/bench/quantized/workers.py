"""Gives each contender a process of its own, and lets them take turns."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

ROUNDS = 7
_SETTLE_SECONDS = 0.1  # for the threads of the last turn to stop spinning

Ask = Callable[..., Any]
_contender: Any = None


def _log_to(log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _pool(log: Path) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _log_to, (log,))


def _make(kind: Callable[..., Any], *arguments: Any) -> None:
    global _contender
    _contender = kind(*arguments)


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_contender, method)(*arguments)


def apart(log: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` in a process that ends with it."""
    with _pool(log) as pool:
        return pool.submit(function, *arguments).result()


@contextlib.contextmanager
def contender(log: Path, kind: Callable[..., Any], *arguments: Any) -> Iterator[Ask]:
    """Makes an object in a new process, and gives a function that calls its methods by name."""
    with _pool(log) as pool:
        pool.submit(_make, kind, *arguments).result()
        yield lambda *request: pool.submit(_call, *request).result()


def take_turns(contenders: Mapping[str, Ask]) -> dict[str, dict[str, float]]:
    """The median of each figure that their `turn` gives, after one turn to warm up."""
    turns: dict[str, list[dict[str, float]]] = {name: [] for name in contenders}
    for number in range(1 + ROUNDS):
        # Back and forth, so that a drift of the machine favours nobody.
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            time.sleep(_SETTLE_SECONDS)
            turns[name].append(contenders[name]("turn"))
    return {
        name: {key: statistics.median(turn[key] for turn in own[1:]) for key in own[0]}
        for name, own in turns.items()
    }
