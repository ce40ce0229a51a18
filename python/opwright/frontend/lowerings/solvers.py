"""Linear systems, by triangular, Cholesky and LU factors."""

import functools
from typing import Any

import torch

from opwright._torch.compat import disable_current_modes
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings import matrices
from opwright.frontend.lowerings.matrices import WIDE, diagonal, each, require_zero, transposed
from opwright.frontend.lowerings.reductions import fold, reduced
from opwright.frontend.lowerings.registry import Result, lowering

_NOT_DEFINITE = "the input is not positive-definite (the leading minor of order {} is not)"
_SINGULAR = "the matrix is singular (the diagonal element {} of its factor is zero)"


def _substituted(a: Buffer, b: Buffer, is_upper: bool, is_unit: bool = False) -> Buffer:
    shape = b.shape[-2:]
    return each("substitute", [(a, 2), (b, 2)], [(shape, WIDE)], *shape, is_upper, is_unit)[0]


@lowering("linalg_solve_triangular.default")
def _solve_triangular(
    result: Result, a: Buffer, b: Buffer, *, upper: bool, left: bool, unitriangular: bool
) -> Buffer:
    a, b = transposed(a, not left), transposed(b, not left)
    return transposed(_substituted(a, b, upper == left, unitriangular), not left)


@lowering("triangular_solve.default")
def _triangular_solve(
    results: list[Result], b: Buffer, a: Buffer, upper: bool, transpose: bool, is_unit: bool
) -> list[Buffer]:
    x = _substituted(transposed(a, transpose), b, upper != transpose, is_unit)
    return [x, results[1].of(lambda i: build.broadcast(a, i))]


@lowering("linalg_cholesky_ex.default")
def _cholesky_ex(_: Any, a: Buffer, *, upper: bool, check_errors: bool) -> list[Buffer]:
    made = [(a.shape[-2:], WIDE), ((), "int32")]
    lower, info = each("cholesky", [(transposed(a, upper), 2)], made, a.shape[-1])
    if check_errors:
        require_zero(info, f"linalg.cholesky: {_NOT_DEFINITE}")
    return [transposed(lower, upper), info]


lowering("cholesky.default")(
    lambda result, a, upper: _cholesky_ex(result, a, upper=upper, check_errors=True)[0]
)


@lowering("cholesky_solve.default")
def _cholesky_solve(_: Result, b: Buffer, factor: Buffer, upper: bool) -> Buffer:
    half = _substituted(transposed(factor, upper), b, False)
    return _substituted(transposed(factor, not upper), half, True)


@lowering("cholesky_inverse.default")
def _cholesky_inverse(result: Result, factor: Buffer, upper: bool) -> Buffer:
    entries = diagonal(factor)
    zeros = build.compute(
        entries.shape, "int64", lambda i: ex.select(ex.eq(entries[i], 0), i[-1] + 1, 0)
    )
    info = build.reshaped(fold("max", zeros, [zeros.ndim - 1]), zeros.shape[:-1])
    if zeros.numel != 0:
        require_zero(info, f"cholesky_inverse: {_SINGULAR}")

    def is_finite(i: Shape) -> ex.Expr:
        is_ignored = ex.less(i[-1], i[-2]) if upper else ex.less(i[-2], i[-1])
        fits, message = is_ignored | ex.is_finite(factor[i]), "the factor has non-finite values"
        return ex.check(fits, fits, f"cholesky_inverse: {message}", status="OW_LINALG_ERROR")

    build.require(factor.shape, "bool", is_finite)
    return _cholesky_solve(result, matrices.identity(factor.shape), factor, upper)


@lowering("linalg_lu_factor_ex.default")
def _factor(_: Any, a: Buffer, *, pivot: bool = True, check_errors: bool = False) -> list[Buffer]:
    if not pivot:
        raise NotImplementedError("the CPU has no LU without pivoting")
    m, n = a.shape[-2:]
    made = [((m, n), WIDE), ((ix.minimum(m, n),), "int32"), ((), "int32")]
    lu, pivots, info = each("lu", [(a, 2)], made, m, n)
    if check_errors:
        require_zero(info, f"linalg.lu_factor: {_SINGULAR}")
    return [lu, pivots, info]


def _row_order(pivots: Buffer, m: ix.Ix) -> Buffer:
    made = [((m,), "int64")]
    return each("row_order", [(pivots, 1)], made, m, pivots.shape[-1], may_raise=True)[0]


@lowering("lu_unpack.default")
def _unpack(
    results: list[Result],
    lu: Buffer,
    pivots: Buffer,
    has_data: bool = True,
    has_pivots: bool = True,
) -> list[Buffer]:
    p, lower, upper = results
    rows = _row_order(pivots, lu.shape[-2]) if has_pivots else pivots

    def below(i: Shape) -> ex.Expr:
        return ex.select(ex.less(i[-1], i[-2]), lu[i], ex.cast(ex.eq(i[-1], i[-2]), lu.dtype))

    return [
        p.of(lambda i: ex.eq(rows[(*i[:-2], i[-1])], i[-2])),
        lower.of(below),
        matrices.upper_part(upper.shape, lu),
    ]


@lowering("linalg_lu.default")
def _lu(results: list[Result], a: Buffer, *, pivot: bool) -> list[Buffer]:
    lu, pivots, _ = _factor(None, a, pivot=pivot)
    return _unpack(results, lu, pivots)


@lowering("linalg_lu_solve.default")
def _lu_solve(
    _: Any, lu: Buffer, pivots: Buffer, b: Buffer, *, left: bool, adjoint: bool
) -> Buffer:
    rows, b = _row_order(pivots, lu.shape[-1]), transposed(b, not left)

    def place(i: Shape) -> Shape:
        return (*i[:-2], ex.as_index(build.broadcast(rows, i[:-1])), i[-1])

    if adjoint != left:
        shape = (*matrices.batch_of([(lu, 2), (b, 2)]), *b.shape[-2:])
        moved = build.compute(shape, b.dtype, lambda i: build.broadcast(b, place(i)))
        x = _substituted(lu, _substituted(lu, moved, False, True), True)
    else:
        moved = _substituted(transposed(lu), _substituted(transposed(lu), b, False), True, True)
        x = build.fresh(moved.shape, WIDE)
        build.update(x, x.shape, lambda i: (place(i), moved[i]))
    return transposed(x, not left)


@functools.cache
def _factors_transposes(name: str) -> bool:
    """Whether this torch's operator factors the transpose of a contiguous matrix, to save a copy.
    Its backward pass counts on that."""
    with disable_current_modes():
        a = torch.tensor([[2.0, 1.0], [0.0, 2.0]], dtype=torch.float64, device="cpu")
        found = getattr(torch.ops.aten, name)(*[a] * (2 if "solve" in name else 1))
        return bool(found[-2 if "det" in name else 1][0, 1] == 0)


def _factored(name: str, results: list[Result], a: Buffer) -> tuple[bool, list[Buffer]]:
    is_turned = _factors_transposes(name) and results[0].given[0].is_contiguous()
    return is_turned, _factor(None, transposed(a, is_turned))


@lowering("_linalg_solve_ex.default")
def _solve_ex(
    results: list[Result], a: Buffer, b: Buffer, *, left: bool, check_errors: bool
) -> list[Buffer]:
    is_turned, (lu, pivots, info) = _factored("_linalg_solve_ex", results, a)
    if check_errors:
        require_zero(info, f"linalg.solve: {_SINGULAR}")
    is_vector = b.ndim == 1 or list(map(ix.hint, b.shape)) == list(map(ix.hint, a.shape[:-1]))
    b = build.reshaped(b, [*b.shape, 1]) if is_vector else b
    x = _lu_solve(None, lu, pivots, b, left=left, adjoint=is_turned)
    return [build.reshaped(x, x.shape[:-1]) if is_vector else x, lu, pivots, info]


@lowering("linalg_inv_ex.default")
def _inverse(results: list[Result], a: Buffer, *, check_errors: bool) -> list[Buffer]:
    is_turned, (lu, pivots, info) = _factored("_linalg_solve_ex", results, a)
    if check_errors:
        require_zero(info, f"linalg.inv: {_SINGULAR}")
    unit = matrices.identity(a.shape)
    return [_lu_solve(None, lu, pivots, unit, left=True, adjoint=is_turned), info]


def _over_diagonal(kind: str, lu: Buffer, pivots: Buffer, term: Any) -> Buffer:
    """Each element of the diagonal is negated if its row was exchanged."""

    def signed(i: Shape) -> ex.Expr:
        entry = lu[(*i, i[-1])]
        return term(ex.select(ex.eq(pivots[i], i[-1] + 1), entry, -entry))

    folded = reduced(kind, pivots.shape, [pivots.ndim - 1], WIDE, signed)
    return build.reshaped(folded, pivots.shape[:-1])


@lowering("_linalg_det.default")
def _determinant(results: list[Result], a: Buffer) -> list[Buffer]:
    _, (lu, pivots, _) = _factored("_linalg_det", results, a)
    return [_over_diagonal("prod", lu, pivots, lambda x: x), lu, pivots]


@lowering("_linalg_slogdet.default")
def _log_determinant(results: list[Result], a: Buffer) -> list[Buffer]:
    _, (lu, pivots, _) = _factored("_linalg_slogdet", results, a)
    sign = _over_diagonal("prod", lu, pivots, lambda x: ex.cast(x > 0, WIDE) - ex.cast(x < 0, WIDE))
    return [sign, _over_diagonal("sum", lu, pivots, lambda x: ex.apply("log", abs(x))), lu, pivots]


@lowering("_linalg_check_errors.default")
def _check_errors(_: None, info: Buffer, name: str, *, is_matrix: bool) -> None:
    name = name.replace("{}", "")
    require_zero(info, f"{name}: {_NOT_DEFINITE if 'cholesky' in name else _SINGULAR}")
