"""The functions of vector_math.h, against more precise ones, within the bounds that it states."""

import math
import re

import mpmath
import numpy as np
import pytest
import torch

from opwright.compiler.toolchain import HEADERS
from tests.compile.against_eager import compiled

_HEADER = (HEADERS / "opwright/routines/vector_math.h").read_text()
BOUNDS = {name.lower(): float(n) for name, n in re.findall(r"OW_(\w+)_ULPS (\S+)", _HEADER)}
ROUNDINGS = ["round", "floor", "ceil", "trunc"]
DTYPES = [torch.float32, torch.float64]


def _arguments(dtype):
    """Every exponent, the range where the formulas change, and the neighbours of each edge."""
    info, random = torch.finfo(dtype), np.random.default_rng(0)
    count = 200_000 if dtype == torch.float32 else 1000
    exponents = random.uniform(math.log2(info.tiny * info.eps), math.log2(info.max), count)
    edges = [0, 0.5, 0.7, 0.875, 1, 1.5, 2.5, 2**-60, 0.5 / info.eps, 1 / info.eps, 2 / info.eps]
    edges += [math.log(info.max), info.tiny, info.max, math.inf, math.nan]
    edges += [abs(float.fromhex(worst)) for worst in re.findall(r"ULPS .* at (\S+)", _HEADER)]
    edges = torch.tensor(edges, dtype=dtype)
    beside = [edges.nextafter(torch.tensor(end, dtype=dtype)) for end in (0, math.inf)]
    spread = np.concatenate([np.exp2(exponents), random.uniform(0, 1.2, 2 * count)])
    x = torch.cat([edges, *beside, torch.tensor(spread, dtype=dtype)])
    x = torch.cat([x, x[-count:] * 6])
    return torch.cat([x, -x])


@pytest.fixture(scope="module")
def results():
    names, given = [*BOUNDS, *ROUNDINGS], list(map(_arguments, DTYPES))
    found = compiled(lambda: [[getattr(x, name)() for name in names] for x in given])()
    return {
        (name, x.dtype): (x, y)
        for x, row in zip(given, found, strict=True)
        for name, y in zip(names, row, strict=True)
    }


def _errors(name, x, y):
    """`y` less the true value, for finite results."""
    if x.dtype == torch.float32:
        return y.double() - getattr(x.double(), name)()
    with mpmath.workprec(90):
        exact = [getattr(mpmath, name)(max(-99, n) if name == "expm1" else n) for n in x.tolist()]
        differences = [float(a - b) for a, b in zip(y.tolist(), exact, strict=True)]
    return torch.tensor(differences, dtype=torch.float64)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ["log1p", "expm1", "erf"])
def test_the_error_is_within_the_stated_bound(results, name, dtype):
    x, y = results[name, dtype]
    wanted, info = getattr(x.double(), name)().to(dtype), torch.finfo(dtype)
    is_special = ~x.isfinite() | ~wanted.isfinite() | (x == 0)
    _assert_same_bits(y[is_special], wanted[is_special])
    x, y, wanted = (values[~is_special] for values in (x, y, wanted))
    size = wanted.double().abs().clamp(min=info.tiny)
    unit = torch.tensor(np.ldexp(info.eps, size.frexp().exponent.numpy() - 1))
    worst, at = (_errors(name, x, y).abs() / unit).max(0)
    assert worst <= BOUNDS[name], f"{worst:.2f} ULPs at {x[at].item().hex()}"


def _assert_same_bits(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(got[wanted == 0].signbit(), wanted[wanted == 0].signbit())


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_is_exact(results, name, dtype):
    x, y = results[name, dtype]
    _assert_same_bits(y, getattr(x, name)())
