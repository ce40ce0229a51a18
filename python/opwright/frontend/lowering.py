"""Lowers one call: by its entry in the registry, or else through torch's decomposition of it."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.fx.node import map_aggregate

from opwright._torch import compat
from opwright._torch.compat import OpOverload
from opwright._torch.schema import contract_of
from opwright.compiler import build, complexes
from opwright.compiler import index as ix
from opwright.compiler.complexes import Complex
from opwright.compiler.ir import Buffer
from opwright.contract.dtypes import DTYPES, FLOAT8
from opwright.frontend import nodes
from opwright.frontend.lowerings import registry
from opwright.frontend.lowerings.registry import Result
from opwright.frontend.sizes import Sizes

# The result says all that these do, for torch's operators. An image operator's `layout` is another.
_IMPLIED = ("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking")


def dtype_of(tensor: torch.Tensor) -> str:
    """Of its elements, or of their parts. Refuses a tensor that generated code cannot hold."""
    dtype = str(tensor.dtype.to_real()).removeprefix("torch.")
    if dtype not in DTYPES or dtype in FLOAT8:
        raise NotImplementedError(f"a tensor is {dtype}")
    if tensor.device.type != "cpu":
        raise NotImplementedError(f"a tensor is on {tensor.device.type}")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise NotImplementedError("a tensor is sparse or nested")
    return dtype


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    is_nested = isinstance(value, list | tuple)
    return [leaf for item in value for leaf in _leaves(item)] if is_nested else [value]


def _is_complex(*values: Any) -> bool:
    return any(
        leaf.is_complex() if isinstance(leaf, torch.Tensor) else isinstance(leaf, complex)
        for leaf in _leaves(values)
    )


def _with_defaults(op: OpOverload, args: Any, kwargs: Any) -> tuple[list[Any], dict[str, Any]]:
    positional, keywords = [], {}
    for position, param in enumerate(compat.schema_of(op).arguments):
        value = (
            args[position] if position < len(args) else kwargs.get(param.name, param.default_value)
        )
        if param.N and isinstance(value, int | ix.Index) and not isinstance(value, bool):
            value = [value] * param.N
        if not param.kwarg_only:
            positional.append(value)
        elif param.name not in _IMPLIED or contract_of(op):
            keywords[param.name] = value
    return positional, keywords


def _as_promised(made: Any, result: Any) -> Any:
    """With the dtype and the very sizes that tracing gave."""
    if isinstance(result, list):
        return [_as_promised(*pair) for pair in zip(made, result, strict=True)]
    if result is None or made is None:
        return None
    if isinstance(made, Complex):
        return made.each(lambda part: _as_promised(part, result))
    if made.shape != result.shape:
        pairs = list(zip(made.shape, result.shape, strict=False))
        differs = any(a != b for a, b in pairs if isinstance(a, int) and isinstance(b, int))
        if differs or made.ndim != len(result.shape):
            raise NotImplementedError("torch traces another shape than it computes")
        return build.compute(result.shape, result.dtype, lambda i: made[i])
    return build.converted(made, result.dtype)


class Lowerer:
    def __init__(self, sizes: Sizes, number: Callable[[Any], Any]) -> None:
        self._sizes, self._number = sizes, number
        self._open: list[OpOverload] = []  # the operators that are being decomposed

    def result(self, fake: Any, given: list[Any]) -> Any:
        if isinstance(fake, list | tuple):
            return [self.result(item, given) for item in fake]
        if fake is None:
            return None
        if not isinstance(fake, torch.Tensor):
            raise NotImplementedError("it gives a number, not a tensor")
        return Result(tuple(map(self._sizes, fake.shape)), dtype_of(fake), fake, given, self._sizes)

    def apply(
        self, lower: Callable[..., Any], op: OpOverload, call: Any, fakes: Any, result: Any
    ) -> Any:
        """`call` and `fakes` are (args, kwargs): with buffers, and with fake tensors."""
        if _is_complex(fakes):
            raise NotImplementedError("it has no lowering for complex numbers")
        args, kwargs = _with_defaults(op, *call)
        return lower(self.result(result, _with_defaults(op, *fakes)[0]), *args, **kwargs)

    def __call__(self, op: Any, call: Any, fakes: Any, fake_result: Any) -> Any:
        """Raises NotImplementedError, with the reason, if it cannot."""
        if not isinstance(op, OpOverload):
            raise NotImplementedError("it is not an ATen operator")
        result = self.result(fake_result, _with_defaults(op, *fakes)[0])
        made, is_complex = NotImplemented, _is_complex(fakes, fake_result)
        if lower := (registry.find_complex if is_complex else registry.find)(op):
            args, kwargs = _with_defaults(op, *call)
            made = lower(result, *args, **kwargs)
        if made is NotImplemented:
            made = self._decomposed(op, call, fakes, is_complex)
        return _as_promised(made, result)

    def _decomposed(self, op: OpOverload, call: Any, fakes: Any, is_complex: bool) -> Any:
        body = (
            (None if is_complex else registry.own_decomposition(op))
            or compat.decomposition_table.get(op)
            or getattr(op, "impl_aten", None)
            or (op.decompose if compat.can_decompose(op) else None)
        )
        if body is None or op in self._open or nodes.is_draw(op) or registry.is_refused(op):
            kind = " for complex numbers" * is_complex
            raise NotImplementedError(f"{op if self._open else 'it'} has no lowering{kind}")
        tracer = _Tracer(self, self._number)
        # One fake tensor may stand for two arguments, and then so does one buffer.
        for fake, buffer in zip(_leaves(fakes), _leaves(call), strict=True):
            if isinstance(buffer, Buffer | Complex):
                tracer.bind(fake, buffer, is_own=False)
        # Some change their lists, which FX has frozen.
        args = [list(arg) if isinstance(arg, list) else arg for arg in fakes[0]]
        self._open.append(op)
        fake_mode = compat.detect_fake_mode(_leaves(fakes)) or contextlib.nullcontext()
        try:
            with torch.no_grad(), torch.autocast("cpu", enabled=False):  # noqa: SIM117
                with compat.enable_python_dispatcher(), fake_mode, tracer:
                    made = body(*args, **fakes[1])
        except NotImplementedError:
            raise
        except GuardOnDataDependentSymNode:
            raise NotImplementedError("it branches on a size that depends on data") from None
        except (RuntimeError, AssertionError, ValueError, TypeError, IndexError) as error:
            raise NotImplementedError(f"its decomposition failed: {error}") from error
        finally:
            self._open.pop()
        if made is NotImplemented:
            raise NotImplementedError("it has no lowering for these arguments")
        return map_aggregate(made, tracer.lowered)


class _Tracer(compat.TorchDispatchMode):
    """Lowers each operator that a decomposition calls on fake tensors."""

    def __init__(self, lowerer: Lowerer, number: Callable[[Any], Any]) -> None:
        super().__init__()
        self._lowerer, self._number = lowerer, number
        self._buffers: dict[int, tuple[torch.Tensor, Buffer | Complex]] = {}
        self._shared: set[int] = set()  # those whose memory another tensor shows too

    def bind(self, fake: torch.Tensor, buffer: Buffer | Complex, is_own: bool) -> None:
        self._buffers[id(fake)] = fake, buffer
        if not is_own:
            self._shared.add(id(fake))

    def lowered(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return self._number(value) if isinstance(value, nodes.SYMBOLIC) else value
        if id(value) in self._buffers:
            return self._buffers[id(value)][1]
        known = getattr(value, "constant", value)
        if known is None or known.numel() != 1:
            raise NotImplementedError("its decomposition holds a table")
        with compat.no_dispatch():
            number = known.item()
        shape, dtype = tuple(known.shape), dtype_of(known)
        if known.is_complex():
            return complexes.compute(shape, dtype, lambda _: complexes.number(number, dtype))
        return build.compute(shape, dtype, lambda _: number)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        fakes, written = (args, kwargs or {}), None
        if nodes.mutates(op):
            name, _, overload = op.__name__.partition(".")
            plain = getattr(getattr(torch.ops.aten, name.removesuffix("_"), None), overload, None)
            if plain is None or nodes.mutates(plain) or id(args[0]) in self._shared:
                raise NotImplementedError(f"its decomposition writes through a view, in {op}")
            op, written = plain, args[0]
        result = op(*args, **fakes[1])
        has_tensors = any(isinstance(leaf, torch.Tensor) for leaf in _leaves(result))
        if not has_tensors and registry.find(op) is None:
            if op is torch.ops.aten._local_scalar_dense.default and isinstance(
                result, nodes.SYMBOLIC
            ):
                raise NotImplementedError("its decomposition reads an element in Python")
            return result
        made = self._lowerer(op, map_aggregate(fakes, self.lowered), fakes, result)
        if written is not None:
            if written.dtype != result.dtype:
                given = ((result,), {"dtype": written.dtype})
                made = self._lowerer(nodes.aten._to_copy.default, ((made,), {}), given, written)
            self.bind(written, made, is_own=True)
            return written
        if nodes.is_view(op):
            self._shared.add(id(args[0]))
        for fake, buffer in zip(_leaves(result), _leaves(made), strict=True):
            if buffer is not None:
                self.bind(fake, buffer, is_own=not nodes.is_view(op))
        return result
