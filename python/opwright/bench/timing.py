"""Times contestants in turns, so that all of them meet the same machine."""

import itertools
import time
from collections.abc import Callable, Collection, Mapping

# Makes that many calls, and returns the seconds that they took.
Timer = Callable[[int], float]

TURNS = 11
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


def take_turns(
    timers: Mapping[str, Timer], turns: int = TURNS, together: Collection[str] = ()
) -> dict[str, list[float]]:
    """Each contestant's seconds for one call, in each turn.

    A turn is a few batches of calls, and its fastest counts. In the first ones the caches are still
    filling, and the last contestant's threads are still spinning. Those in `together` share a turn,
    batch by batch, so that none of them warms the cache for the others.
    """
    plans = {}
    for name, timer in timers.items():
        timer(1)
        seconds = max(min(timer(1), timer(1)), 1e-7)
        calls = max(1, round(_BATCH_SECONDS / seconds))
        plans[name] = calls, max(2, round(_TURN_SECONDS / (calls * seconds)))
    samples: dict[str, list[float]] = {name: [] for name in timers}
    groups = [list(together)] * bool(together) + [[name] for name in timers if name not in together]
    for _, group in itertools.product(range(turns), groups):
        batches = [
            {name: timers[name](plans[name][0]) / plans[name][0] for name in group}
            for _ in range(plans[group[0]][1])
        ]
        for name in group:
            samples[name].append(float(f"{min(batch[name] for batch in batches):.4g}"))
    return samples
