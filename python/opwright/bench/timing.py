"""Times contestants in turns, so that all of them meet the same machine."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping

# Makes that many calls, and returns the seconds that they took.
Timer = Callable[[int], float]

TURNS = 9
_BATCH_SECONDS = 0.001
_TURN_SECONDS = 0.008  # of each contestant


def host_timer(call: Callable[[], object]) -> Timer:
    def run(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return time.perf_counter() - start

    return run


def cuda_timer(call: Callable[[], object]) -> Timer:
    """By CUDA events, with a cold L2 cache before each call."""
    import torch

    cache_bytes = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size

    def run(count: int) -> float:
        # Overwriting it also keeps the device busy while the host enqueues the call.
        evictor = torch.empty(max(8 * cache_bytes, 1 << 28), dtype=torch.uint8, device="cuda")
        pairs = [[torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(min(count, 8))]
        for start, end in pairs:
            evictor.zero_()
            start.record()
            call()
            end.record()
        torch.cuda.synchronize()
        return float(
            sum(start.elapsed_time(end) for start, end in pairs) / 1e3 * count / len(pairs)
        )

    return run


def _turns(timers: Mapping[str, Timer], together: Collection[str]) -> Iterator[dict[str, float]]:
    """Each contestant's seconds for one call, turn after turn.

    A turn is a few batches of calls, and its fastest counts. In the first ones the caches are still
    filling, and the last contestant's threads are still spinning.
    """
    plans = {}
    for name, timer in timers.items():
        timer(1)
        seconds = max(min(timer(1), timer(1)), 1e-7)
        calls = max(1, round(_BATCH_SECONDS / seconds))
        plans[name] = calls, max(2, round(_TURN_SECONDS / (calls * seconds)))
    groups = [list(together)] * bool(together) + [[name] for name in timers if name not in together]
    while True:
        fastest = dict.fromkeys(timers, math.inf)
        for group in groups:
            for _, name in itertools.product(range(plans[group[0]][1]), group):
                calls = plans[name][0]
                fastest[name] = min(fastest[name], timers[name](calls) / calls)
        yield {name: float(f"{seconds:.4g}") for name, seconds in fastest.items()}


def windows(
    timers: Mapping[str, Timer], turns: int = TURNS, together: Collection[str] = ()
) -> Iterator[dict[str, list[float]]]:
    """The samples of the latest `turns` turns, after each further one.

    Those in `together` share a turn, batch by batch, so that none warms the cache for the others.
    """
    latest: deque[dict[str, float]] = deque(maxlen=turns)
    for turn in _turns(timers, together):
        latest.append(turn)
        if len(latest) == turns:
            yield {name: [each[name] for each in latest] for name in timers}


def take_turns(timers: Mapping[str, Timer], turns: int = TURNS) -> dict[str, list[float]]:
    return next(windows(timers, turns))
