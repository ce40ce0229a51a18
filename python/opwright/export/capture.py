"""A module or an ExportedProgram, with its examples, as flat lists."""

import contextlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.overrides import TorchFunctionMode

from opwright._torch import compat
from opwright.export import names
from opwright.export.errors import ExportError, from_torch
from opwright.export.transformers_types import teaching_torch
from opwright.quantization import torchao

_IN_PLACE = re.compile(r"[a-z]\w*_|__(setitem|i(add|sub|mul|\w*div|mod|pow|and|x?or|.shift))__")
_KINDS = {
    InputKind.PARAMETER: "parameter",
    InputKind.BUFFER: "buffer",
    InputKind.USER_INPUT: "input",
}


@dataclass(frozen=True)
class Argument:
    """One of the exported graph's placeholders."""

    kind: str  # "input", "parameter", "buffer" or "constant"
    label: str
    traced: Any  # a fake tensor, a SymInt or a plain value
    value: Any  # the weight, or the example
    dims: Any = None  # its part of `dynamic_shapes`

    @property
    def is_variable(self) -> bool:
        """Any other is fixed at its example's value."""
        return isinstance(self.traced, torch.Tensor | torch.SymInt)

    def __str__(self) -> str:
        return f"the {self.kind} {self.label}"


@dataclass(frozen=True)
class Captured:
    program: ExportedProgram
    arguments: list[Argument]
    output_labels: list[str]
    # Takes the arguments that the model changes. Gives its outputs, then their new values.
    run_eagerly: Callable[[Sequence[Argument]], list[Any]]
    model: torch.nn.Module | None  # None if only the program was given

    @property
    def inputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.kind == "input"]


def _examples(given: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(given, torch.Tensor):
        given = (given,)
    if not isinstance(given, tuple | list | Mapping):
        raise TypeError(
            f"example_inputs is a {type(given).__name__}; supported: a tuple of arguments, or a "
            "dict of keyword arguments"
        )
    seen: set[int] = set()

    # torch.export would read a tensor that is given twice from one of its arguments only.
    def distinct(x: torch.Tensor) -> torch.Tensor:
        is_new = id(x) not in seen
        seen.add(id(x))
        return x if is_new else x.detach().clone()

    both = ((), dict(given)) if isinstance(given, Mapping) else (tuple(given), {})
    args, kwargs = compat.tree_map_only(torch.Tensor, distinct, both)
    return args, kwargs


def _flat_examples(program: ExportedProgram, args: Any, kwargs: dict[str, Any]) -> list[Any]:
    spec = program.call_spec.in_spec
    flat, found = compat.tree_flatten((args, _in_order(kwargs, spec.child(1).context)))
    wanted, given = ([path[1:] for path in names.paths(tree)] for tree in (spec, found))
    if given != wanted:
        raise ExportError(
            f"example_inputs has the arguments {given}, and the program was exported with {wanted}"
        )
    return flat


def _in_order(kwargs: dict[str, Any], order: Iterable[str]) -> dict[str, Any]:
    return {key: kwargs[key] for key in (*order, *kwargs) if key in kwargs}


def _dims(module: torch.nn.Module, args: Any, kwargs: Any, shapes: Any) -> dict[int, Any]:
    """Each tensor's part of `shapes`, by its id. It only names dimensions, so it may lack some."""
    given, found = inspect.signature(module.forward).bind(*args, **kwargs).arguments, {}
    if isinstance(shapes, list | tuple):
        shapes = dict(zip(given, shapes, strict=False))
    for path, leaf in compat.tree_leaves_with_path(given):
        with contextlib.suppress(LookupError, TypeError, AttributeError):
            if isinstance(leaf, torch.Tensor):
                found[id(leaf)] = compat.key_get(shapes, path)
    return found


def _as_module(model: Any) -> torch.nn.Module:
    if isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        raise TypeError(
            "the model is TorchScript, which torch.export cannot trace. Pass its source."
        )
    if isinstance(model, torch.nn.Module):
        return compat.uncompiled(model)
    if not callable(model) or isinstance(model, type):
        raise TypeError(
            f"the model is a {type(model).__name__}; supported: a torch.nn.Module, a function or "
            "an ExportedProgram. Read a .pt2 file with torch.export.load."
        )

    def forward(*args: Any, **kwargs: Any) -> Any:
        return model(*args, **kwargs)

    with contextlib.suppress(ValueError):  # torch's own functions have no signature
        forward.__signature__ = inspect.signature(model)  # type: ignore[attr-defined]
    module = torch.nn.Module()
    module.forward = forward
    return module


@contextlib.contextmanager
def _assignments_as_writes(module: torch.nn.Module) -> Iterator[None]:
    """torch.export drops `self.buffer = value` in any module but the outermost."""
    before: list[tuple[torch.nn.Module, str, torch.Tensor]] = []

    def remember(*_: Any) -> None:
        before[:] = [
            (m, *pair) for m in module.modules() for pair in m.named_buffers(recurse=False)
        ]

    def write_back(_: Any, __: Any, outputs: Any) -> Any:
        now = [(owner, name, old, getattr(owner, name, None)) for owner, name, old in before]
        assigned = [
            (owner, name, old, new.clone())
            for owner, name, old, new in now
            if new is not old and new is not None and new.dtype == old.dtype
            if statically_known_true(sym_eq(tuple(new.shape), tuple(old.shape)))
        ]
        if assigned:  # an output may be a buffer's old value
            outputs = compat.tree_map_only(torch.Tensor, torch.clone, outputs)
        for owner, name, old, new in assigned:
            setattr(owner, name, old.copy_(new))
        return outputs

    with module.register_forward_pre_hook(remember), module.register_forward_hook(write_back):
        yield


class _UndoingWrites(TorchFunctionMode):
    """Tracing really writes to a tensor that is in no module, such as a StaticCache's length."""

    def __init__(self) -> None:
        super().__init__()
        self._before: list[tuple[torch.Tensor, torch.Tensor]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_write = _IN_PLACE.fullmatch(getattr(func, "__name__", "").partition(".")[0])
        if is_write and args and type(x := args[0]) is torch.Tensor:
            with compat.disable_current_modes(), torch.no_grad():
                self._before.append((x, x.clone()))
        return func(*args, **(kwargs or {}))

    def __exit__(self, *failure: Any) -> None:
        super().__exit__(*failure)
        with torch.no_grad():
            for x, value in reversed(self._before):
                if x.shape == value.shape and not torch.equal(x, value):
                    x.copy_(value)


def _exported(module: torch.nn.Module, args: Any, kwargs: Any, shapes: Any) -> ExportedProgram:
    def export(strict: bool) -> ExportedProgram:
        return teaching_torch(
            lambda: torch.export.export(module, args, kwargs, dynamic_shapes=shapes, strict=strict),
            from_torch,
        )

    # Only Dynamo follows eager into the fused layer, whose result has another dtype under autocast.
    has_layer = any(isinstance(m, torch.nn.TransformerEncoderLayer) for m in module.modules())
    if has_layer and torch.is_autocast_enabled("cpu"):
        with contextlib.suppress(ExportError), torch.no_grad():
            return export(strict=True)
    with _assignments_as_writes(module), _UndoingWrites():
        return export(strict=False)


@contextlib.contextmanager
def _restoring(module: torch.nn.Module, state: Sequence[Argument]) -> Iterator[None]:
    """An export leaves the user's model as it was."""
    values = [argument.value.clone() for argument in state]
    buffers = {a.label: module.get_buffer(a.label) for a in state if a.kind == "buffer"}
    try:
        yield
    finally:
        for argument, value in zip(state, values, strict=True):
            argument.value.copy_(value)
        for label, buffer in buffers.items():
            owner, _, name = label.rpartition(".")
            setattr(module.get_submodule(owner), name, buffer)


def capture(model: Any, example_inputs: Any, dynamic_shapes: Any) -> Captured:
    if isinstance(model, ExportedProgram):
        if dynamic_shapes is not None:
            raise ValueError("an ExportedProgram has its own dynamic shapes. Leave them out here.")
        if example_inputs is None and model.example_inputs is None:
            raise ValueError("the ExportedProgram has no example inputs. Pass some to export_c.")
        args, kwargs = model.example_inputs if example_inputs is None else _examples(example_inputs)
        program, dims = model, {}
    else:
        model = _as_module(model)
        args, kwargs = _examples(example_inputs)
        # The header's fields follow the order of the parameters.
        kwargs = _in_order(kwargs, inspect.signature(model.forward).parameters)
        with torchao.as_plain_tensors(model):
            program = _exported(model, args, kwargs, dynamic_shapes)
        dims = _dims(model, args, kwargs, dynamic_shapes)

    examples = iter(_flat_examples(program, args, kwargs))
    weights, arguments = {**program.state_dict, **program.constants}, []
    placeholders = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
        kind, traced = _KINDS.get(spec.kind, "constant"), node.meta.get("val")
        if kind == "input":
            value = next(examples)
            arguments.append(Argument(kind, node.name, traced, value, dims.get(id(value))))
        elif torchao.is_torchao(weights.get(spec.target)):
            raise ExportError(
                f"{spec.target} is torchao's {type(weights[spec.target]).__name__}; supported: "
                "int8 and int4 weights of nn.Linear and nn.Embedding, in rows or in groups of a "
                "multiple of 32. Pass the model itself, and not an ExportedProgram."
            )
        elif isinstance(weights.get(spec.target), torch.Tensor):
            arguments.append(Argument(kind, str(spec.target), traced, weights[spec.target]))
        else:
            raise ExportError(f"the model holds {node.name}, an object that is no tensor")

    for argument in arguments:
        if compat.is_traceable_wrapper_subclass(argument.value):
            raise ExportError(
                f"{argument} is a {type(argument.value).__name__}, a tensor subclass with "
                "operators of its own, which C does not have. Use a plain tensor."
            )

    def run_eagerly(changed: Sequence[Argument]) -> list[Any]:
        module = program.module() if program is model else model
        copies = {id(a.value): a.value.detach().clone() for a in changed if a.kind == "input"}
        # In new containers, since a model appends to the cache that it is given.
        own_args, own_kwargs = compat.tree_map(lambda x: copies.get(id(x), x), (args, kwargs))
        with torch.no_grad(), _restoring(module, [a for a in changed if a.kind != "input"]):
            results = compat.tree_leaves(module(*own_args, **own_kwargs))
            for a in changed:
                is_buffer = a.kind == "buffer"  # which the model may have assigned anew
                results += [
                    module.get_buffer(a.label) if is_buffer else copies.get(id(a.value), a.value)
                ]
            return compat.tree_map_only(torch.Tensor, torch.clone, results) if changed else results

    labels = ["_".join(map(str, path)) for path in names.paths(program.call_spec.out_spec)]
    return Captured(program, arguments, labels, run_eagerly, None if program is model else model)
