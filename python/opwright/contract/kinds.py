"""What each kind of operator asks of its contract, so that its driver can serve it."""

from collections.abc import Iterator

from opwright.contract.dtypes import DTYPES, FLOAT8, LEADING
from opwright.contract.errors import choose_from
from opwright.contract.fields import Fields
from opwright.contract.model import (
    COUNT,
    EXPAND,
    LAYOUTS,
    MAX_PARAMS,
    MAX_RESULTS,
    MAX_TENSORS,
    Contract,
)

_ONLY_FOR = {
    "axis": ("rowwise", "reduction"),
    "keepdim": ("reduction",),
    "whole_rows": ("reduction",),
    "layouts": ("image",),
    "channels": ("image",),
    "prepare": ("image",),
    "whole_pixels": ("image",),
    "statistic": ("image",),
    "result_layout": ("image",),
    "lies_like": ("custom",),
    "at_most": ("custom",),
    "contiguous": ("custom",),
}
_RESULT_LAYOUTS = tuple(layout for layout in LAYOUTS if "C" in layout)
_OR_CUSTOM = 'or use kind = "custom"'
_Faults = Iterator[tuple[str, str, str]]  # each is a field, its problem and the fix


def check_kind(fields: Fields, contract: Contract) -> None:
    for fault in _faults(fields, contract):
        raise fields.error(*fault)


def _faults(fields: Fields, contract: Contract) -> _Faults:
    for field, kinds in _ONLY_FOR.items():
        if fields.raw.get(field) and contract.kind not in kinds:
            fix = f'remove it, or set kind = "{kinds[0]}"'
            yield field, f"it is only for {' and '.join(kinds)} operators", fix
    if contract.inplace and contract.kind != "elementwise" and not contract.written:
        fix = "write `Tensor(a!)` for each argument that it overwrites"
        yield "inplace", "without a written argument it is only for elementwise operators", fix
    if contract.no_cpu and not contract.cuda_dtypes:
        yield "no_cpu", "there is no CUDA kernel either", "remove it, or `no_cuda`"
    if contract.no_cpu and fields.raw.get("modules"):
        yield "no_cpu", "it is not supported for an operator in modules", "remove it"
    if contract.seed and contract.driver in ("fold", "image", "image_set"):
        yield "seed", "it is not supported in images and folds", f"remove it, {_OR_CUSTOM}"
    is_sum = contract.reduces_axis and contract.driver == "fold" and len(contract.results) == 1
    if contract.expands and not is_sum:
        problem = f"{EXPAND} is only for a fold along an axis, with one result"
        yield "backward", problem, "name a backward operator"
    if fields.raw.get("modules") and (contract.written or contract.counted or contract.seed):
        problem = "they are not supported beside `seed`, `at_most` or a written argument"
        yield "modules", problem, "write kernel.c whole"
    if fields.raw.get("modules") and not set(contract.dtypes).isdisjoint(FLOAT8):
        yield "modules", "they are not supported beside float8", "write kernel.c whole"
    if contract.kind != "custom" and len(contract.signatures) > 1:
        yield "shapes", "there are several", f"give one dict, {_OR_CUSTOM}"
    yield from _CHECKS[contract.kind](fields, contract)


def _custom(fields: Fields, contract: Contract) -> _Faults:
    if not (size := contract.counted):
        return
    if contract.written:
        yield "at_most", "it is not supported beside a written argument", "return a new tensor"
    tensors = len(contract.inputs) + len(contract.outputs)
    if len(contract.outputs) > MAX_RESULTS or tensors > MAX_TENSORS:
        yield "schema", "it has no room for the count", "remove a result"
    if any(param.name == COUNT.name for param in (*contract.params, *contract.results)):
        yield "schema", f"`{COUNT.name}` is the name that C gives to {size}", "choose another"
    wanted = {result.name for result in contract.results if contract.is_counted(result)}
    for signature in contract.signatures:
        places = {
            (name, at + pattern.batched, dim.size.text)
            for name, pattern in signature.patterns.items()
            for at, dim in enumerate(pattern.dims)
            if size in dim.size.names
        }
        if not wanted or places != {(name, 0, size) for name in wanted}:
            problem = f"{size} is not just the first dimension of results, which is not supported"
            yield "at_most", problem, f'write such a result as "[{size}]" or "[{size}, 4]"'


def _axis(contract: Contract) -> _Faults:
    for field, kind in (("axis", "int"), ("keepdim", "bool")):
        allowed = [p.name for p in contract.params if p.type == kind and not p.optional]
        if (name := getattr(contract, field)) and name not in allowed:
            yield field, f"`{name}` is no {kind} argument", choose_from(name, allowed)
    if contract.axis and contract.broadcast:
        yield "broadcast", "it does not go with `axis`", "remove one"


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
        yield (
            "tensor_dtypes",
            "elementwise tensors share a dtype",
            'remove it, or use kind = "rowwise"',
        )
    if contract.seed and len(contract.inputs) + len(contract.results) == MAX_TENSORS:
        yield "seed", "the positions count as one more tensor", "remove one"
    if any(tensor.optional for tensor in contract.inputs):
        yield "schema", "an elementwise tensor is optional", f"remove the `?`, {_OR_CUSTOM}"
    if contract.inplace and len(contract.results) > 1 and not contract.written:
        yield "inplace", "there are several results", "remove it"


def _rowwise(fields: Fields, contract: Contract) -> _Faults:
    yield from _plain_attributes(contract)
    if whole := [name for name in contract.dtypes if not DTYPES[name].floating]:
        yield "dtypes", f"{whole[0]} is not floating", f"remove it, {_OR_CUSTOM}"
    yield from _axis(contract)
    if contract.axis:
        if contract.seed:
            yield "seed", "it is not supported beside `axis`", "take rows along the last dimension"
        yield from _one_shape(contract)
    else:
        patterns = contract.signatures[0].patterns
        length = next(iter(contract.signatures[0].symbols), "D")
        allowed = (f"[..., {length}]", f"[{length}]", "[...]")
        leading, texts = contract.leading.name, {pattern.text for pattern in patterns.values()}
        if patterns[leading].text != allowed[0] or not texts <= set(allowed):
            fix = f'give `{leading}` "{allowed[0]}" and the others one of {", ".join(allowed)}'
            yield "shapes", "they do not describe rows of one length", f"{fix}, {_OR_CUSTOM}"
    for tensor in contract.written:
        if contract.role(tensor) == "shared":
            problem = f"every row would write to `{tensor.name}`, which is not supported"
            yield "shapes", problem, f"return a sum over the rows, {_OR_CUSTOM}"
    for tensor in (*contract.inputs, *contract.results):
        role = contract.role(tensor)
        if tensor.dtypes == (LEADING,) or (role == "scalar" and len(tensor.dtypes) == 1):
            continue
        is_summed = role == "shared" and tensor in contract.results
        if (
            is_summed
            or len(tensor.dtypes) > 1
            or any(DTYPES[name].computed != "float" for name in (*tensor.dtypes, *contract.dtypes))
        ):
            fix = (
                "give it one dtype. A row and the call must then be float32 or narrower floats, "
                f"and a sum over rows has the call's dtype; {_OR_CUSTOM}"
            )
            yield "tensor_dtypes", f"`{tensor.name}` has dtypes of its own", fix


def _fold(contract: Contract) -> _Faults:
    or_whole = "or set whole_rows = True"
    if contract.written:
        yield "schema", "a fold writes to no argument", f"return a new tensor, {or_whole}"
    if narrow := [d for d in contract.dtypes if not DTYPES[d].floating and DTYPES[d].bits < 32]:
        yield "dtypes", f"a fold of {narrow[0]} is not supported", f"remove it, {or_whole}"
    if any(tensor.optional for tensor in contract.inputs):
        yield "schema", "an optional tensor is not supported in a fold", f"require it, {or_whole}"
    for tensor in (*contract.inputs, *contract.results):
        is_position = contract.axis and tensor in contract.results and tensor.dtypes == ("int64",)
        if tensor.dtypes != (LEADING,) and not is_position:
            problem = "a fold's tensors share a dtype, but for int64 positions along an `axis`"
            yield "tensor_dtypes", problem, f"remove `{tensor.name}`, {or_whole}"
    patterns = contract.signatures[0].patterns
    inputs, results = (
        {patterns[t.name].text for t in each} for each in (contract.inputs, contract.results)
    )
    if contract.axis:
        if len(inputs) > 1 or inputs == {"[]"} or results != {"[]"}:
            problem = "a fold takes rows of one length, and gives one value of each result"
            yield "shapes", problem, f'write "[D]" and "[]", {or_whole}'
    elif (
        inputs != {"[...]"}
        or len(results) > 1
        or contract.role(contract.inputs[0]) == "model"
        or not (
            results == {"[]"} or results <= {f"like({tensor.name})" for tensor in contract.inputs}
        )
    ):
        fix = 'write "[...]" for the inputs, and "[]" or "like(a later input)" for the results'
        yield "shapes", "they do not suit a reduction without `axis`", fix


def _reduction(fields: Fields, contract: Contract) -> _Faults:
    yield from _plain_attributes(contract)
    yield from _axis(contract)
    patterns = contract.signatures[0].patterns.values()
    if not contract.axis and (contract.whole_rows or contract.keepdim):
        yield "axis", "it is missing", "name the int argument that selects the dimension"
    if contract.axis and any(
        p.batched or p.like or len(p.dims) > 1 or any(dim.or_one for dim in p.dims)
        for p in patterns
    ):
        fix = 'write "[D]" for a row, "[k]" for a row of another length, and "[]" for one value'
        yield "shapes", "they are not those of one row", fix
    if any(len(tensor.dtypes) > 1 for tensor in contract.inputs):
        yield "tensor_dtypes", "a choice of dtypes is not supported", f"give one, {_OR_CUSTOM}"
    if not contract.whole_rows:
        yield from _fold(contract)


def _image(fields: Fields, contract: Contract) -> _Faults:
    fields.required("layouts", list, '["HWC", "NHWC", "CHW", "NCHW"]')
    fields.required("channels", list, "[1, 3, 4]")
    patterns = contract.signatures[0].patterns.values()
    if not contract.is_image(contract.inputs[0]) or any(
        p.batched or p.like or len(p.dims) > 3 or any(dim.or_one for dim in p.dims)
        for p in patterns
    ):
        fix = (
            'write "[H, W, C]" for an image, which the first argument is, and up to two sizes for '
            "any other tensor: layouts and batches follow"
        )
        yield "shapes", "they are not those of one image", fix
    if contract.driver == "image_set":
        if len(contract.params) + len(contract.results) > MAX_PARAMS:
            yield "schema", "it is too long", f"keep to {MAX_PARAMS - 1} arguments and results"
        if any(len(tensor.dtypes) > 1 for tensor in contract.inputs):
            yield "tensor_dtypes", "a choice of dtypes is not supported", f"give one, {_OR_CUSTOM}"
        only, *others = contract.results
        if contract.result_layout and (others or only.updates or not contract.is_image(only)):
            yield "result_layout", "it is only for one new image", "remove it"
    if "HW" in contract.layouts and 1 not in contract.channels:
        yield "layouts", "HW is an image of one channel", "remove it, or add 1 to `channels`"
    if given := contract.result_layout:
        arguments = {p.name: p.choices for p in contract.options if not p.optional}
        for layout in arguments.get(given, [given]):
            if layout not in _RESULT_LAYOUTS:
                fix = f"name one of {', '.join(_RESULT_LAYOUTS)}, or a str argument with no others"
                yield "result_layout", f"`{layout}` is no layout of a result", fix


_CHECKS = {
    "elementwise": _elementwise,
    "rowwise": _rowwise,
    "reduction": _reduction,
    "image": _image,
    "custom": _custom,
}
