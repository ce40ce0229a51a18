"""Holds results to the oracle's."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import FLOAT8, HALVES
from opwright.testing import numerics
from opwright.testing.oracle import Oracle

_ROUNDED_ONCE = 0.51  # ULP: the limit of a float8 result in a call of another dtype


@dataclass(frozen=True)
class Verdict:
    worst: float  # the largest error, in ULPs
    problem: str | None = None
    # The error that a typical element was allowed, in ULPs of the largest result.
    slack: float = 0.0


def difference(
    name: str,
    wrong: np.ndarray,
    got: np.ndarray,
    wanted: np.ndarray,
    errors: np.ndarray | None = None,
) -> str:
    at = np.unravel_index(np.argmax(wrong if errors is None else errors), wrong.shape)
    place = ", ".join(map(str, at))
    return (
        f"{name}[{place}] is {got[at].item()!r}, not {wanted[at].item()!r}; {wrong.sum()} of "
        f"{wrong.size} elements are wrong"
    )


class Expectation:
    """The oracle's answer to one call."""

    def __init__(
        self,
        oracle: Oracle,
        arguments: Mapping[str, Any],
        dtype: str,
        exact: Sequence[Any] | None = None,
    ) -> None:
        self.contract: Contract = oracle.contract
        self.dtype, self.limit = dtype, oracle.contract.tolerance.ulps.get(dtype)
        self.exact = (
            oracle.exact(arguments, dtype) if exact is None else tuple(map(np.asarray, exact))
        )
        if self.limit and oracle.must_equal(arguments, dtype):
            self.limit = None
        self.magnitudes = (
            oracle.magnitudes(arguments, dtype) if self.limit else (0.0,) * len(self.exact)
        )
        self._canonical = functools.partial(oracle.equivalence.canonical, arguments)
        both = self._canonical(self.exact, *self.magnitudes)
        self.exact, self.magnitudes = tuple(both[: len(self.exact)]), tuple(both[len(self.exact) :])

    def judge(self, outputs: Sequence[np.ndarray]) -> Verdict:
        if len(self.exact) != len(outputs):
            return Verdict(
                np.inf,
                f"the reference returns {len(self.exact)} results, and the contract {len(outputs)}",
            )
        worst = slack = 0.0
        for result, got, exact, magnitude in zip(
            self.contract.results,
            self._canonical(outputs),
            self.exact,
            self.magnitudes,
            strict=True,
        ):
            if exact.shape != got.shape:
                shapes = f"{list(exact.shape)} from the reference, and {list(got.shape)}"
                source = "kernel" if self.contract.is_counted(result) else "contract"
                return Verdict(np.inf, f"{result.name} has shape {shapes} from the {source}")
            dtype = result.dtype_for(self.dtype)
            if self.limit is None:
                rounded = numerics.quantise(exact, dtype)
                if (wrong := numerics.differs(got, rounded)).any():
                    problem = difference(result.name, wrong, got, rounded)
                    return Verdict(np.inf, f"{problem} (the contract asks for equality)")
                continue
            is_half = dtype in HALVES + FLOAT8
            wide_ulps = self.contract.tolerance.ulps.get("float32", 0) if is_half else 0
            errors = numerics.ulp_errors(got, exact, dtype, magnitude, wide_ulps)
            if dtype in FLOAT8 and dtype != self.dtype:
                errors *= self.limit / _ROUNDED_ONCE
            if dtype == "float32" and self.dtype in HALVES + FLOAT8:
                # It is held to float32's limit, on the scale of the call's.
                errors *= self.limit / self.contract.tolerance.ulps.get(dtype, self.limit)
                magnitude = 0.0
            worst = max(worst, float(errors.max(initial=0)))
            if not wide_ulps:  # else the slack is float32's, and is judged there
                slack = max(slack, self.limit * numerics.inflation(exact, dtype, magnitude))
            if (wrong := errors > self.limit).any():
                size = f" (off by {worst:.3g} ULP; the contract allows {self.limit:g})"
                return Verdict(worst, difference(result.name, wrong, got, exact, errors) + size)
        return Verdict(worst, slack=slack)
