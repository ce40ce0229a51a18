"""Batches of matrices: their views, and the functions of dense.h and spectral.h over them."""

from collections.abc import Sequence

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.indexing import broadcast_shape

WIDE = "float64"


def transposed(x: Buffer, wanted: bool = True) -> Buffer:
    return build.permuted(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]) if wanted else x


def diagonal(x: Buffer) -> Buffer:
    return build.compute(x.shape[:-1], x.dtype, lambda i: x[(*i, i[-1])])


def identity(shape: Shape) -> Buffer:
    return build.compute(shape, WIDE, lambda i: ex.eq(i[-2], i[-1]))


def upper_part(result_shape: Shape, x: Buffer) -> Buffer:
    """With zeros below the diagonal, and in the rows that `x` lacks."""
    return build.compute(result_shape, x.dtype, lambda i: ex.guard(ex.less(i[-1], i[-2]), 0, x[i]))


def batch_of(inputs: Sequence[tuple[Buffer, int]]) -> Shape:
    return broadcast_shape([Buffer(x.shape[: x.ndim - rank], WIDE) for x, rank in inputs])


def each(
    function: str,
    inputs: Sequence[tuple[Buffer, int]],
    results: Sequence[tuple[Shape, str]],
    *numbers: Ix,
    header: str = "dense.h",
    may_raise: bool = False,
) -> list[Buffer]:
    """Calls ow_dense_FUNCTION(inputs, results, numbers) for each item of a batch.

    An input comes with the rank of one item, and its other dimensions broadcast. A result is given
    by the shape of one item. Floats are widened, so only the final rounding is a float32's.
    """
    batch = batch_of(inputs)

    def stretched(x: Buffer, rank: int) -> Buffer:
        shape, dtype = batch + x.shape[x.ndim - rank :], WIDE if ex.is_real(x.dtype) else x.dtype
        return build.compute(shape, dtype, lambda i: build.broadcast(x, i))

    given = {f"in{k}": stretched(*pair) for k, pair in enumerate(inputs)}
    made = {
        f"out{k}": build.fresh(batch + shape, dtype) for k, (shape, dtype) in enumerate(results)
    }
    sizes = {
        f"{name}_size": ix.product(x.shape[len(batch) :]) for name, x in (given | made).items()
    }
    named = {f"n{k}": number * 1 for k, number in enumerate(numbers)}
    build.routine(
        "dense",
        given,
        made,
        count=ix.product(batch),
        cost=ix.total(sizes.values()) * numbers[0],
        sizes=sizes | named,
        is_effect=may_raise,
        function=function,
        header=header,
        numbers=list(named),
    )
    return list(made.values())


def require_zero(info: Buffer, message: str) -> None:
    """Raises torch.linalg.LinAlgError. The {} of `message` shows the number that is not zero."""

    def element(i: Shape) -> ex.Expr:
        text, shown = message, [info[i]]
        if info.ndim:
            name, _, problem = message.partition(": ")
            text = f"{name}: (Batch element {{}}): {problem}"
            shown.insert(0, ex.expression(ix.flatten(i, info.shape)))
        return ex.check(ex.eq(info[i], 0), info[i], text, *shown, status="OW_LINALG_ERROR")

    build.require(info.shape, info.dtype, element)
