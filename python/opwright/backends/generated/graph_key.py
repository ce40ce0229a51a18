"""All that a compiled graph depends on, as a hash. A graph with anything unknown in it has none."""

import functools
import os
import struct
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from opwright import registry
from opwright._torch import compat
from opwright.compiler import hashing, toolchain

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_LITERALS = (
    *(types.NoneType, types.EllipsisType, bool, int, complex, str),
    *(torch.dtype, torch.device, torch.layout, torch.memory_format),
)
_PLAIN = (Tensor, torch.nn.Parameter, compat.FakeTensor)
# Their functions trace the same way whenever torch's version and the settings below are the same.
_MODULES = {
    *("builtins", "math", "_operator", "torch", "torch.functional", "torch.nn.functional"),
    *("torch.amp.autocast_mode", "torch.autograd.grad_mode", "torch.nn.attention"),
}
_TORCH = os.path.dirname(torch.__file__) + os.sep
_LARGEST_CONSTANT = 1 << 20


class UnknownError(Exception):
    """It may mean something else in another process, as a user's function does."""


@functools.cache
def _sources(folder: Path) -> str:
    """Without libraries: the toolchain's identity has the runtime's, and others load anew."""
    return hashing.digest((), hashing.files_in(folder, ["_include", "_lib", "_ops", "_runtime"]))


def _installation() -> Iterator[Any]:
    yield sys.version, torch.__version__, torch.version.git_version, toolchain.find().identity()
    yield _sources(registry.PACKAGE)
    yield [(key, _sources(entry.folder)) for key, entry in sorted(registry.every_entry().items())]


def _settings() -> Iterator[Any]:
    """Those that a trace can depend on."""
    # Gradients, autocast, the default dtype, determinism and more.
    yield compat.GlobalStateGuard().__getstate__(), torch.is_inference_mode_enabled()
    cuda, cpu = torch.backends.cuda, torch.backends.mkldnn
    yield cuda.flash_sdp_enabled(), cuda.math_sdp_enabled(), cuda.mem_efficient_sdp_enabled()
    yield cuda.cudnn_sdp_enabled(), cuda.fp16_bf16_reduction_math_sdp_allowed(), cpu.enabled
    yield torch.backends.cudnn.enabled, torch.backends.mha.get_fastpath_enabled()
    configs: list[Any] = [compat.functorch_config, compat.shape_config]
    yield [config.save_config_portable() for config in configs]


def _function(target: Any) -> str:
    if isinstance(target, compat.OpOverload | compat.OpOverloadPacket):
        namespace = str(target).partition(".")[0]
        if namespace in ("aten", "prims") or any(
            entry.namespace == namespace for entry in registry.every_entry().values()
        ):
            return str(target)
    elif isinstance(target, types.BuiltinFunctionType):
        module = target.__module__ or ""
        if module in _MODULES or module.partition(".")[0] == "torch":
            return f"{module}.{target.__qualname__}"
    elif isinstance(target, types.FunctionType):
        # A wrapper takes the module and the name of what it wraps.
        is_known = target.__module__ in (*_MODULES, Tensor.norm.__module__)
        if is_known and target.__code__.co_filename.startswith(_TORCH):
            return f"{target.__module__}.{target.__name__}"
    raise UnknownError(repr(target))


class _Describer:
    def __init__(self, gm: GraphModule) -> None:
        self._gm, self._numbers = gm, {node: k for k, node in enumerate(gm.graph.nodes)}
        self.text = functools.lru_cache(None, typed=True)(str)  # sympy prints slowly

    def _tensor(self, x: Tensor) -> Any:
        if type(x) not in _PLAIN or x.layout != torch.strided or x.is_nested or x.is_quantized:
            raise UnknownError(type(x))
        geometry = self.value([*x.shape, *x.stride(), x.storage_offset()])
        return x.dtype, x.device, geometry, x.requires_grad, x.is_conj(), x.is_neg()

    def value(self, x: Any) -> Any:
        if type(x) is float:
            return struct.pack("d", x)  # NaN has a sign too
        if type(x) in _LITERALS:
            return x
        if isinstance(x, Node):
            return {"node": self._numbers[x]}
        if isinstance(x, _SYMBOLIC):
            return {"symbolic": self.text(x.node.expr)}
        if isinstance(x, Tensor):
            return {"tensor": self._tensor(x)}
        if isinstance(x, slice):
            return {"slice": self.value([x.start, x.stop, x.step])}
        if isinstance(x, tuple | list):
            return (tuple if isinstance(x, tuple) else list)(map(self.value, x))
        if isinstance(x, dict):
            return {"items": self.value(list(x.items()))}
        raise UnknownError(type(x))

    def _constant(self, name: str) -> Any:
        x = getattr(self._gm, name, None)
        if type(x) is not Tensor or not x.is_cpu or x.nbytes > _LARGEST_CONSTANT:
            raise UnknownError(name)
        with compat.disable_current_modes():
            elements = x.resolve_conj().resolve_neg().reshape(-1).contiguous()
            return self._tensor(x), elements.view(torch.uint8).numpy().tobytes()

    def node(self, node: Node, is_aten: bool) -> Any:
        match node.op:
            case "placeholder" | "output":
                target: Any = None
            case "call_method":
                method = getattr(Tensor, str(node.target), None)
                target = node.target, isinstance(method, types.FunctionType) and _function(method)
            case "call_function":
                target = _function(node.target)
            # What a graph of Dynamo's holds belongs to the user, and may change.
            case "get_attr" if is_aten:
                target = self._constant(str(node.target))
            case _:
                raise UnknownError(node.op)
        result = node.meta.get("val" if is_aten else "example_value")
        return node.op, target, self.value([node.args, node.kwargs, result])


def _shapes(env: Any, describer: _Describer) -> Iterator[Any]:
    """What is known of the symbols. A size's value only guides speed, so its magnitude will do."""
    text = describer.text
    yield env.settings, [text(guard.expr) for guard in env.guards]
    yield [text(each.expr) for checks in env.deferred_runtime_asserts.values() for each in checks]
    yield [(text(symbol), text(value)) for symbol, value in env.replacements.items()]
    yield [(text(symbol), text(r.lower), text(r.upper)) for symbol, r in env.var_to_range.items()]
    for symbol, value in compat.hints_of(env).items():
        yield text(symbol), int(value).bit_length() if value.is_Integer else float(value)


def _inputs(gm: GraphModule, inputs: Sequence[Any]) -> Iterator[Any]:
    """What AOTAutograd would see, and the fake tensors of Dynamo's graph do not say."""
    if compat.has_function_mode() or compat.count_dispatch_modes() or compat.is_transforming():
        raise UnknownError("a mode")
    if compat.has_replaced_composites():
        raise UnknownError("an operator of torch's that is defined anew")
    storages: dict[torch.UntypedStorage, int] = {}
    for node, x in zip(gm.graph.find_nodes(op="placeholder"), inputs, strict=True):
        if isinstance(x, Tensor):
            fake = node.meta["example_value"]
            sizes = (*fake.shape, *fake.stride())
            traced = [n.node.hint if isinstance(n, torch.SymInt) else n for n in sizes]
            # A method such as `t_` changes the fake tensor.
            if type(x) not in _PLAIN or traced != [*x.shape, *x.stride()]:
                raise UnknownError(node.name)
            shared = storages.setdefault(x.untyped_storage(), len(storages))
            yield type(x), x.requires_grad, x.is_leaf, shared, compat.is_static_input(node)
        elif not isinstance(x, _SYMBOLIC):
            raise UnknownError(node.name)


def key_of(gm: GraphModule, env: Any, choices: Any, inputs: Sequence[Any] | None) -> str:
    """`inputs` are those of Dynamo's graph, or None for an ATen graph. Raises UnknownError."""
    describer = _Describer(gm)
    facts = [
        *_settings(),
        [describer.node(node, inputs is None) for node in gm.graph.nodes],
        None if inputs is None else list(_inputs(gm, inputs)),
        *_shapes(env, describer),
        *_installation(),
        choices,
    ]
    return "graph-" + hashing.digest(facts, ())
