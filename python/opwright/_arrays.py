"""How the binding takes and makes NumPy arrays, and the tensors of other DLPack producers."""

import contextlib
import functools
import sys
from typing import Any

import numpy as np

from opwright import _cuda_driver, _streams
from opwright.contract.dtypes import CUDA, DTYPES
from opwright.contract.resolve import Shape, memory_order

ndarray = np.ndarray
empty_like = np.empty_like
dtypes = tuple(np.dtype(name) if dtype.in_numpy else None for name, dtype in DTYPES.items())
join_streams = _streams.join
synchronize = _cuda_driver.synchronize


def _on_cuda(tensor: Any) -> bool:
    return hasattr(tensor, "__dlpack_device__") and tensor.__dlpack_device__()[0] == CUDA


def _is_torch(tensor: Any) -> bool:
    """A torch tensor comes here only if opwright._torch could not register."""
    return "torch" in sys.modules and isinstance(
        tensor, getattr(sys.modules["torch"], "Tensor", ())
    )


def _is_jax(tensor: Any) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("jax"), "Array", ()))


def jax_with_64_bits() -> Any:
    """Outside it, JAX by default makes int32 where int64 is asked for."""
    jax = sys.modules["jax"]
    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)


def export_other(tensor: Any) -> object:
    if _is_torch(tensor):
        if tensor.is_neg():
            raise TypeError("its lazy negation would be lost; pass its .resolve_neg()")
        if sys.modules["torch"].autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise TypeError("its tangent would be lost; pass its .detach()")
    if isinstance(tensor, np.ma.MaskedArray):
        raise TypeError("its mask would be lost; pass its .filled() array")
    export = tensor.__dlpack__
    if _on_cuda(tensor):
        export = functools.partial(export, stream=_streams.current(tensor) or _streams.LEGACY)
    try:
        return export(max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        return export()


def _library(tensor: Any) -> Any:
    if hasattr(tensor, "__array_namespace__"):
        return tensor.__array_namespace__()
    return sys.modules.get(type(tensor).__module__.partition(".")[0])


class _Bits:
    """A NumPy buffer that is exported as a dtype which NumPy itself lacks."""

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self._bits, self._code = np.empty(shape, f"u{DTYPES[dtype].itemsize}"), DTYPES[dtype].code

    def __dlpack__(self, **options: Any) -> object:
        return sys.modules["opwright._core"].with_dtype_code(
            self._bits.__dlpack__(**options), self._code
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._bits.__dlpack_device__()


def allocate_other(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Writable memory for a result.

    Some libraries' own arrays are immutable, so the host's is ours.
    """
    if not _on_cuda(like):
        return np.empty(shape, dtype) if DTYPES[dtype].in_numpy else _Bits(shape, dtype)
    # Not empty_like: CuPy's ignores a shape of (), and keeps the prototype's order in memory.
    if _streams.is_cupy(like):
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)
    library = _library(like)
    if not (hasattr(library, "empty") and hasattr(like, "device")):
        raise TypeError(
            f"no result can be allocated beside a {type(like).__name__} on cuda; pass `out`"
        )
    with jax_with_64_bits() if _is_jax(like) else contextlib.nullcontext():
        return library.empty(shape, dtype=getattr(library, dtype, dtype), device=like.device)


def allocate_ordered(
    like: np.ndarray, shape: Shape, dtype: np.dtype, model_shape: Shape, model_strides: Shape
) -> np.ndarray:
    order = memory_order(model_shape, model_strides)
    return np.empty([shape[d] for d in order], dtype).transpose(np.argsort(order))


def mark_written(tensor: Any) -> None:
    """Lets autograd notice that a tensor which it has saved was overwritten."""
    if _is_torch(tensor):
        tensor.copy_(tensor)  # it copies nothing


def draw_seed(like: Any) -> int:
    """Without torch, from the generator that np.random.seed sets."""
    return int(np.random.randint(2**63 - 1, dtype=np.int64))


def adopt(like: Any, result: Any) -> Any:
    """`result` as the kind of tensor that `like` is, if its library can import one."""
    if _is_jax(result):  # narrowed as JAX's from_dlpack would
        dtype = sys.modules["jax"].dtypes.canonicalize_dtype(result.dtype)
        with jax_with_64_bits():
            return result.astype(dtype)
    if (
        not isinstance(like, np.ndarray)
        and not _streams.is_cupy(result)
        and type(result) is not type(like)
    ):
        for owner in (type(like), _library(like)):
            if hasattr(owner, "from_dlpack"):
                return owner.from_dlpack(result)
    return result
