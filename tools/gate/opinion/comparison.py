"""Holds one result of the reference to a peer's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opwright.bench import agreement
from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.contract.schema import Param
from opwright.testing import numerics
from tools.gate.opinion.trials import Trial

# Shares of the largest result. A reference may round its constants and its steps to float32, and an
# image's may be a library that rounds positions.
_FLOAT32, _IMAGE = 2.0**-21, 2.0**-11
# Of the largest input: what a plain formula loses in float64 where its terms cancel.
_CANCELLATION = 2.0**-30
# In levels. Truncation makes a half, and another rule for ties up to a quarter.
_MOST_BIAS = 1 / 3


@dataclass(frozen=True)
class Answer:
    """A peer's answer for one result."""

    value: Any
    dtypes: frozenset[str]  # the floating ones that it was computed in


@dataclass(frozen=True)
class Opinion:
    difference: str = ""  # empty if it agrees
    is_slight: bool = False  # as between two image libraries


class NoOpinionError(Exception):
    """Says why a peer neither confirms nor contradicts a result."""


@dataclass
class Expected:
    """One result of the reference."""

    contract: Contract
    trial: Trial
    result: Param
    wanted: np.ndarray
    magnitude: Callable[[], Any]

    def __post_init__(self) -> None:
        self._dtype = self.result.dtype_for(self.trial.dtype)
        self._is_real = DTYPES[self._dtype].floating
        if not self._is_real:  # a reference may leave the conversion to the tests
            self.wanted = numerics.quantise(self.wanted, self._dtype)
        self.wanted = agreement.as_numbers(self.wanted)
        self._largest = agreement.largest(self.wanted)
        self._inputs = [self.trial.arguments[name] for name in self.trial.dtypes]

    @cached_property
    def _has_finite_inputs(self) -> bool:
        arrays = map(np.asarray, self.trial.arguments.values())
        return all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f")

    @cached_property
    def _scales(self) -> np.ndarray:
        sizes = np.asarray(self.magnitude(), np.float64)
        return np.maximum(np.nan_to_num(sizes, nan=0, posinf=0), self._largest)

    def _allowed(self, dtypes: frozenset[str], scale: Any) -> Any:
        is_image = self.contract.kind == "image"
        if not self._is_real:
            levels = self.contract.tolerance.ulps.get(self.trial.dtype, 0)
            rounds = is_image and dtypes and self._dtype != "bool"
            return levels + (1 + _IMAGE * self._largest if rounds else 0)
        is_double = self._dtype == self.trial.dtype == "float64"
        least = _IMAGE if is_image else agreement.ROUNDING["float64"] if is_double else _FLOAT32
        share = max([least, *(agreement.ROUNDING.get(dtype, 1) for dtype in dtypes)])
        return share * scale + _CANCELLATION * max(1, *map(agreement.largest, self._inputs))

    def _readings(self, answer: Answer) -> list[np.ndarray]:
        try:
            shape = self.wanted.shape
            return agreement.readings(
                self.contract, self.trial.arguments, self.result, answer.value, shape
            )
        except (TypeError, ValueError) as error:
            raise NoOpinionError(str(error)) from None

    def _comparable(self, got: np.ndarray) -> np.ndarray:
        """A peer may overflow, and the reference decides what an infinite input gives."""
        if self._has_finite_inputs:
            return np.isfinite(got) | (agreement.errors(got, self.wanted) == 0)
        both = np.isfinite(got) & np.isfinite(self.wanted) & self._is_real
        return both | (agreement.errors(got, self.wanted) == 0)

    def _as_in_its_dtype(self, native: Answer | None) -> Any:
        """Where the peer agrees when it rounds its steps, as the reference may do on purpose."""
        agrees: Any = False
        for got in self._readings(native) if native else []:
            allowed = self._allowed(frozenset(), self._scales if self._is_real else 0)
            if self._is_real:
                sizes = np.nan_to_num(np.maximum(np.abs(self.wanted), self.magnitude()), posinf=0)
                allowed = allowed + 2 * numerics.spacing(sizes, self._dtype)
            agrees = agrees | (agreement.errors(got, self.wanted) <= allowed)
        return agrees

    def _bias(self, got: np.ndarray) -> str:
        """Of integer pixels. Few distinct values, as of a fill, may all round one way by chance."""
        if self._is_real or self.contract.kind != "image":
            return ""
        signed = got.astype(np.float64) - self.wanted
        mean, differing = signed.mean(), np.unique(self.wanted[signed != 0])
        is_biased = abs(mean) > _MOST_BIAS + 2 / signed.size**0.5 and len(differing) >= 32
        if is_biased and np.abs(signed).max() < 2:
            return f"its `{self.result.name}` is off by {mean:+.2f} on average: one truncates"
        return ""

    def _judge(
        self, got: np.ndarray, answer: Answer, native: Callable[[], Answer | None]
    ) -> Opinion:
        errors, comparable = agreement.errors(got, self.wanted), self._comparable(got)
        wrong = comparable & (errors > self._allowed(answer.dtypes, self._largest))
        if wrong.any() and self._is_real:
            wrong &= errors > self._allowed(answer.dtypes, self._scales)
        if wrong.any():
            wrong &= np.logical_not(self._as_in_its_dtype(native()))
        if wrong.any():
            worst = agreement.difference(got, self.wanted, np.asarray(wrong))
            return Opinion(
                f"it gives {self.result.name}{list(worst.at)} = {worst.got:.9g}, and the reference "
                f"{worst.wanted:.9g}; {worst.count} of {worst.size} elements differ",
                bool(errors[wrong].max() <= max(1, agreement.IMAGE_ROUNDING * self._largest)),
            )
        if 2 * comparable.sum() < comparable.size:
            raise NoOpinionError("its result is not finite")
        return Opinion(self._bias(got), is_slight=True)

    def opinion(self, answer: Answer, native: Callable[[], Answer | None]) -> Opinion:
        """`native` gives the same peer's answer in the call's own dtype, if `answer` is wider."""
        found = []
        for got in self._readings(answer):
            found.append(self._judge(got, answer, native))
            if not found[-1].difference:
                return found[-1]
        if found:
            return max(found, key=lambda opinion: opinion.is_slight)
        if (other := native()) and self._readings(other):  # it reads the bits of its dtype
            return self.opinion(other, lambda: None)
        if not all(array.size for array in self._inputs):
            raise NoOpinionError("it takes an empty input to mean another shape")
        size = sum(part.size for part in agreement.flattened(answer.value))
        shape = list(getattr(answer.value, "shape", [size]))
        return Opinion(f"its `{self.result.name}` is {shape}, not {list(self.wanted.shape)}")

    def lost_nan(self, answer: Answer) -> str:
        """Where the answer is NaN, and the reference's is not."""
        for got in self._readings(answer):
            if (lost := np.isnan(got) & ~np.isnan(self.wanted)).any():
                worst = agreement.difference(got, self.wanted, np.asarray(lost))
                place = f"{self.result.name}{list(worst.at)}"
                return f"it gives {place} = nan, and the reference {worst.wanted:.9g}"
        return ""
