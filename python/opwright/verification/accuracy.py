"""Whether a result is as right as its dtype allows. docs/verify.md states the bound."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from opwright.testing.numerics import FLOAT_FORMATS, differs

_FEW = 32  # elements. So few may all be small by chance.
_DRAWS = (0, 2, 12)  # of rounding errors in the inputs. More are tried only before a failure.


@dataclass(frozen=True)
class Target:
    """What is known of one result."""

    own: np.ndarray  # the reference's, in the case's dtypes
    exact: np.ndarray  # the reference's in float64
    # So many more of those, with each input changed by about a rounding error.
    shaken: Callable[[int], Sequence[np.ndarray]]
    dtype: str  # the least precise float of the result and the inputs
    typical: float  # its size in an ordinary case
    terms: int  # how many numbers a sum may have
    has_nan: bool  # among the inputs
    has_infinity: bool
    has_empty: bool  # and so a right formula may come to 0 / 0
    tolerance: float | None


@dataclass(frozen=True)
class Comparison:
    wrong: np.ndarray
    allowed: float
    is_sharp: bool  # zeros would fail, unless they are right


def _largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def size_of(values: np.ndarray) -> float:
    return _largest(values.astype(np.float64))


def _special(got: np.ndarray, target: Target) -> np.ndarray:
    """A NaN that the reference makes of other numbers is outside its domain: anything will do."""
    own, exact = target.own, target.exact
    lost = np.isnan(own) & np.isnan(exact) & ~np.isnan(got) & target.has_nan
    is_near = (got == own) | (np.isnan(got) & target.has_infinity)
    return np.asarray(lost | (np.isinf(own) & (own == exact) & ~is_near))


def _floats(got: np.ndarray, target: Target, draws: int) -> Comparison:
    own, exact = target.own, target.exact
    settled = np.isfinite(own) & np.isfinite(exact)
    size = _largest(exact[settled])
    precision, lowest, _ = FLOAT_FORMATS[target.dtype]
    unit, summed = 2.0**-precision, 2.0 ** -max(precision, 24)
    if target.tolerance is None:
        wobble = max((_largest((x - exact)[settled]) for x in target.shaken(draws)), default=0)
        usual = max(size, target.typical)
        allowed = 4 * (_largest(own - exact) + wobble + unit * (usual if got.size < _FEW else size))
        allowed += (8 + math.sqrt(target.terms)) * summed * (usual + wobble / unit)
        allowed += 2.0 ** (lowest - precision + 2) + 2.0 ** (min(lowest, -126) + 1)
    else:
        allowed = target.tolerance * size
    far = settled & ~(np.abs(got - exact) <= allowed) & (got != own)
    far &= ~(np.isnan(got) & target.has_empty)
    is_sharp = bool(settled.any()) and (allowed < size / 2 or not size)
    return Comparison(far | _special(got, target), allowed, is_sharp)


def _integers(got: np.ndarray, target: Target, draws: int) -> Comparison:
    """One that a rounding error in the inputs changes, as an index does at a tie, is left open."""
    settled = ~differs(target.own, target.exact)
    for other in target.shaken(draws):
        settled &= other == target.exact
    allowed = (target.tolerance or 0) * size_of(target.own)
    is_near = allowed and np.abs(got.astype(np.float64) - target.own) <= allowed
    wrong = settled & (got != target.own) & np.logical_not(is_near)
    return Comparison(wrong, allowed, bool(settled.any()))


def compare(got: np.ndarray, target: Target) -> Comparison:
    judge = _floats if target.own.dtype.kind == "f" else _integers
    with np.errstate(all="ignore"):
        for draws in _DRAWS:
            if not (found := judge(got, target, draws)).wrong.any():
                break
    return found
