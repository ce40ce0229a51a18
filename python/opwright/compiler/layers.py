"""Layers whose weights are packed once, or quantised: opwright/layers.h and quantized.h."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape, dense_strides
from opwright.registry import LIBRARIES

CHANNELS_LAST = (0, 2, 3, 1)
# For filters that are packed in each call. Beyond these, that costs more than epilogues save.
_FEWEST_PIXELS, _MOST_LIVE_WEIGHTS = 190, 600_000


@functools.cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(str(LIBRARIES / "libopwright.so"))
    library.ow_linear_packed_floats.restype = library.ow_conv_packed_floats.restype = ctypes.c_int64
    return library


def _struct(fields: Sequence[Any]) -> ctypes.Array[ctypes.c_int64]:
    """A struct that starts with these integers and pairs. Its other fields are zero."""
    numbers = [n for item in fields for n in (item if isinstance(item, tuple) else [item])]
    return (ctypes.c_int64 * 64)(*numbers)


def scratch_bytes(service: str, *arguments: Any) -> int:
    """What the runtime's ow_SERVICE_scratch_bytes gives."""
    function = _runtime()[f"ow_{service}_scratch_bytes"]
    function.restype = ctypes.c_int64
    return int(function(*(ctypes.c_int64(a) if isinstance(a, int) else a for a in arguments)))


def conv_scratch_bytes(shape: Sequence[Any], batch: int, height: int, width: int) -> int:
    """`shape` is that of a call."""
    return scratch_bytes("conv", _struct([*shape, batch, height, width]))


def can_pack(x: Buffer, weight: Buffer) -> bool:
    return weight.is_fixed and x.dtype == "float32" and weight.numel != 0 and x.numel != 0


def can_pack_each_call(x: Buffer, weight: Buffer, result: Shape) -> bool:
    """Whether a convolution's live filters are used for enough pixels to be worth packing."""
    pixels = ix.hint(ix.product(result)) // max(ix.hint(result[1]), 1)
    return (
        build.is_convolutional()
        and x.dtype == "float32"
        and all(isinstance(n, int) and n for n in weight.shape)
        and x.numel != 0
        and pixels >= _FEWEST_PIXELS
        and ix.hint(weight.numel) <= _MOST_LIVE_WEIGHTS
    )


def _packed(template: str, weight: Buffer, floats: int, **attributes: Any) -> Buffer:
    def pack() -> Buffer:
        packed = Buffer((floats,), "float32", (1,), "prepared" if weight.is_fixed else "temporary")
        build.call(template, {"w": build.in_memory(weight)}, {"packed": packed}, **attributes)
        return packed

    return build.once((template, weight, attributes.get("shape")), pack)


def linear(x: Buffer, weight: Buffer, bias: Buffer | None) -> Buffer:
    """[m, k] times [k, n], plus [n]."""
    k, n = map(ix.hint, weight.shape)
    floats = _runtime().ow_linear_packed_floats(ctypes.c_int64(n), ctypes.c_int64(k))
    inputs = {
        "x": build.in_rows(x, repeats=False),
        "packed": _packed("calls/pack_linear", weight, floats),
        "bias": bias and build.contiguous(bias),
    }
    y = build.fresh((x.shape[0], n), "float32")
    if x.is_fixed and (bias is None or bias.is_fixed):  # as a table of positions is
        y.role, y.is_fixed = "prepared", True
    build.call("calls/linear", inputs, {"y": y}, columns=n)
    return y


def _made_once(x: Buffer) -> Buffer:
    """What is computed from frozen weights alone, as by rearranging another library's."""
    if not x.is_fixed or x.role == "input" or x.numel == 0:
        return x

    def make() -> Buffer:
        made = Buffer(x.shape, x.dtype, dense_strides(x.shape), "prepared", is_fixed=True)
        build.call("calls/copy", {"source": build.contiguous(x)}, {"target": made})
        return made

    return build.once(("made once", x), make)


def quantized_linear(x: Buffer, weight: Buffer, scales: Buffer, bias: Buffer | None) -> Buffer:
    """[m, k], and the other arguments of that operator. The weights are read where they lie."""
    n = weight.shape[0]
    operands = {
        "x": x,
        "weight0": build.reshaped(_made_once(weight), (n, ix.product(weight.shape[1:]))),
        "scales0": _made_once(scales),
        "bias0": bias and build.reshaped(bias, (1, n)),
    }
    inputs = {name: t and build.in_rows(t, repeats=False) for name, t in operands.items()}
    y = build.fresh((x.shape[0], n), x.dtype)
    build.call("calls/quantized", inputs, {"y0": y}, bits=8 if weight.ndim == 2 else 4, count=1)
    return y


def _without_margins(x: Buffer) -> tuple[Buffer, list[tuple[int, int]]]:
    """A convolution pads with zeros itself, which saves a copy and frees the layer before it."""
    inner, given = x.unpadded or (x, [(0, 0)] * 4)
    margins = [
        (a, b) for a, b in given if isinstance(a, int) and isinstance(b, int) and min(a, b) >= 0
    ]
    if len(margins) < 4 or margins[:2] != [(0, 0)] * 2 or inner.numel == 0:
        return x, [(0, 0)] * 2
    return inner, margins[2:]


def convolution(
    x: Buffer,
    weight: Buffer,
    bias: Buffer | None,
    geometry: Sequence[Sequence[int]],
    groups: int,
    result: Sequence[Ix],
) -> Buffer:
    """`geometry` is the stride, the padding and the dilation. The result lies channels-last."""
    filters, depth, *window = map(ix.hint, weight.shape)
    stride, padding, dilation = geometry
    x, margins = _without_margins(x)
    padding = [own + before for own, (before, _) in zip(padding, margins, strict=True)]
    pairs = [tuple(p) for p in (window, stride, padding, dilation, map(ix.hint, x.shape[2:]))]
    more = tuple(after - before for before, after in margins)
    shape = (depth * groups, filters, groups, *pairs, ix.hint(x.shape[0]), more)  # an ow_conv_shape
    floats = _runtime().ow_conv_packed_floats(_struct(shape))
    # Filters that were packed for one size and padding serve all.
    layout = (groups, tuple(stride), tuple(dilation))
    inputs = {
        "x": build.in_memory(x, dense_strides(x.shape, CHANNELS_LAST)),
        "packed": _packed("calls/pack_conv", weight, floats, shape=shape, layout=layout),
        "bias": bias and build.contiguous(bias),
    }
    y = build.fresh(result, "float32", CHANNELS_LAST)
    build.call("calls/conv", inputs, {"y": y}, columns=filters, shape=shape)
    return y
