"""The rotary embedding and the gated delta rule, which layers call as globals of their file.

To set such a global would change every model of the family. So a layer gets a copy of its
`forward` that has globals of its own.
"""

import functools
import inspect
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn

from opwright import ops
from opwright.patching.support import agree, sample, takes

Function = Callable[..., Any]


def _rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Narrower tables leave the rest of a head as it is."""
    width = cos.shape[-1]
    if width == x.shape[-1]:
        return ops.rope(x, cos, sin)
    return torch.cat([ops.rope(x[..., :width], cos, sin), x[..., width:]], -1)


def _rope(own: Function, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 4 and not kwargs:
        q, k, cos, sin = args
        fits = q.ndim == k.ndim == 4 and cos.ndim == 3 and q.shape[2] == k.shape[2] == cos.shape[1]
        if fits and takes("rope", q, k, cos, sin):
            return _rotated(q, cos, sin), _rotated(k, cos, sin)
    return own(*args, **kwargs)


def _is_rope(own: Function) -> bool:
    shapes = [(2, 3, 5, 8), (2, 1, 5, 8), (2, 5, 8), (2, 5, 8)]
    given = [sample(*shape, seed=k) for k, shape in enumerate(shapes)]
    return agree(lambda: own(*given), lambda: _rope(own, *given))


def _unit(x: Tensor) -> Tensor:
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-6)


def _delta_rule(own: Function, *args: Any, **kwargs: Any) -> Any:
    state = kwargs.get("initial_state")
    tensors: list[Any] = [*args, kwargs.get("g"), kwargs.get("beta")]
    is_packed = any(kwargs.get(name) is not None for name in ("cu_seqlens", "seq_idx"))
    if len(args) != 3 or is_packed or not all(map(torch.is_tensor, tensors)):
        return own(*args, **kwargs)
    q, k, v, g, beta = (x.float() for x in tensors)
    # The operator has no gradient.
    learns = any(x is not None and x.requires_grad for x in (*tensors, state))
    if (learns and torch.is_grad_enabled()) or not takes("gated_delta_rule", q):
        return own(*args, **kwargs)
    if kwargs.get("use_qk_l2norm_in_kernel"):
        q, k = _unit(q), _unit(k)
    if k.shape[2] != v.shape[2]:
        q, k = (x.repeat_interleave(v.shape[2] // x.shape[2], 2) for x in (q, k))
    result, state = ops.gated_delta_rule(q, k, v, g, beta, None if state is None else state.float())
    return result.to(args[0].dtype), state if kwargs.get("output_final_state") else None


def _is_delta_rule(own: Function) -> bool:
    q, k, v = (sample(2, 5, 2, 8, seed=seed) for seed in range(3))
    settings = {
        "g": -sample(2, 5, 2, seed=3).abs(),
        "beta": sample(2, 5, 2, seed=4).sigmoid(),
        "initial_state": sample(2, 2, 8, 8, seed=5),
        "output_final_state": True,
        "use_qk_l2norm_in_kernel": True,
    }
    # Its wrapper would tell the user to install a faster one.
    plain = inspect.unwrap(own)
    return agree(lambda: plain(q, k, v, **settings), lambda: _delta_rule(own, q, k, v, **settings))


# By transformers' name: the operator, what calls it, and the test of the family's own function.
_REPLACEMENTS: dict[str, tuple[str, Function, Callable[[Function], bool]]] = {
    "apply_rotary_pos_emb": ("rope", _rope, _is_rope),
    "torch_chunk_gated_delta_rule": ("gated_delta_rule", _delta_rule, _is_delta_rule),
    "torch_recurrent_gated_delta_rule": ("gated_delta_rule", _delta_rule, _is_delta_rule),
}


def globals_read(kind: type[nn.Module]) -> dict[str, Any]:
    """By the class's `forward`."""
    function = inspect.unwrap(kind.forward)
    if not isinstance(function, FunctionType):
        return {}
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if name in known}


def _with_globals(function: Any, changes: dict[str, Function]) -> Function | None:
    """A copy, within copies of its decorators. None if one of those hides what it wraps."""
    if not isinstance(function, FunctionType):
        return None
    scope, cells = function.__globals__, function.__closure__
    if wrapped := getattr(function, "__wrapped__", None):
        inner = _with_globals(wrapped, changes)
        holders = [cell for cell in cells or () if cell == CellType(wrapped)]
        if not (inner and cells and holders):
            return None
        cells = tuple(CellType(inner) if cell is holders[0] else cell for cell in cells)
    else:
        # Given the module's name, torch.compile would look the globals up there.
        scope = {name: x for name, x in (scope | changes).items() if name != "__name__"}
    made = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


@functools.cache
def _patched(kind: Any) -> tuple[Function | None, list[str]]:
    """The class's new `forward`, and the operators in it."""
    changes: dict[str, Function] = {}
    operators = set()
    for name, own in globals_read(kind).items():
        if name in _REPLACEMENTS:
            operator, ours, is_same = _REPLACEMENTS[name]
            if is_same(own):
                changes[name] = functools.partial(ours, own)
                operators.add(operator)
    return _with_globals(kind.forward, changes) if changes else None, sorted(operators)


class _Forward:
    """As a bound method, but it can be pickled with its module."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        kind: type = type(module)
        self._function = _patched(kind)[0] or type(module).forward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(self._module, *args, **kwargs)

    def __reduce__(self) -> Any:
        return _Forward, (self._module,)


def replace(module: nn.Module) -> list[str]:
    """Returns the operators that it put in."""
    kind: type = type(module)
    function, operators = _patched(kind)
    if not function:
        return []
    module.forward = _Forward(module)
    return operators
