"""Operators on complex tensors that are real operators on their parts."""

from collections.abc import Callable
from typing import Any

from opwright.compiler import build, complexes
from opwright.compiler.complexes import Complex, Number
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.products import product
from opwright.frontend.lowerings.registry import (
    COMPLEX_LOWERINGS,
    LOWERINGS,
    Result,
    complex_lowering,
)
from opwright.frontend.lowerings.views import with_copies

_VIEWS = """
    view squeeze unsqueeze _reshape_alias permute transpose t expand slice select split
    split_with_sizes unbind diagonal unfold alias detach lift_fresh
"""
_ON_ONE_TENSOR = """
    _unsafe_view reshape as_strided unsafe_split unsafe_split_with_sizes clone _to_copy flip roll
    repeat cat stack tril triu neg sum mean cumsum index.Tensor _unsafe_index index_select gather
    take embedding masked_select
"""
_BLANKS = """
    zeros zeros_like new_zeros zero _efficientzerotensor empty empty_like new_empty empty_strided
    new_empty_strided empty_permuted
"""
_PADS = [f"{kind}_pad{rank}d" for kind in ("reflection", "replication") for rank in (1, 2, 3)]
# The operators, by the positions of the arguments whose elements they move or add.
_LINEAR: dict[tuple[int, ...], list[str]] = {
    (): _BLANKS.split(),
    (0,): [*with_copies(_VIEWS), *_ON_ONE_TENSOR.split(), *_PADS, "scalar_tensor"],
    (1,): ["copy", "fill", "full", "full_like"],
    (2,): ["new_full"],
    (0, 1): [
        *(f"{view}_scatter" for view in ("slice", "select", "diagonal", "as_strided")),
        *(f"{pad}_backward" for pad in _PADS),
    ],
    (1, 2): ["where.self"],
    (0, 2): ["constant_pad_nd", "masked_fill", "masked_scatter", "index_put", "_unsafe_index_put"],
    (0, 3): [
        "scatter.src",
        "scatter.value",
        "scatter_add",
        "index_add",
        "index_copy",
        "index_fill",
    ],
}


def _part(value: Any, k: int) -> Any:
    is_list = isinstance(value, list | tuple)
    return [_part(item, k) for item in value] if is_list else complexes.parts(value)[k]


def _joined(result: Any, re: Any, im: Any) -> Any:
    """A real result keeps the real part, and a bool says whether either part is nonzero."""
    if isinstance(result, list):
        return [_joined(*each) for each in zip(result, re, im, strict=True)]
    if result.dtype == "bool":
        return result.of(lambda i: Number(re[i], im[i]).is_nonzero)
    return Complex(re, im) if result.is_complex else re


def _by_parts(lower: Callable[..., Any], positions: tuple[int, ...]) -> Callable[..., Any]:
    def both(result: Any, *args: Any, **keywords: Any) -> Any:
        if any(isinstance(value, complex) for value in keywords.values()):
            raise NotImplementedError("its factor is complex")
        sides = ([_part(a, k) if p in positions else a for p, a in enumerate(args)] for k in (0, 1))
        return _joined(result, *(lower(result, *side, **keywords) for side in sides))

    return both


def _real(name: str) -> Callable[..., Any]:
    """It is looked up when called, since the files register themselves in any order."""
    own, packet = f"aten.{name}", f"aten.{name.partition('.')[0]}"
    return lambda *args, **named: (LOWERINGS.get(own) or LOWERINGS[packet])(*args, **named)


for _positions, _names in _LINEAR.items():
    for _name in _names:
        complex_lowering(_name)(_by_parts(_real(_name), _positions))
COMPLEX_LOWERINGS["prims.convert_element_type"] = _by_parts(lambda result, x, dtype: x, (0,))


def _always_real(lower: Callable[..., Buffer]) -> Callable[..., Any]:
    def widened(result: Result, *args: Any) -> Any:
        made = lower(result, *args)
        return Complex(*complexes.parts(made)) if result.is_complex else made

    return widened


for _name in ("ones", "ones_like", "new_ones", "eye"):
    complex_lowering(_name)(_always_real(_real(_name)))

complex_lowering(*with_copies("view_as_complex"))(lambda result, x: complexes.from_pairs(x))
complex_lowering(*with_copies("view_as_real"))(lambda result, z: complexes.as_pairs(z))
complex_lowering(*with_copies("_conj"), "_conj_physical")(lambda result, z: complexes.conjugate(z))


@complex_lowering("view.dtype", "view_copy.dtype")
def _bitcast(*_: Any) -> Buffer:
    raise NotImplementedError("it reads complex numbers as another type")


@complex_lowering("mm.default", "bmm.default")
def _product(result: Result, a: Any, b: Any) -> Complex:
    if not (isinstance(a, Complex) and isinstance(b, Complex)):
        raise NotImplementedError("its operands differ in dtype")
    falling = product(a.im, b.im)
    re = product(a.re, b.re, build.like(falling, lambda i: -falling[i]))
    return Complex(re, product(a.re, b.im, product(a.im, b.re)))
