"""Times two revisions in turns, until the verdict on a case is clear."""

import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack

from tools.gate.optimise.effect import Effect

# Runs batches of calls, given as (calls, batches). Returns one call's seconds in the fastest batch.
Timer = Callable[[int, int], float]
Starter = Callable[[], AbstractContextManager[Timer]]

MOST_ROUNDS = 200
# A case that is undecided after this long and this many rounds is given up.
_MOST_SECONDS, _FEWEST_ROUNDS = 30, 25
# Short batches, so that some run undisturbed even on a busy machine.
_BATCH_SECONDS, _TURN_SECONDS = 0.0002, 0.004
_LONG_SECONDS = 0.025  # a call that needs no warm caches, and is not repeated within a round


def _round(
    starters: Sequence[Starter], seconds: float, lots: random.Random, most_calls: int
) -> tuple[float, float]:
    """Each round has new processes: where memory happens to lie can favour one for all its life."""
    calls = min(most_calls, math.ceil(_BATCH_SECONDS / seconds))
    is_long = seconds > _LONG_SECONDS
    batches = 1 if is_long else min(20, max(2, round(_TURN_SECONDS / (calls * seconds))))
    order, fastest = lots.sample([0, 1], 2), [math.inf, math.inf]
    with ExitStack() as stack:
        timers = {side: stack.enter_context(starters[side]()) for side in order}
        for side in order if is_long else [*order, *reversed(order)]:
            fastest[side] = min(fastest[side], timers[side](calls, batches))
    return fastest[0], fastest[1]


def compare(
    starters: Sequence[Starter], cases: int, lots: random.Random, most_calls: int = 1000
) -> Effect:
    """`starters` start a process of the base, and one of the working tree."""
    with starters[0]() as timer:
        seconds = max(timer(1, 2), 1e-8)
    rounds, deadline = [], time.monotonic() + _MOST_SECONDS
    while True:
        rounds.append(_round(starters, seconds, lots, most_calls))
        effect = Effect(tuple(rounds), cases)
        is_late = len(rounds) >= _FEWEST_ROUNDS and time.monotonic() > deadline
        if effect.is_decided or is_late or len(rounds) == MOST_ROUNDS:
            return effect
