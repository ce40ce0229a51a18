"""QR, and what follows from a matrix's spectrum.

Singular vectors and eigenvectors are refused: their signs are whatever eager's LAPACK picks.
"""

from typing import Any

import torch

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings import matrices
from opwright.frontend.lowerings.matrices import WIDE, diagonal, each, transposed
from opwright.frontend.lowerings.registry import Result, lowering
from opwright.frontend.lowerings.sorting import in_order


@lowering("geqrf.default")
def _reflectors(_: Any, a: Buffer) -> list[Buffer]:
    m, n = a.shape[-2:]
    made: list[tuple[Shape, str]] = [((n, m), WIDE), ((ix.minimum(m, n),), WIDE)]
    packed, tau = each("qr", [(transposed(a), 2)], made, m, n, may_raise=True)
    return [transposed(packed), tau]


@lowering("ormqr.default")
def _reflected(
    _: Any, packed: Buffer, tau: Buffer, b: Buffer, left: bool = True, transpose: bool = False
) -> Buffer:
    columns = transposed(b, left)
    n, m = columns.shape[-2:]
    inputs = [(transposed(packed), 2), (tau, 1), (columns, 2)]
    made = each("reflect", inputs, [((n, m), WIDE)], m, n, tau.shape[-1], transpose == left)
    return transposed(made[0], left)


@lowering("linalg_householder_product.default")
def _product(result: Result, packed: Buffer, tau: Buffer) -> Buffer:
    if ix.product(result.shape) == 0:
        return result.of(lambda _: 0)
    m, n = result.shape[-2:]
    inputs = [(transposed(packed), 2), (tau, 1)]
    return transposed(each("expand", inputs, [((n, m), WIDE)], m, n, tau.shape[-1])[0])


@lowering("linalg_qr.default")
def _qr(results: list[Result], a: Buffer, mode: str) -> list[Buffer]:
    packed, tau = _reflectors(None, a)
    return [_product(results[0], packed, tau), matrices.upper_part(results[1].shape, packed)]


@lowering("linalg_matrix_exp.default")
def _exponential(result: Result, a: Buffer) -> Buffer:
    if a.shape[-1] == 1:
        return result.of(lambda i: ex.apply("exp", a[i]))
    if a.dtype in ex.HALVES:
        raise NotImplementedError("in half types eager overflows, where we would not")
    return each("exp", [(a, 2)], [(a.shape[-2:], WIDE)] * 2, a.shape[-1], header="spectral.h")[0]


def _singular(result: Result, a: Buffer) -> tuple[bool, list[Buffer]]:
    """Whether `a` is tall; and the factors of it, or if so, of its transpose."""
    rows, columns = result.given[0].shape[-2:]
    is_tall = bool(rows > columns)
    wide = transposed(a, is_tall)
    m, n = wide.shape[-2:]
    made: list[tuple[Shape, str]] = [((m, m), WIDE), ((m,), WIDE), ((m, n), WIDE)]
    return is_tall, each("svd", [(wide, 2)], made, m, n, header="spectral.h", may_raise=True)


@lowering("_linalg_svd.default")
def _svd(results: list[Result], a: Buffer, *_: Any, driver: str | None) -> list[Buffer | None]:
    return [None, in_order(_singular(results[1], a)[1][1], True), None]


def _symmetric(a: Buffer, is_upper: bool) -> Buffer:
    def element(i: Shape) -> ex.Expr:
        is_own = ex.less(i[-2], i[-1]) if is_upper else ex.less(i[-1], i[-2])
        return ex.select(is_own, a[i], a[(*i[:-2], i[-1], i[-2])])

    return build.like(a, element)


@lowering("_linalg_eigh.default")
def _eigenvalues(results: list[Result], a: Buffer, triangle: str, _: bool) -> list[Buffer | None]:
    inputs, made = [(_symmetric(a, triangle.upper() == "U"), 2)], [(a.shape[-2:], WIDE)]
    turned = each("diagonalise", inputs, made, a.shape[-1], header="spectral.h", may_raise=True)
    return [in_order(diagonal(turned[0]), False), None]


@lowering("linalg_pinv.atol_rtol_tensor")
def _pseudoinverse(
    result: Result, a: Buffer, *, atol: Buffer | None, rtol: Buffer | None, hermitian: bool
) -> Buffer:
    is_tall, (left, values, right) = _singular(result, _symmetric(a, False) if hermitian else a)
    *batch, m, n = right.shape
    usual = ex.expression(n, WIDE) * torch.finfo(result.fake.dtype).eps

    def reciprocal(i: Shape) -> ex.Expr:
        low = ex.expression(build.broadcast(atol, i[:-1]) if atol else 0, WIDE)
        share = build.broadcast(rtol, i[:-1]) if rtol else ex.select(low > 0, 0, usual)
        share = ex.cast(share, WIDE)
        largest = ex.reduce("max", [m], lambda r: values[(*i[:-1], *r)])
        return ex.select(values[i] > ex.apply("max", low, share * largest), 1 / values[i], 0)

    def checked(i: Shape) -> ex.Expr:
        message = "linalg.pinv: the matrix has non-finite values"
        return ex.check(~ex.is_nan(values[i]), reciprocal(i), message, status="OW_LINALG_ERROR")

    kept = build.require(values.shape, WIDE, checked)

    def element(i: Shape) -> ex.Expr:
        def term(r: Shape) -> ex.Expr:
            at = (*i[:-2], *r)
            return right[(*at, i[-2])] * kept[at] * left[(*at, i[-1])]

        return ex.reduce("sum", [m], term)

    return transposed(build.compute([*batch, n, m], WIDE, element), is_tall)
