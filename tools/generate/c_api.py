"""An operator's public C functions, and its description for the runtime."""

from collections.abc import Iterable

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.schema import Param

# Schema type: (its C type, its member of ow_value, its ow_param_type)
_TYPES = {
    "Tensor": ("const DLTensor *", "tensor", "OW_TENSOR"),
    "int": ("int64_t ", "integer", "OW_INT"),
    "float": ("double ", "real", "OW_FLOAT"),
    "bool": ("bool ", "integer", "OW_BOOL"),
    "str": ("const char *", "text", "OW_CHOICE"),
    "int[]": ("ow_ints ", "ints", "OW_INTS"),
    "float[]": ("ow_floats ", "floats", "OW_FLOATS"),
}
_ROLES = {
    "row": "OW_ROW",
    "shared": "OW_ROW_SHARED",
    "scalar": "OW_ROW_SCALAR",
    "model": "OW_WHOLE",
}


def _is_boxed(param: Param) -> bool:
    """An optional number is passed by pointer, with NULL for none."""
    return param.optional and not _TYPES[param.type][0].endswith("*")


def declarations(params: Iterable[Param]) -> str:
    return ", ".join(
        f"const {_TYPES[p.type][0]}*{p.name}" if _is_boxed(p) else f"{_TYPES[p.type][0]}{p.name}"
        for p in params
    )


def values(params: Iterable[Param], owner: str = "") -> str:
    """The initialiser of an array of ow_value. `owner` comes before each name."""

    def value(p: Param) -> str:
        member, name = _TYPES[p.type][1], owner + p.name
        if _is_boxed(p):
            return f"{{.none = !{name}, .{member} = {name} ? *{name} : 0}}"
        return f"{{.{member} = {name}}}"

    return f"{{{', '.join(map(value, params))}}}"


def dtype_mask(names: Iterable[str]) -> str:
    bits = [
        "OW_LEADING_DTYPE" if name == LEADING else f"OW_DTYPE_BIT({DTYPES[name].enumerator})"
        for name in names
    ]
    return " | ".join(bits) or "0"


def further_dtypes(contract: Contract) -> int:
    """How many columns its table of kernels needs after OW_USUAL_DTYPES."""
    last, *own = map(list(DTYPES).index, ["bool", *contract.dtypes])
    return max(last, *own) - last


def new_outputs(contract: Contract) -> tuple[Param, ...]:
    """Those that the writing form has no argument for."""
    return tuple(r for r, to in zip(contract.results, contract.destinations, strict=True) if not to)


def in_place_outputs(contract: Contract) -> str:
    return ", ".join(
        to or r.name for r, to in zip(contract.results, contract.destinations, strict=True)
    )


def descriptor(contract: Contract, param: Param) -> str:
    """The initialiser of an ow_param."""
    parts = [f'.name = "{param.name}"', f".type = {_TYPES[param.type][2]}"]
    if param.optional:
        parts.append(".optional = true")
    if param.is_seed and param.has_default:
        parts.append(".is_drawn = true")
    if param.name in contract.contiguous:
        parts.append(".contiguous = true")
    if param.updates:
        parts.append(f".updates = 1 + {contract.inputs.index(contract.param(param.updates))}")
    counts = {"length": param.length, "repeats": param.repeats, "columns": param.columns}
    parts += [f".{name} = {count}" for name, count in counts.items() if count]
    if param.choices:
        names = "".join(f'"{choice}", ' for choice in param.choices)
        parts.append(f".choices = (const char *const[]){{{names}NULL}}")
    if param.is_tensor:
        parts.append(f".dtypes = {dtype_mask(param.dtypes)}")
        if param in contract.results and (model := contract.model_of(param)):
            parts.append(f".lies_like = 1 + {contract.inputs.index(contract.param(model))}")
        if contract.kind in ("rowwise", "reduction"):
            parts.append(f".role = {_ROLES[contract.role(param)]}")
        if contract.kind == "image" and not contract.is_image(param):
            parts.append(".role = OW_TABLE")
    return f"{{{', '.join(parts)}}}"
