"""How the generated code around a kernel calls it."""

from dataclasses import dataclass

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.schema import Param


@dataclass(frozen=True)
class Argument:
    """One parameter of the kernel."""

    name: str
    type: str  # in a CPU kernel; ends with a space or a star
    value: str  # for an attribute, its C expression in terms of `call`
    tensor: int | None = None  # for a tensor, its number in ow_call.tensors
    is_result: bool = False
    role: str = ""
    optional: bool = False
    source: int | None = None  # of a written argument, whose `tensor` is its new value

    @property
    def member(self) -> str:
        """An attribute's name in generated code."""
        return f"ow_arg_{self.name}"

    @property
    def is_seed(self) -> bool:
        return self.type == "ow_random "

    @property
    def view(self) -> str:
        """A tensor as a pointer to ow_tensor, which is NULL if it was left out."""
        address = f"&call->tensors[{self.tensor}]"
        return f"ow_optional({address})" if self.optional else address


def _attribute(contract: Contract, param: Param) -> Argument:
    k = contract.params.index(param)
    # Vector code multiplies by a float argument, which it cannot do with a wider type than its own.
    vectorised = contract.driver in ("elementwise", "rowwise", "fold") and not param.is_double
    kind, value = {
        "int": ("int64_t ", f"call->args[{k}].integer"),
        "bool": ("bool ", f"call->args[{k}].integer != 0"),
        "float": ("ow_scalar " if vectorised else "double ", f"call->args[{k}].real"),
        "str": ("int ", f"call->choices[{k}]"),
        "int[]": ("ow_ints ", f"call->args[{k}].ints"),
        "float[]": ("ow_floats ", f"call->args[{k}].floats"),
    }[param.type]
    if param.is_seed:
        kind, value = "ow_random ", f"(ow_random){{(uint64_t){value}}}"
    if param.optional and param.type != "str":
        kind, value = "const ow_value *", f"(call->args[{k}].none ? NULL : &call->args[{k}])"
    return Argument(param.name, kind, value)


def _has_own_size(contract: Contract, tensor: Param) -> bool:
    """Whether it is a table with a size that no image gives. A pointer would not tell it."""
    sources = (name for name, _ in contract.signatures[0].symbols.values())
    return contract.kind == "image" and tensor.name in sources


def _tensor(contract: Contract, given: Param) -> Argument:
    param = next((result for result in contract.results if result.updates == given.name), given)
    tensors = (*contract.inputs, *contract.results)
    is_result = param in contract.results
    role = contract.role(param) if contract.kind in ("rowwise", "reduction") else ""
    element = "ow_t" if param.dtypes == (LEADING,) else DTYPES[param.dtype_for("float32")].stored
    if is_result and role == "shared":
        element = "ow_real"
    vector = "ow_vec " if param.dtypes == (LEADING,) else "ow_position "
    kind = f"{'' if is_result else 'const '}{element} *"
    if contract.shares_kernel:
        kind = vector + "*" * is_result
    elif contract.kind == "custom":
        kind = "const ow_tensor *"
    elif contract.is_image(param) or _has_own_size(contract, param):
        kind = "ow_image "
    source = tensors.index(given) if given.alias else None
    return Argument(
        given.name, kind, "", tensors.index(param), is_result, role, param.optional, source
    )


def arguments(contract: Contract) -> list[Argument]:
    """The schema's arguments in order, then the results that are not those of written ones."""
    found = (
        _tensor(contract, param) if param.is_tensor else _attribute(contract, param)
        for param in (*contract.kernel_params, *contract.results)
        if not param.updates
    )
    return [argument for argument in found if argument.role != "model"]


def row_lengths(contract: Contract) -> dict[str, str]:
    """The sizes that a kernel of whole rows takes first, each with its C expression."""
    names = [tensor.name for tensor in contract.inputs]
    symbols = contract.signatures[0].symbols
    return {
        size: f"ow_row_length(call, {names.index(name)})" for size, (name, _) in symbols.items()
    }


def counted_tensor(contract: Contract) -> int:
    """The number of a result whose first dimension depends on data."""
    return len(contract.inputs) + list(map(contract.is_counted, contract.results)).index(True)


def runs_in_panels(contract: Contract) -> bool:
    """Whether a row-wise kernel can take one row in each lane: it must touch rows through vectors
    only.
    """
    return not contract.seed and all(
        a.role != "scalar" and not (a.is_result and a.role == "shared") for a in arguments(contract)
    )


def _device_element(contract: Contract, tensor: Argument) -> str:
    (dtype,) = contract.param(tensor.name).dtypes
    return "const " * (not tensor.is_result) + ("T" if dtype == LEADING else DTYPES[dtype].on_cuda)


def device_row(contract: Contract, argument: Argument) -> str:
    """A row-wise kernel.cu's argument, from an ow::RowOperands."""
    if argument.tensor is None:
        return (
            f"tensors.template random_of<T>({argument.member})"
            if argument.is_seed
            else argument.member
        )
    view = {"shared": "sums" if argument.is_result else "row"}.get(argument.role, argument.role)
    element = _device_element(contract, argument)
    if argument.source is not None:
        return (
            f"tensors.template updated_{view}_of<{element}>({argument.tensor}, {argument.source})"
        )
    return f"tensors.template {view}_of<{element}>({argument.tensor})"


def device_line(contract: Contract, argument: Argument) -> str:
    """Likewise for a kernel of whole rows, from an ow::Lines."""
    if argument.tensor is None:
        return f"ow_skip({argument.member}, lines.number)" if argument.is_seed else argument.member
    return f"lines.template of<{_device_element(contract, argument)}>({argument.tensor})"


def device_images(contract: Contract, tensor: Argument) -> str:
    """An image kernel.cu's view of a tensor."""
    view = "Images" if contract.is_image(contract.param(tensor.name)) else "Tables"
    return f"ow::{view}<{_device_element(contract, tensor)}>::of(call, {tensor.tensor})"
