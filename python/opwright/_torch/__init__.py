"""torch.ops.opwright. This package is imported only once torch is.

Its functions run inside somebody's `import torch`, which a torch that does not suit us is no reason
to break. Tensors are then taken through DLPack, like any other library's.
"""

import functools
import warnings
from collections.abc import Iterable

import torch

from opwright import registry


@functools.cache
def register() -> bool:
    """Defines the wheel's own operators, and tells whether that went well."""
    try:
        _register()
    except Exception as error:
        _warn("torch.ops.opwright", error)
        return False
    return True


def register_foreign(operators: Iterable[registry.Entry]) -> None:
    """Defines the operators of another wheel."""
    if not register():
        return
    from opwright._torch import library

    for entry in operators:
        try:
            library.define(entry.contract)
        except Exception as error:
            _warn(f"torch.ops.{entry.namespace}.{entry.name}", error)


def _register() -> None:
    if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 10):
        raise ImportError("opwright needs torch 2.10 or later")

    import opwright.ops  # noqa: F401 - or Dynamo would trace its import
    from opwright import _eager
    from opwright._native import core
    from opwright._torch import hooks, library, routing

    for entry in registry.entries().values():
        library.define(entry.contract)
    core.use_torch(hooks)
    _eager.is_compiling = torch.compiler.is_dynamo_compiling
    _eager.through_torch = routing.through_torch
    _eager.list_through_torch = routing.list_through_torch


def _warn(what: str, error: Exception) -> None:
    warnings.warn(
        f"opwright: {what} cannot be defined in torch {torch.__version__}: "
        f"{type(error).__name__}: {error}. Without it there are no gradients and no tracing. "
        "Upgrade opwright, or install a torch that it supports.",
        stacklevel=3,
    )
