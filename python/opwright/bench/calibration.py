"""Finds the size at which a case takes 1 to 2 ms."""

import itertools
import math
import statistics

from opwright.bench.artifact import CALIBRATED_SECONDS
from opwright.bench.scaling import scaled
from opwright.bench.timing import take_turns
from opwright.bench.workload import Workload

# Not the range's geometric middle: the longer a call, the less Python adds to its time from C.
_AIM = statistics.mean(CALIBRATED_SECONDS)
_MARGIN = 1.18  # how far from the aim will do, with room left for the machine to drift
# For further tries. A case that just fills a cache is noisy, and another size may be less so.
_LATER_AIMS = (_MARGIN * _AIM, _AIM / _MARGIN, _AIM)
_RESIZINGS = 10
_MOST_BYTES = {"cpu": 2**31, "cuda": 2**34}  # no case grows beyond this


class Calibration:
    """Every size is scaled from the contract's case, so that rounding does not add up."""

    def __init__(self, workload: Workload, lang: str) -> None:
        self._workload, self._lang, self._case = workload, lang, workload.case
        self._factor, self._most = 1.0, max(1.0, _MOST_BYTES[workload.device] / workload.bytes)
        self._later_aims = itertools.cycle(_LATER_AIMS)

    def _seconds(self) -> float:
        timer = next(iter(self._workload.own_timers(self._lang).values()))
        if (seconds := timer(1)) > 10 * _AIM:  # too far off for precision to matter
            return seconds
        return statistics.median(take_turns({"ours": timer}, 3)["ours"])

    def _resize(self, factor: float) -> None:
        self._factor = min(factor, self._most)
        case = scaled(self._workload.contract, self._case, self._factor)
        if case != self._workload.case:
            self._workload.resize(case)

    def search(self) -> None:
        """Steps in proportion to the time; once it has been on both sides, it interpolates."""
        misses: dict[float, float] = {}  # by factor, the logarithm of its time over the aim
        quick: float | None = None
        slow: float | None = None
        for _ in range(_RESIZINGS):
            miss = misses[self._factor] = math.log(self._seconds() / _AIM)
            if abs(miss) <= math.log(_MARGIN):
                return
            quick, slow = (self._factor, slow) if miss < 0 else (quick, self._factor)
            if quick is None or slow is None or quick == slow:
                self._resize(self._factor / math.exp(miss))
            else:
                way = misses[quick] / (misses[quick] - misses[slow])
                self._resize(quick * (slow / quick) ** way)
        self._resize(min(misses, key=lambda factor: abs(misses[factor])))

    def correct(self, seconds: float) -> None:
        """Leaves a size that took `seconds` among its peers, and gave no good measurement."""
        low, high = CALIBRATED_SECONDS
        aim = next(self._later_aims) if low <= seconds <= high else _AIM
        # Short of the full step: a case slows down more than in proportion as it leaves a cache.
        self._resize(self._factor * (aim / seconds) ** 0.7)
