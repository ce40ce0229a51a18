"""Norms, linear layers and gated MLPs, whose `forward` is replaced whole."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from opwright import ops
from opwright.patching.support import agree, sample, takes

Forward = Callable[..., Tensor]
_EPSILONS = ("variance_epsilon", "eps", "epsilon")


def _own(self: Any, *args: Any, **kwargs: Any) -> Tensor:
    return type(self).forward(self, *args, **kwargs)


def _epsilon(norm: nn.Module) -> float:
    return next(getattr(norm, name) for name in _EPSILONS if hasattr(norm, name))


def _rms_norm(self: Any, x: Tensor) -> Tensor:
    if not takes("rms_norm", x, self.weight):
        return _own(self, x)
    return ops.rms_norm(x, self.weight, _epsilon(self))


def _rms_norm_about_one(self: Any, x: Tensor) -> Tensor:
    """As Gemma's. A half type would lose most of a small weight beside the 1."""
    wide = x.float()
    if x.dtype == torch.float64 or not takes("rms_norm", wide):
        return _own(self, x)
    return ops.rms_norm(wide, 1 + self.weight.float(), _epsilon(self)).to(x.dtype)


def _gated_rms_norm(self: Any, x: Tensor, gate: Tensor | None = None) -> Tensor:
    if gate is None or not takes("rms_norm", x, self.weight, gate):
        return _own(self, x, gate)
    return ops.swiglu(gate, ops.rms_norm(x, self.weight, _epsilon(self))).to(x.dtype)


def _layer_norm(self: Any, x: Tensor) -> Tensor:
    bias = getattr(self, "bias", None)
    if not takes("layer_norm", x, self.weight, bias):
        return _own(self, x)
    return ops.layer_norm(x, self.weight, bias, _epsilon(self))


def _linear(self: Any, x: Tensor) -> Tensor:
    """On a GPU and in a compiler, torch's is the better. The layer may be quantised by now."""
    is_plain = type(self) is nn.Linear and type(self.weight) is nn.Parameter
    is_eager_cpu = x.is_cpu and not x.is_nested and not torch.compiler.is_compiling()
    if not (is_plain and is_eager_cpu and x.ndim > 1 and takes("matmul", x, self.weight)):
        return _own(self, x)
    y = ops.matmul(x, self.weight.T)
    return y if self.bias is None else y + self.bias.to(y.dtype)


def _swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return ops.swiglu(gate, up) if takes("swiglu", gate, up) else nn.functional.silu(gate) * up


def _mlp(self: Any, x: Tensor) -> Tensor:
    return self.down_proj(_swiglu(self.gate_proj(x), self.up_proj(x)))


def _numbered_mlp(self: Any, x: Tensor) -> Tensor:
    return self.w2(_swiglu(self.w1(x), self.w3(x)))


def _joined_mlp(self: Any, x: Tensor) -> Tensor:
    return self.down_proj(_swiglu(*self.gate_up_proj(x).chunk(2, -1)))


def _call(forward: Forward, self: nn.Module, *args: Any, **kwargs: Any) -> Tensor:
    """Each family has its own names for the arguments."""
    if kwargs:
        args = inspect.signature(type(self).forward).bind(self, *args, **kwargs).args[1:]
    return forward(self, *args)


# Each with its operator, and the number of its arguments.
_NORMS: dict[Forward, tuple[str, int]] = {
    _rms_norm: ("rms_norm", 1),
    _rms_norm_about_one: ("rms_norm", 1),
    _gated_rms_norm: ("rms_norm", 2),
    _layer_norm: ("layer_norm", 1),
}
# Each with the outputs and inputs of small layers that stand for the module's.
_MLPS: dict[Forward, dict[str, tuple[int, int]]] = {
    _mlp: {"gate_proj": (16, 8), "up_proj": (16, 8), "down_proj": (8, 16)},
    _numbered_mlp: {"w1": (16, 8), "w3": (16, 8), "w2": (8, 16)},
    _joined_mlp: {"gate_up_proj": (32, 8), "down_proj": (8, 16)},
}


def _stand_in(module: nn.Module, parts: dict[str, Any]) -> nn.Module:
    """A copy with other parts, in training mode, where a dropout shows."""
    double = copy.copy(module)
    containers = {k: x.copy() for k, x in vars(module).items() if isinstance(x, dict | set)}
    vars(double).update(containers)
    for name, child in module.named_children():
        setattr(double, name, None if name in parts else _stand_in(child, {}))
    for name, part in parts.items():
        delattr(double, name)
        setattr(double, name, part)
    double.training = True
    return double


def _computes(forward: Forward, double: nn.Module, width: int, arguments: int) -> bool:
    if len(inspect.signature(type(double).forward).parameters) != 1 + arguments:
        return False
    # Small rows show where the epsilon goes, and large ones any clamp.
    scales = torch.tensor([1e-4, 1e-2, 1, 1e2, 1e4], dtype=torch.float32, device="cpu")[:, None]
    given = [(sample(2, 5, width, seed=k) + 0.5) * scales for k in range(arguments)]
    return agree(lambda: _own(double, *given), lambda: forward(double, *given))


def _find(module: nn.Module) -> tuple[Forward, str] | None:
    if type(module) is nn.Linear:
        return _linear, "matmul"
    weights = dict(module.named_parameters(recurse=False))
    children = dict(module.named_children())
    is_norm = "weight" in weights and any(hasattr(module, name) for name in _EPSILONS)
    if is_norm and all(x.ndim == 1 for x in weights.values()):
        (width,) = weights["weight"].shape
        parts = {name: sample(width, seed=9 + k) for k, name in enumerate(weights)}
        double = _stand_in(module, parts)
        for forward, (operator, arguments) in _NORMS.items():
            if _computes(forward, double, width, arguments):
                return forward, operator
    for forward, shapes in _MLPS.items():
        if shapes.keys() <= children.keys():
            layers = {
                name: functools.partial(nn.functional.linear, weight=sample(*shape, seed=9 + k))
                for k, (name, shape) in enumerate(shapes.items())
            }
            if _computes(forward, _stand_in(module, layers), 8, 1):
                return forward, "swiglu"
    return None


def replace(module: nn.Module) -> list[str]:
    """Returns the operators that it put in."""
    if not (found := _find(module)):
        return []
    module.forward = functools.partial(_call, found[0], module)
    return [found[1]]
