"""Times contestants in turns, so that all of them meet the same machine."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

# Makes that many calls, and returns the seconds that they took.
Timer = Callable[[int], float]

TURNS = 9
_BATCH_SECONDS = 0.001
_TURN_SECONDS = 0.008  # of each contestant
# Beside a call this long, cold caches and another contestant's spinning threads are negligible.
_LONG_SECONDS = 0.025
# A contestant with long calls, this many times as slow as the first, is called only a few times.
_OUTCLASSED, _OUTCLASSED_CALLS = 10, 3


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


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.4g}")


def _one_call(timer: Timer) -> float:
    seconds = timer(1)
    return seconds if seconds >= _LONG_SECONDS else max(min(timer(1), timer(1)), 1e-7)


@dataclass(frozen=True)
class _Plan:
    """One contestant's part of a turn."""

    calls: int  # in a batch
    batches: int

    @staticmethod
    def of(seconds: float, fewest_batches: int) -> "_Plan":
        calls = max(1, round(_BATCH_SECONDS / seconds))
        return _Plan(calls, max(fewest_batches, round(_TURN_SECONDS / (calls * seconds))))


def _turns(
    timers: Mapping[str, Timer], seconds: Mapping[str, float], together: Collection[str]
) -> Iterator[dict[str, float]]:
    """Each contestant's seconds for one call, turn after turn.

    A turn is a few batches of calls, and its fastest counts. In the first ones the caches are still
    filling, and the last contestant's threads are still spinning.
    """
    first = next(iter(timers))
    is_long = seconds[first] >= _LONG_SECONDS
    plans = {name: _Plan.of(seconds[name], 1 if is_long else 2) for name in timers}
    groups = [list(together)] * bool(together) + [[name] for name in timers if name not in together]
    while True:
        # The last contestant may have evicted the inputs, which the first would pay for.
        if len(groups) > 1 and not is_long:
            timers[first](plans[first].calls * plans[first].batches)
        fastest = dict.fromkeys(timers, math.inf)
        for group in groups:
            for _, name in itertools.product(range(plans[group[0]].batches), group):
                calls = plans[name].calls
                fastest[name] = min(fastest[name], timers[name](calls) / calls)
        yield {name: _rounded(each) for name, each in fastest.items()}


def windows(
    timers: Mapping[str, Timer], turns: int = TURNS, together: Collection[str] = ()
) -> Iterator[dict[str, list[float]]]:
    """The samples of the latest `turns` turns, after each further one.

    Those in `together` share a turn, batch by batch, so that none warms the cache for the others.
    One that is far slower than the first takes no turns, and has fewer samples.
    """
    seconds = {name: _one_call(timer) for name, timer in timers.items()}
    limit = max(_LONG_SECONDS, _OUTCLASSED * next(iter(seconds.values())))
    outclassed = {}
    for name, timer in timers.items():
        if seconds[name] > limit:
            # Two more calls, which also tell a slow contestant from one stall.
            samples = [seconds[name], *(timer(1) for _ in range(_OUTCLASSED_CALLS - 1))]
            seconds[name] = min(samples)
            if seconds[name] > limit and name not in together:
                outclassed[name] = list(map(_rounded, samples))
    rivals = {name: timer for name, timer in timers.items() if name not in outclassed}
    latest: deque[dict[str, float]] = deque(maxlen=turns)
    for turn in _turns(rivals, seconds, together):
        latest.append(turn)
        if len(latest) == turns:
            yield {name: outclassed.get(name) or [each[name] for each in latest] for name in timers}


def take_turns(timers: Mapping[str, Timer], turns: int = TURNS) -> dict[str, list[float]]:
    return next(windows(timers, turns))
