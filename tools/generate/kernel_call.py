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

    @property
    def view(self) -> str:
        """A tensor as a pointer to ow_tensor, which is NULL if it was left out."""
        address = f"&call->tensors[{self.tensor}]"
        return f"ow_optional({address})" if self.optional else address


def _attribute(contract: Contract, param: Param) -> Argument:
    k = contract.params.index(param)
    # Vector code multiplies by a float argument, which it cannot do with a wider type than its own.
    vectorised = contract.kind in ("elementwise", "rowwise")
    kind, value = {
        "int": ("int64_t ", f"call->args[{k}].integer"),
        "bool": ("bool ", f"call->args[{k}].integer != 0"),
        "float": ("ow_scalar " if vectorised else "double ", f"call->args[{k}].real"),
        "str": ("int ", f"call->choices[{k}]"),
        "int[]": ("ow_ints ", f"call->args[{k}].ints"),
        "float[]": ("ow_floats ", f"call->args[{k}].floats"),
    }[param.type]
    if param.optional and param.type != "str":
        kind, value = "const ow_value *", f"(call->args[{k}].none ? NULL : &call->args[{k}])"
    return Argument(param.name, kind, value)


def _tensor(contract: Contract, param: Param) -> Argument:
    t = (*contract.inputs, *contract.results).index(param)
    is_result = param in contract.results
    role = contract.role(param) if contract.kind == "rowwise" else ""
    element = "ow_t" if param.dtypes == (LEADING,) else DTYPES[param.dtype_for("float32")].stored
    if is_result and role == "shared":
        element = "ow_real"
    kind = {
        "elementwise": "ow_vec *" if is_result else "ow_vec ",
        "rowwise": f"{'' if is_result else 'const '}{element} *",
        "image": "ow_image ",
        "custom": "const ow_tensor *",
    }[contract.kind]
    return Argument(param.name, kind, "", t, is_result, role, param.optional)


def arguments(contract: Contract) -> list[Argument]:
    """The schema's arguments in order, then the results."""
    return [
        _tensor(contract, param) if param.is_tensor else _attribute(contract, param)
        for param in (*contract.kernel_params, *contract.results)
    ]


def enumerations(contract: Contract) -> list[str]:
    """A kernel sees a string argument as its index, under a name like INTERPOLATION_BILINEAR."""
    return [
        f"enum {{ {', '.join(f'{param.name}_{choice}'.upper() for choice in param.choices)} }};"
        for param in contract.kernel_params
        if param.choices
    ]


def runs_in_panels(contract: Contract) -> bool:
    """Whether a row-wise kernel can take one row in each lane: it must touch rows through vectors
    only.
    """
    return all(
        a.role != "scalar" and not (a.is_result and a.role == "shared") for a in arguments(contract)
    )


def _device_element(contract: Contract, tensor: Argument) -> str:
    (dtype,) = contract.param(tensor.name).dtypes
    return "const " * (not tensor.is_result) + ("T" if dtype == LEADING else DTYPES[dtype].on_cuda)


def device_row(contract: Contract, tensor: Argument) -> str:
    """A row-wise kernel.cu's view of a tensor, from an ow::RowOperands."""
    view = {"shared": "sums" if tensor.is_result else "row"}.get(tensor.role, tensor.role)
    return f"tensors.template {view}_of<{_device_element(contract, tensor)}>({tensor.tensor})"


def device_images(contract: Contract, tensor: Argument) -> str:
    """An image kernel.cu's view of a tensor."""
    return f"ow::Images<{_device_element(contract, tensor)}>::of(call, {tensor.tensor})"
