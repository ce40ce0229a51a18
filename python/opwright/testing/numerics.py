"""Rounding to a dtype, and errors in its units.

A floating tensor's values are held as float64, which represents every narrower type exactly.
"""

import functools

import numpy as np

from opwright.contract.dtypes import DTYPES, FLOAT8

# For each floating dtype, the most precise first: its bits of precision, the exponent of its
# smallest normal value, and the exponent where it overflows.
FLOAT_FORMATS = {
    dtype.name: (dtype.precision, 2 - overflow, overflow)
    for dtype in sorted(DTYPES.values(), key=lambda dtype: -(dtype.precision or 0))
    if dtype.precision
    for overflow in [2 ** (dtype.bits - dtype.precision - 1)]
}
_SATURATES_AT = {"float8_e4m3fn": 448.0}  # it has no infinity


@functools.cache
def _float8_values(dtype: str) -> np.ndarray:
    """By their bits."""
    precision, lowest, overflow = FLOAT_FORMATS[dtype]
    exponent, fraction = np.divmod(np.arange(128), steps := 2 ** (precision - 1))
    sizes = np.ldexp((exponent > 0) + fraction / steps, np.maximum(exponent - 1, 0) + lowest)
    top = _SATURATES_AT.get(dtype, 2.0**overflow)
    sizes = np.where(
        sizes > top, np.nan, np.where((sizes == top) & (dtype not in _SATURATES_AT), np.inf, sizes)
    )
    return np.r_[sizes, -sizes]


def _saturated(values: np.ndarray, dtype: str) -> np.ndarray:
    top = _SATURATES_AT.get(dtype)
    return np.asarray(np.clip(values, -top, top)) if top else values


def spacing(values: np.ndarray, dtype: str) -> np.ndarray:
    """The distance between neighbouring values of `dtype` around each of `values`."""
    precision, lowest, _ = FLOAT_FORMATS[dtype]
    exponent = np.where(values == 0, lowest, np.frexp(values)[1] - 1)
    return np.asarray(np.ldexp(1.0, np.maximum(exponent, lowest) - precision + 1))


def quantise(values: object, dtype: str) -> np.ndarray:
    """The nearest values that `dtype` holds."""
    if not DTYPES[dtype].floating:
        return np.asarray(values).astype(dtype)
    wide = np.asarray(values, dtype=np.float64)
    with np.errstate(all="ignore"):
        if not DTYPES[dtype].in_numpy:
            # In one step: by way of float32, ties would be rounded twice.
            unit = spacing(wide := _saturated(wide, dtype), dtype)
            wide = np.asarray(np.rint(wide / unit) * unit)
            dtype = "float16" if dtype in FLOAT8 else "float32"  # it overflows at the same place
        return wide.astype(dtype).astype(np.float64)


def to_stored(values: np.ndarray, dtype: str) -> np.ndarray:
    """Quantised values as they lie in memory; as unsigned integers if NumPy lacks the dtype."""
    if dtype in FLOAT8:
        codes = np.searchsorted(_float8_values(dtype)[:128], np.abs(values))
        return np.asarray(codes + 128 * np.signbit(values)).astype(np.uint8)
    if dtype == "bfloat16":
        return np.asarray(values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(dtype)


def from_bytes(data: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """A bool comes back as its byte, so that one other than 0 or 1 is seen."""
    with np.errstate(invalid="ignore"):
        if dtype == "bfloat16":
            stored = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
        elif dtype in FLOAT8:
            stored = _float8_values(dtype)[np.frombuffer(data, np.uint8)]
        else:
            stored = np.frombuffer(data, "uint8" if dtype == "bool" else dtype)
        return (stored.astype(np.float64) if DTYPES[dtype].floating else stored).reshape(shape)


def differs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where the bits differ. Any NaN equals any other."""
    if a.dtype.kind != "f":
        return np.asarray(a != b)
    return np.asarray(((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b)))


def ulp_errors(
    got: np.ndarray, exact: np.ndarray, dtype: str, magnitude: object = 0.0, wide_ulps: float = 0
) -> np.ndarray:
    """Errors in units of `dtype`, taken at the larger of the exact value and `magnitude`.

    With `wide_ulps`, the result was computed to that many float32 units of `magnitude` and then
    rounded. The unit is then such that both errors together come to half of it.
    """
    exact = _saturated(np.asarray(exact, dtype=np.float64), dtype)
    if not DTYPES[dtype].floating:
        return np.asarray(np.abs(got.astype(np.float64) - exact))
    # Infinity counts as the next value after the largest, so a result may overflow by a rounding.
    top = np.finfo(np.float64).max if dtype == "float64" else 2.0 ** FLOAT_FORMATS[dtype][2]
    top = _SATURATES_AT.get(dtype, top)
    with np.errstate(all="ignore"):
        target = np.clip(exact, -top, top)
        floor = np.nan_to_num(np.asarray(magnitude, dtype=np.float64), nan=0, posinf=0, neginf=0)
        if wide_ulps:
            unit = spacing(target, dtype) + 2 * wide_ulps * spacing(floor, "float32")
        else:
            unit = spacing(np.maximum(np.abs(target), floor), dtype)
        errors = np.abs(np.clip(got, -top, top) - target) / unit
    special = np.isnan(exact) | np.isnan(got) | np.isinf(exact)
    return np.where(special, np.where(differs(got, exact), np.inf, 0), errors)


def inflation(exact: np.ndarray, dtype: str, magnitude: object) -> float:
    """How many times a typical `magnitude` exceeds the largest exact value; at least 1."""
    largest = np.abs(exact[np.isfinite(exact)]).max(initial=0)
    if not DTYPES[dtype].floating or not largest:
        return 1.0
    typical = np.median(np.nan_to_num(np.asarray(magnitude, dtype=np.float64), posinf=0))
    with np.errstate(all="ignore"):
        return max(1.0, float(typical / largest))
