"""What each kind of operator asks of its contract, so that its driver can serve it."""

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


def check_kind(fields: Fields, contract: Contract) -> None:
    for field, kind in _ONLY_FOR.items():
        if fields.raw.get(field) and contract.kind != kind:
            raise fields.error(
                field, f"it is only for {kind} operators", f'remove it, or set kind = "{kind}"'
            )
    if contract.kind == "custom":
        return
    if len(contract.signatures) > 1:
        raise fields.error("shapes", "there are several", f"give one dict, {_OR_CUSTOM}")
    {"elementwise": _elementwise, "rowwise": _rowwise, "image": _image}[contract.kind](
        fields, contract
    )


def _expect_one_shape(fields: Fields, contract: Contract) -> None:
    if any(pattern.text != "[...]" for pattern in contract.signatures[0].patterns.values()):
        raise fields.error(
            "shapes", 'every tensor here has the shape "[...]"', f"remove the field, {_OR_CUSTOM}"
        )


def _expect_plain_attributes(fields: Fields, contract: Contract) -> None:
    """These kinds hand their attributes to device code, where a pointer to the host's is no use."""
    for param in contract.attributes:
        if param.type.endswith("[]") or (param.optional and param.type != "str"):
            raise fields.error(
                "schema",
                f"`{param.name}` is a list or optional",
                f"make it a plain number, {_OR_CUSTOM}",
            )


def _elementwise(fields: Fields, contract: Contract) -> None:
    _expect_plain_attributes(fields, contract)
    _expect_one_shape(fields, contract)
    if fields.raw.get("tensor_dtypes"):
        raise fields.error(
            "tensor_dtypes", "elementwise tensors share a dtype", f"remove it, {_OR_CUSTOM}"
        )
    if any(tensor.optional for tensor in contract.inputs):
        raise fields.error(
            "schema", "an elementwise tensor is optional", f"remove the `?`, {_OR_CUSTOM}"
        )
    if contract.inplace and len(contract.results) > 1:
        raise fields.error("inplace", "there are several results", "remove it")


def _rowwise(fields: Fields, contract: Contract) -> None:
    _expect_plain_attributes(fields, contract)
    if whole := [name for name in contract.dtypes if not DTYPES[name].floating]:
        raise fields.error("dtypes", f"{whole[0]} is not floating", f"remove it, {_OR_CUSTOM}")
    if contract.axis:
        integers = [p.name for p in contract.params if p.type == "int" and not p.optional]
        if contract.axis not in integers:
            raise fields.error(
                "axis",
                f"`{contract.axis}` is no int argument",
                choose_from(contract.axis, integers),
            )
        if contract.broadcast:
            raise fields.error("broadcast", "it does not go with `axis`", "remove one")
        _expect_one_shape(fields, contract)
    else:
        patterns = contract.signatures[0].patterns
        length = next(iter(contract.signatures[0].symbols), "D")
        allowed = (f"[..., {length}]", f"[{length}]", "[...]")
        if patterns[contract.leading.name].text != allowed[0] or any(
            p.text not in allowed for p in patterns.values()
        ):
            fix = (
                f'give `{contract.leading.name}` "{allowed[0]}" and the others one of '
                f"{', '.join(allowed)}"
            )
            raise fields.error(
                "shapes", "they do not describe rows of one length", f"{fix}, {_OR_CUSTOM}"
            )
    for tensor in (*contract.inputs, *contract.results):
        if tensor.dtypes != (LEADING,) and (
            contract.role(tensor) != "scalar" or len(tensor.dtypes) > 1
        ):
            fix = f'keep it to one dtype, for a tensor of shape "[...]", {_OR_CUSTOM}'
            raise fields.error("tensor_dtypes", f"`{tensor.name}` has dtypes of its own", fix)


def _image(fields: Fields, contract: Contract) -> None:
    fields.required("layouts", list, '["HWC", "NHWC", "CHW", "NCHW"]')
    fields.required("channels", list, "[1, 3, 4]")
    if len(contract.inputs) > 1 or len(contract.results) > 1:
        raise fields.error(
            "schema",
            "an image operator takes one tensor and returns one",
            f"change it, {_OR_CUSTOM}",
        )
    if any(p.batched or len(p.dims) != 3 for p in contract.signatures[0].patterns.values()):
        raise fields.error(
            "shapes",
            "they are not those of one image",
            'write "[H, W, C]": layouts and batches follow',
        )
    if "HW" in contract.layouts and 1 not in contract.channels:
        raise fields.error(
            "layouts", "HW is an image of one channel", "remove it, or add 1 to `channels`"
        )
    if given := contract.result_layout:
        arguments = {p.name: p.choices for p in contract.options if not p.optional}
        for layout in arguments.get(given, [given]):
            if layout not in _RESULT_LAYOUTS:
                fix = f"name one of {', '.join(_RESULT_LAYOUTS)}, or a str argument with no others"
                raise fields.error("result_layout", f"`{layout}` is no layout of a result", fix)
