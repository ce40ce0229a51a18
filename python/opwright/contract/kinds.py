"""What each kind of operator asks of its contract, so that its driver can serve it."""

from collections.abc import Iterator

from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.errors import choose_from
from opwright.contract.fields import Fields
from opwright.contract.model import LAYOUTS, Contract

_ONLY_FOR = {
    "axis": "rowwise",
    "layouts": "image",
    "channels": "image",
    "prepare": "image",
    "whole_pixels": "image",
    "result_layout": "image",
    "inplace": "elementwise",
    "lies_like": "custom",
}
_RESULT_LAYOUTS = tuple(layout for layout in LAYOUTS if "C" in layout)
_OR_CUSTOM = 'or use kind = "custom"'
_Faults = Iterator[tuple[str, str, str]]  # each is a field, its problem and the fix


def check_kind(fields: Fields, contract: Contract) -> None:
    for fault in _faults(fields, contract):
        raise fields.error(*fault)


def _faults(fields: Fields, contract: Contract) -> _Faults:
    for field, kind in _ONLY_FOR.items():
        if fields.raw.get(field) and contract.kind != kind:
            yield field, f"it is only for {kind} operators", f'remove it, or set kind = "{kind}"'
    if contract.kind == "custom":
        return
    if len(contract.signatures) > 1:
        yield "shapes", "there are several", f"give one dict, {_OR_CUSTOM}"
    checks = {"elementwise": _elementwise, "rowwise": _rowwise, "image": _image}
    yield from checks[contract.kind](fields, contract)


def _one_shape(contract: Contract) -> _Faults:
    if any(pattern.text != "[...]" for pattern in contract.signatures[0].patterns.values()):
        yield "shapes", 'every tensor here has the shape "[...]"', f"remove the field, {_OR_CUSTOM}"


def _plain_attributes(contract: Contract) -> _Faults:
    """These kinds hand their attributes to device code, where a pointer to the host's is no use."""
    for param in contract.attributes:
        if param.type.endswith("[]") or (param.optional and param.type != "str"):
            fix = f"make it a plain number, {_OR_CUSTOM}"
            yield "schema", f"`{param.name}` is a list or optional", fix


def _elementwise(fields: Fields, contract: Contract) -> _Faults:
    yield from _plain_attributes(contract)
    yield from _one_shape(contract)
    if fields.raw.get("tensor_dtypes"):
        yield "tensor_dtypes", "elementwise tensors share a dtype", f"remove it, {_OR_CUSTOM}"
    if any(tensor.optional for tensor in contract.inputs):
        yield "schema", "an elementwise tensor is optional", f"remove the `?`, {_OR_CUSTOM}"
    if contract.inplace and len(contract.results) > 1:
        yield "inplace", "there are several results", "remove it"


def _rowwise(fields: Fields, contract: Contract) -> _Faults:
    yield from _plain_attributes(contract)
    if whole := [name for name in contract.dtypes if not DTYPES[name].floating]:
        yield "dtypes", f"{whole[0]} is not floating", f"remove it, {_OR_CUSTOM}"
    if contract.axis:
        integers = [p.name for p in contract.params if p.type == "int" and not p.optional]
        if contract.axis not in integers:
            fix = choose_from(contract.axis, integers)
            yield "axis", f"`{contract.axis}` is no int argument", fix
        if contract.broadcast:
            yield "broadcast", "it does not go with `axis`", "remove one"
        yield from _one_shape(contract)
    else:
        patterns = contract.signatures[0].patterns
        length = next(iter(contract.signatures[0].symbols), "D")
        allowed = (f"[..., {length}]", f"[{length}]", "[...]")
        leading, texts = contract.leading.name, {pattern.text for pattern in patterns.values()}
        if patterns[leading].text != allowed[0] or not texts <= set(allowed):
            fix = f'give `{leading}` "{allowed[0]}" and the others one of {", ".join(allowed)}'
            yield "shapes", "they do not describe rows of one length", f"{fix}, {_OR_CUSTOM}"
    for tensor in (*contract.inputs, *contract.results):
        if tensor.dtypes != (LEADING,) and (
            contract.role(tensor) != "scalar" or len(tensor.dtypes) > 1
        ):
            fix = f'keep it to one dtype, for a tensor of shape "[...]", {_OR_CUSTOM}'
            yield "tensor_dtypes", f"`{tensor.name}` has dtypes of its own", fix


def _image(fields: Fields, contract: Contract) -> _Faults:
    fields.required("layouts", list, '["HWC", "NHWC", "CHW", "NCHW"]')
    fields.required("channels", list, "[1, 3, 4]")
    if len(contract.inputs) > 1 or len(contract.results) > 1:
        fix = f"change it, {_OR_CUSTOM}"
        yield "schema", "an image operator takes one tensor and returns one", fix
    if any(p.batched or len(p.dims) != 3 for p in contract.signatures[0].patterns.values()):
        fix = 'write "[H, W, C]": layouts and batches follow'
        yield "shapes", "they are not those of one image", fix
    if "HW" in contract.layouts and 1 not in contract.channels:
        yield "layouts", "HW is an image of one channel", "remove it, or add 1 to `channels`"
    if given := contract.result_layout:
        arguments = {p.name: p.choices for p in contract.options if not p.optional}
        for layout in arguments.get(given, [given]):
            if layout not in _RESULT_LAYOUTS:
                fix = f"name one of {', '.join(_RESULT_LAYOUTS)}, or a str argument with no others"
                yield "result_layout", f"`{layout}` is no layout of a result", fix
