"""Calls that the contract does not declare. Each is a valid call with one thing wrong."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import CPU, CUDA, DTYPES, LEADING
from opwright.contract.model import LAYOUTS
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case, Refusal, Tensor
from opwright.testing.placement import Placement, place
from opwright.testing.recipe import Recipe

# (what is wrong, the changed arguments and outputs, the error)
_Fault = tuple[str, dict[str, Any], type[Exception]]


def _fault(name: str, what: str, value: Any, error: type[Exception] = ValueError) -> _Fault:
    """Of one argument or output."""
    return f"{name}-{what}", {name: value}, error


def _blank(dtype: str, shape: tuple[int, ...]) -> Tensor:
    return Tensor(dtype, shape, place(np.random.default_rng(0), shape, 1, "aligned"))


def _resized(tensor: Tensor, dim: int, size: int) -> Tensor:
    shape = list(tensor.shape)
    shape[dim] = size
    return _blank(tensor.dtype, tuple(shape))


def _dtype_faults(contract: Contract, base: Case, on_cuda: bool) -> Iterator[_Fault]:
    declared = contract.cuda_dtypes if on_cuda else contract.dtypes
    for name, tensor in base.tensors.items():
        own = {base.dtype if dtype == LEADING else dtype for dtype in contract.param(name).dtypes}
        allowed = declared if name == contract.leading.name else own
        for dtype in [*DTYPES, "complex64"]:
            if dtype not in allowed:
                yield _fault(name, dtype, _blank(dtype, tensor.shape), TypeError)


def _shape_faults(contract: Contract, base: Case) -> Iterator[_Fault]:
    if len(contract.signatures) > 1:
        return  # what one signature refuses, another may take
    signature = contract.signatures[0]
    if contract.reduces_axis:
        for name, tensor in list(base.tensors.items())[1:]:
            yield _fault(name, "rank", _blank(tensor.dtype, (2, *tensor.shape)))
            yield _fault(name, "batch", _resized(tensor, 0, tensor.shape[0] + 1))
        return
    batched = [
        name for name, t in base.tensors.items() if signature.patterns[name].batched and t.shape
    ]
    unseen = 2 + max(size for tensor in base.tensors.values() for size in (0, *tensor.shape))
    for name, tensor in base.tensors.items():
        pattern = signature.patterns[name]
        if pattern.dims:
            yield _fault(name, "scalar", _blank(tensor.dtype, ()))
        too_many = (1,) * 17 if pattern.batched else (1, 1, *tensor.shape)
        yield _fault(name, "rank", _blank(tensor.dtype, too_many))
        if name in batched[1:]:
            yield _fault(name, "batch", _resized(tensor, 0, unseen))
        is_image = contract.is_image(contract.param(name))
        if (
            is_image
            and name != contract.inputs[0].name
            and not any(owner == name for owner, _ in signature.symbols.values())
        ):
            yield _fault(name, "size", _resized(tensor, 0, tensor.shape[0] + 1000))
        for at, dim in enumerate(() if is_image else pattern.dims, -len(pattern.dims)):
            if signature.symbols.get(dim.size.symbol or "") != (name, at):
                yield _fault(name, f"size{at}", _resized(tensor, at, tensor.shape[at] + 1000))


def _image_faults(contract: Contract, base: Case) -> Iterator[_Fault]:
    name = contract.inputs[0].name
    for layout in LAYOUTS:
        for channels in range(7) if "C" in layout else [1]:
            if layout not in contract.layouts or channels not in contract.channels:
                shape = tuple(channels if letter == "C" else 9 for letter in layout)
                image = _blank(base.tensors[name].dtype, shape)
                yield f"{layout}-{channels}", {name: image, "layout": layout}, ValueError
    yield _fault("layout", "rank", "NHWC" if len(base.tensors[name].shape) != 4 else "HWC")


def _attribute_faults(contract: Contract, base: Case) -> Iterator[_Fault]:
    for param in contract.params:
        if not param.optional:
            yield _fault(param.name, "none", None, TypeError)
        if param.choices:
            yield _fault(param.name, "unknown", "unknown choice")
        if param.length:
            yield _fault(param.name, "long", (1,) * (param.length + 1))
    if contract.axis:
        rank = len(base.call.binding(contract).batch) + contract.reduces_axis
        yield "axis-high", {contract.axis: rank}, ValueError
        yield "axis-low", {contract.axis: -rank - 1}, ValueError


def _output_faults(contract: Contract, base: Case, on_cuda: bool) -> Iterator[_Fault]:
    elsewhere = CPU if on_cuda else CUDA
    for result, out in zip(contract.outputs, base.outputs, strict=True):
        name = result.name
        other_dtype = "int8" if out.dtype != "int8" else "uint8"
        yield _fault(name, "dtype", _blank(other_dtype, out.shape), TypeError)
        yield _fault(name, "rank", _blank(out.dtype, (1, *out.shape)))
        yield _fault(name, "device", replace(out, claimed_device=elsewhere))
        if max(out.shape, default=0) > 1:
            yield _fault(name, "size", _resized(out, -1, out.shape[-1] + 1))
            yield _fault(name, "expanded", replace(out, placement=Placement((0,) * len(out.shape))))
        for other, tensor in base.tensors.items() if contract.kind != "elementwise" else ():
            if (tensor.dtype, tensor.shape) == (out.dtype, out.shape) and other != result.updates:
                yield _fault(name, f"is-{other}", tensor)
    is_cpu_only = contract.cuda_dtypes and base.dtype not in contract.cuda_dtypes
    for name, tensor in base.tensors.items():
        error = TypeError if is_cpu_only and name == contract.leading.name else ValueError
        yield _fault(name, "device", replace(tensor, claimed_device=elsewhere), error)


def refusals(builder: CaseBuilder, recipe: Recipe, on_cuda: bool) -> Iterator[Case]:
    contract, base = builder.contract, builder.build(recipe)
    if base.refusal:
        return
    base = replace(base, outputs=tuple(replace(out, values=None) for out in base.outputs))
    faults = [
        *_dtype_faults(contract, base, on_cuda),
        *_shape_faults(contract, base),
        *(_image_faults(contract, base) if contract.kind == "image" else ()),
        *_attribute_faults(contract, base),
        *_output_faults(contract, base, on_cuda),
    ]
    for label, changes, error in faults:
        arguments = {name: changes.get(name, value) for name, value in base.arguments.items()}
        outputs = tuple(
            changes.get(r.name, out) for r, out in zip(contract.outputs, base.outputs, strict=True)
        )
        refusal = Refusal(error, tuple(changes))
        yield Case(f"{base.dtype}/refuse/{label}", base.dtype, arguments, outputs, refusal)
