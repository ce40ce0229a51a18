"""Fourier transforms. torch writes all of torch.fft and stft with these three operators."""

from collections.abc import Sequence

from opwright.compiler import build, complexes
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.complexes import Complex, Number
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require
from opwright.frontend.lowerings.registry import Result, complex_lowering, dim_of, with_item
from opwright.frontend.lowerings.views import narrowed

_GROUP, _LONG = 16, 8192  # a thread takes so many transforms at a time, or one that is longer


def _along(kind: str, given: Sequence[Buffer], dim: int, points: Ix) -> list[Buffer]:
    """One dimension, from planes to planes. `kind` is "c2c", "r2c" or "c2r"."""
    x = given[0]
    if x.dtype in ex.HALVES:
        raise NotImplementedError(f"there is no FFT for {x.dtype}")
    require(ex.less(0, points), "a transform has {} points, and needs at least one", points)
    shape = with_item(x.shape, dim, points // 2 + 1 if kind == "r2c" else points)
    outer, pitch = ix.product(shape[:dim]), ix.product(shape[dim + 1 :])
    if pitch != 1 and ix.hint(pitch) < _GROUP // 2:
        order = [d for d in range(x.ndim) if d != dim] + [dim]
        made = _along(kind, [build.permuted(part, order) for part in given], x.ndim - 1, points)
        return [build.permuted(part, [order.index(d) for d in range(x.ndim)]) for part in made]
    matrices, batch = (1, outer) if pitch == 1 else (outer, pitch)
    group = 1 if ix.hint(points) > _LONG else _GROUP
    planes = [build.fresh(shape, x.dtype) for _ in range(1 if kind == "c2r" else 2)]
    sizes = {"n": points, "n_in": x.shape[dim], "n_out": shape[dim], "batch": batch, "group": group}
    build.routine(
        "fft",
        dict(zip(("re", "im"), given, strict=False)),
        dict(zip(("new_re", "new_im"), planes, strict=False)),
        count=matrices * ix.ceil_div(batch, group),
        cost=group * points * ix.hint(points).bit_length(),
        sizes=sizes,
        kind=kind,
        in_rows=pitch == 1,
    )
    return planes


def _complex(z: Complex, dims: Sequence[int], is_forward: bool) -> Complex:
    """The inverse is the same transform, with the parts swapped before and after."""
    order = 1 if is_forward else -1
    planes = [z.re, z.im][::order]
    for dim in dims:
        planes = _along("c2c", planes, dim, z.shape[dim])
    return Complex(*planes[::order])


def _normalised(x: Buffer, shape: Shape, dims: Sequence[int], normalization: int) -> Buffer:
    """By nothing, by the root of the number of points, or by that number."""
    points = ex.expression(ix.product(shape[d] for d in dims), x.dtype)
    divisor = ex.apply("sqrt", points) if normalization == 1 else points
    return build.like(x, lambda i: x[i] * (1 / divisor)) if normalization else x


@complex_lowering("_fft_c2c")
def _c2c(
    result: Result, z: Complex, dims: Sequence[int], normalization: int, is_forward: bool
) -> Complex:
    dims = [dim_of(d, result) for d in dims]
    return _complex(z, dims, is_forward).each(
        lambda x: _normalised(x, z.shape, dims, normalization)
    )


def _both_sides(half: Complex, shape: Shape, dims: Sequence[int]) -> Complex:
    """The negative frequencies of a real signal are conjugates of the positive ones."""

    def element(i: Shape) -> Number:
        mirror = [(shape[d] - k) % shape[d] if d in dims else k for d, k in enumerate(i)]
        is_given = ex.less(i[dims[-1]], half.shape[dims[-1]])
        re = ex.guard(is_given, half.re[i], half.re[mirror])
        return Number(re, ex.guard(is_given, half.im[i], -half.im[mirror]))

    return complexes.compute(shape, half.re.dtype, element)


@complex_lowering("_fft_r2c")
def _r2c(
    result: Result, x: Buffer, dims: Sequence[int], normalization: int, is_onesided: bool
) -> Complex:
    dims = [dim_of(d, x) for d in dims]
    half = _complex(Complex(*_along("r2c", [x], dims[-1], x.shape[dims[-1]])), dims[:-1], True)
    made = half if is_onesided else _both_sides(half, x.shape, dims)
    return made.each(lambda part: _normalised(part, x.shape, dims, normalization))


@complex_lowering("_fft_c2r")
def _c2r(result: Result, z: Complex, dims: Sequence[int], normalization: int, points: Ix) -> Buffer:
    dims = [dim_of(d, result) for d in dims]
    last, needed = dims[-1], points // 2 + 1
    message = "a real signal of {} points has more than {} frequencies"
    require(ex.less(needed, z.shape[last] + 1), message, points, z.shape[last])
    half = _complex(z.each(lambda x: narrowed(x, last, 0, needed)), dims[:-1], False)
    (signal,) = _along("c2r", [half.re, half.im], last, points)
    return _normalised(signal, signal.shape, dims, normalization)
