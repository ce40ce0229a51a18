"""From rounds of timings to a verdict on one case.

A round gives one ratio of the two revisions' times. Which goes first is drawn by lot, so if they
are alike, a ratio is as likely above 1 as below, whatever the noise. The interval for the median
ratio assumes no more than that. It is a sign test by betting, which by Ville's inequality keeps its
risk however often it is looked at; so rounds can go on just until a case is decided.
"""

import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

FASTER, SLOWER, SAME, NOISY = "faster", "slower", "same", "noisy"
# Of a false gain in a whole run, and likewise of a false loss; and of a missed change in one case.
RISK = 0.01
# Ratios. Code that only moves in memory changes its speed by up to the first.
SMALLEST, _SETTLED, TOLERABLE = 1.03, 1.05, 1.08
_BETS = (0.65, 0.8, 0.99)  # on the share of rounds that one side wins


@functools.cache
def _exceptions(rounds: int, risk: float) -> int:
    """How many rounds a side may lose and still be shown ahead; -1 if there are too few."""

    def winnings(lost: int) -> float:
        return statistics.fmean((2 * p) ** (rounds - lost) * (2 - 2 * p) ** lost for p in _BETS)

    return next(lost for lost in range(rounds + 1) if winnings(lost) < 1 / risk) - 1


def _interval(ratios: Sequence[float], risk: float) -> tuple[float, float]:
    if (lost := _exceptions(len(ratios), risk)) < 0:
        return 0, float("inf")
    ordered = sorted(ratios)
    return ordered[lost], ordered[-1 - lost]


@dataclass(frozen=True)
class Effect:
    rounds: Sequence[tuple[float, float]]  # the seconds of a call, before and after
    cases: int  # in the run. The more there are, the more a gain or a loss has to show.
    is_blind: bool = False  # the machine was too busy to show a loss that the code suggests

    @functools.cached_property
    def _ratios(self) -> list[float]:
        return [before / after for before, after in self.rounds]

    @property
    def speedup(self) -> float:
        return statistics.median(self._ratios)

    @property
    def seconds(self) -> tuple[float, float]:
        """Before and after. The second follows from the speed-up, in which drift has cancelled."""
        before = statistics.median(before for before, _ in self.rounds)
        return before, before / self.speedup

    @property
    def interval(self) -> tuple[float, float]:
        return _interval(self._ratios, RISK)

    def _is_within(self, ratio: float) -> bool:
        return 1 / ratio < self.interval[0] and self.interval[1] < ratio

    @property
    def verdict(self) -> str:
        low, high = _interval(self._ratios, RISK / self.cases)
        if high < 1 / SMALLEST:
            return SLOWER
        if self.is_blind:
            return NOISY
        if low > SMALLEST:
            return FASTER
        low, high = self.interval
        is_suspect = low > SMALLEST or high < 1 / SMALLEST
        return SAME if self._is_within(TOLERABLE) and not is_suspect else NOISY

    @property
    def may_lose(self) -> bool:
        """Whether noise hides if it is slower."""
        low, high = self.interval
        is_doubtful = self.is_blind or low <= 1 / TOLERABLE or high < 1 / SMALLEST
        return self.verdict == NOISY and is_doubtful

    @property
    def is_decided(self) -> bool:
        """Whether further rounds would tell nothing."""
        is_level = self._is_within(_SETTLED) and 1 / SMALLEST < self.speedup < SMALLEST
        return is_level or self.verdict in (FASTER, SLOWER)
