"""The files that a new operator starts with."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opwright.contract.model import PLACEHOLDER
from opwright.contract.names import check_operator_name
from tools import workspace
from tools.generate.rendering import templates_in

# Each with its contract's kind, its tensors, and the pattern of a result.
KINDS = {
    "unary": ("elementwise", ("x",), ""),
    "binary": ("elementwise", ("a", "b"), ""),
    "rowwise": ("rowwise", ("x",), "[..., D]"),
    "reduction": ("reduction", ("x",), "[]"),
    "whole_rows": ("reduction", ("x",), "[D]"),
    "image": ("image", ("x",), "[H, W, C]"),
    "masked": ("image", ("x", "mask"), "[H, W, C]"),
    "statistic": ("image", ("x",), "[H, W, C]"),
    "custom": ("custom", ("x",), "[...]"),
    "counted": ("custom", ("x",), "[K]"),
}
_NOT_WITH = {
    "--backward": ("image", "masked", "statistic", "counted"),
    "--inplace": ("reduction", "statistic", "counted"),
    "--seed": ("reduction", "image", "masked", "statistic"),
}
SPEC_FIELDS = {
    "brief": "one sentence on what it computes",
    "reference": "the function or formula that it follows",
    "approval": "where this specification was agreed",
}
TEMPLATES = templates_in(Path(__file__).parent / "templates")


def _starlark(text: str) -> str:
    return json.dumps(
        "".join(char if char.isprintable() else " " for char in text), ensure_ascii=False
    )


def _each(names: Sequence[str], pattern: str) -> str:
    return ", ".join(map(pattern.format, names))


def _declare(function: str, parameters: str) -> str:
    """A C function's head, in lines as clang-format would fill them."""
    items = f"{function}({parameters})".replace(" ", "\0").replace(",\0", ", ")
    indent = " " * (len(function) + 1)
    return textwrap.fill(items, 98, subsequent_indent=indent).replace("\0", " ")


TEMPLATES.filters |= {"each": _each, "starlark": _starlark}
TEMPLATES.globals |= {
    "declare": _declare,
    "own": workspace.own_file,
    "repository": workspace.REPOSITORY,
}


@dataclass(frozen=True)
class Signature:
    """What a reference and an example show of an operator."""

    variety: str
    tensors: tuple[str, ...]
    results: tuple[str, ...]
    scalars: Mapping[str, float]  # with the example's values
    shapes: Mapping[str, str]
    dtypes: Mapping[str, str]
    bench: Mapping[str, tuple[int, ...]]
    condition: str
    remark: str
    imports: str  # Python, as `call` is
    call: str
    is_torch: bool

    @property
    def dtype(self) -> str:
        """That which picks the kernel."""
        given = [self.dtypes[name] for name in self.tensors]
        return next((dtype for dtype in given if "float" in dtype), given[0])


@dataclass(frozen=True)
class Operator:
    """One op_library of the new package."""

    name: str
    stem: str  # before the name of each of its files
    variety: str  # one of KINDS
    tensors: tuple[str, ...]
    results: tuple[str, ...]  # none if it writes to its first tensor
    brief: str  # in Starlark, as is `reference`
    reference: str
    reduces: bool = False  # whether it, or its forward operator, takes a row to one value
    seeded: bool = False
    found: Signature | None = None

    @property
    def kind(self) -> str:
        return KINDS[self.variety][0]

    @property
    def out(self) -> str:
        """The first tensor that a kernel writes."""
        return (self.results or self.tensors)[0]

    @property
    def files(self) -> list[str]:
        is_shared = self.kind == "elementwise" or self.variety == "reduction"
        return ["kernel.c", "reference.py", "peers.py"] + ["kernel.cu"] * (not is_shared)

    @property
    def attributes(self) -> dict[str, str]:
        """By name, as in the schema."""
        if self.found:
            scalars = self.found.scalars.items()
            return {name: f"{type(value).__name__} {name}={value!r}" for name, value in scalars}
        found = {"dim": "int dim=-1"} if self.kind == "reduction" else {}
        found |= {"keepdim": "bool keepdim=False"} if self.reduces else {}
        return found | ({"seed": "int? seed=None"} if self.seeded else {})

    @property
    def schema(self) -> str:
        written = f"Tensor{'' if self.results else '(a!)'} {self.tensors[0]}"
        params = [written, *(f"Tensor {x}" for x in self.tensors[1:]), *self.attributes.values()]
        results = "Tensor" if len(self.results) == 1 else f"({_each(self.results, 'Tensor {}')})"
        return f"({', '.join(params)}) -> {results}"

    @property
    def shapes(self) -> dict[str, str]:
        if self.found:
            return dict(self.found.shapes)
        result = KINDS[self.variety][2]
        given = {"[]": "[D]", "[K]": "[N]"}.get(result, result)
        own = {"mask": "[H, W, 1]", "grad": "[]" if self.reduces else given}
        shapes = {x: own.get(x, given) for x in self.tensors}
        if len(self.results) > 1:
            return shapes | {y: f"like({y.removeprefix('grad_')})" for y in self.results}
        return shapes | ({"return": result} if self.results else {})

    def in_kernel(self, given: str, written: str) -> str:
        """A kernel's parameters, from the types of a tensor that is read and one that is not."""
        inputs = [(written if x == self.out else given) + x for x in self.tensors]
        seed = ["auto seed" if given == "auto " else "ow_random seed"] * self.seeded
        types = {
            int: "int64_t",
            bool: "bool",
            float: "double" if self.kind == "custom" else "ow_scalar",
        }
        for name, value in self.found.scalars.items() if self.found else ():
            inputs.append(f"{'auto' if given == 'auto ' else types[type(value)]} {name}")
        return ", ".join([*inputs, *seed, *(written + y for y in self.results)])

    def in_python(self, tensor: str) -> str:
        """The parameters and the results of a function, from the type of a tensor."""
        types = {name: text.split()[0].rstrip("?") for name, text in self.attributes.items()}
        params = (f"{k}: {v}" for k, v in (dict.fromkeys(self.tensors, tensor) | types).items())
        results = f"tuple[{_each(self.results, tensor)}]" if len(self.results) > 1 else tensor
        head = f"({', '.join(params)}) -> {results}"
        return head if len(head) < 80 else head.replace("(", "(\n    ", 1).replace(")", "\n)", 1)


def _backward_of(forward: Operator, reference: str) -> Operator:
    name, is_binary = f"{forward.name}_backward", len(forward.tensors) > 1
    check_operator_name(name)
    inputs = " and ".join(f"`{tensor}`" for tensor in forward.tensors)
    # The gradient of an operand that was broadcast is a sum, which is not elementwise.
    variety = {"binary": "custom", "reduction": "whole_rows"}.get(forward.variety, forward.variety)
    return replace(
        forward,
        name=name,
        stem="backward_",
        variety=variety,
        tensors=("grad", *forward.tensors),
        results=tuple(f"grad_{tensor}" for tensor in forward.tensors) if is_binary else ("out",),
        brief=_starlark(
            f"The gradient{'s' * is_binary} of {forward.name} with respect to {inputs}, given that "
            "of its result."
        ),
        reference=_starlark(f"the derivative of {reference}"),
    )


def with_placeholders(spec: dict[str, str]) -> dict[str, str]:
    return {
        field: spec.get(field) or f"{PLACEHOLDER}: {hint}" for field, hint in SPEC_FIELDS.items()
    }


def skeleton(
    name: str,
    kind: str,
    bare: bool,
    options: Sequence[str],
    spec: dict[str, str],
    found: Signature | None = None,
) -> dict[str, str]:
    """Each file's name and text."""
    for option in options:
        if kind in _NOT_WITH[option]:
            raise ValueError(f"{option} does not go with --kind {kind}. Drop it, or use custom.")
    texts, backward = with_placeholders(spec), "--backward" in options
    forward = Operator(
        name=name,
        stem="",
        variety=kind,
        tensors=KINDS[kind][1],
        results=() if "--inplace" in options else ("out",),
        reduces=kind == "reduction",
        seeded="--seed" in options,
        brief=_starlark(texts["brief"]),
        reference=_starlark(texts["reference"]),
    )
    if found:
        forward = replace(
            forward,
            variety=found.variety,
            tensors=found.tensors,
            results=found.results,
            found=found,
        )
    operators = [forward, _backward_of(forward, texts["reference"])] if backward else [forward]

    def render(file: str, **context: object) -> str:
        return TEMPLATES.get_template(f"{file}.j2").render(todo=PLACEHOLDER, **context)

    build = render(
        "BUILD.bazel", operators=operators, bare=bare, approval=_starlark(texts["approval"])
    )
    return {"BUILD.bazel": build} | {
        op.stem + file: render(file, op=op) for op in operators for file in op.files
    }
