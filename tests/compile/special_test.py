"""torch.special over wide ranges, against eager in float64."""

import functools

import mpmath
import pytest
import torch
from torch import special

from tests.compile.against_eager import compiled

_EDGES = [0.0, -0.0, 1, -1, 2, -2, 0.5, torch.inf, -torch.inf, torch.nan]
_SIZES = torch.logspace(-12, 2.8, 300, dtype=torch.float64)
LINE = torch.cat([torch.tensor(_EDGES), _SIZES, -_SIZES, torch.linspace(-30, 30, 998).double()])
UNIT = torch.cat([LINE, 1 - _SIZES, torch.logspace(-300, 0, 100, dtype=torch.float64)])
FAMILIES = [f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"]
FAMILIES += ["hermite_polynomial_h", "hermite_polynomial_he"]
FAMILIES += ["laguerre_polynomial_l", "legendre_polynomial_p"]


def _grid(a, b):
    return torch.meshgrid(a, b, indexing="ij")


_SHAPES = torch.cat([LINE[:310:3], LINE[:10], torch.tensor([2e3, 9.9e4, 1e5 + 99, 1e7, 1e7 + 2e3])])
_DEGREES = torch.tensor([-1, 0, 1, 2, 3.5, 7, 8, 9, 20, 21], dtype=torch.float64)
CASES = {
    **dict.fromkeys(["erfcx", "log_ndtr", "digamma", "i0", "i0e", "i1", "i1e", "airy_ai"], (LINE,)),
    **dict.fromkeys(["erfinv", "ndtri"], (UNIT,)),
    **{f"bessel_{name}": (LINE,) for name in ("j0", "j1", "y0", "y1")},
    **{f"modified_bessel_{name}": (LINE,) for name in ("i0", "i1", "k0", "k1")},
    **{f"scaled_modified_bessel_{name}": (LINE,) for name in ("k0", "k1")},
    "spherical_bessel_j0": (LINE,),
    "zeta": _grid(torch.cat([LINE[:7], LINE[800::19], torch.arange(3, 9)]), LINE[10::7]),
    **dict.fromkeys(["gammainc", "gammaincc"], _grid(_SHAPES, _SHAPES)),
    **dict.fromkeys(FAMILIES, _grid(torch.cat([LINE[:10], LINE[1070:1150]]), _DEGREES)),
    **{f"polygamma {n}": (n, LINE[10:]) for n in (1, 2, 5)},
}


def _function(name):
    return getattr(special, name.split()[0])


@pytest.fixture(scope="module")
def results():
    calls = [(_function(name), arguments) for name, arguments in CASES.items()]
    ours = compiled(lambda: [function(*arguments) for function, arguments in calls])
    return dict(zip(CASES, ours(), strict=True))


# Eager's are off by up to 3e-6, so it decides only where a result is not finite.
_EXACT = {
    "airy_ai": mpmath.airyai,
    **{f"bessel_j{n}": functools.partial(mpmath.besselj, n) for n in (0, 1)},
    **{f"bessel_y{n}": functools.partial(mpmath.bessely, n) for n in (0, 1)},
}


@pytest.mark.parametrize("name", _EXACT)
def test_as_in_mpmath(results, name):
    got, eager = results[name], _function(name)(LINE)
    is_finite = eager.isfinite()
    torch.testing.assert_close(got[~is_finite], eager[~is_finite], equal_nan=True)
    exact = [float(_EXACT[name](x)) for x in LINE[is_finite][::13].tolist()]
    torch.testing.assert_close(got[is_finite][::13].tolist(), exact, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("name", [name for name in CASES if name not in _EXACT])
def test_as_in_eager(results, name):
    torch.testing.assert_close(results[name], _function(name)(*CASES[name]), equal_nan=True)
