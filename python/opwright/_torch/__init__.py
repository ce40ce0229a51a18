"""torch.ops.opwright. This package is imported only once torch is."""

import warnings

import torch

IS_SUPPORTED = tuple(int(part) for part in torch.__version__.split(".")[:2]) >= (2, 10)


def register() -> None:
    # This runs inside somebody's `import torch`, which an old torch is no reason to break.
    if not IS_SUPPORTED:
        warnings.warn(
            "opwright needs torch 2.10 or later for torch.ops.opwright and for gradients; this "
            f"is {torch.__version__}",
            stacklevel=2,
        )
        return

    import opwright.ops  # noqa: F401 - or Dynamo would trace its import
    from opwright import _eager, registry
    from opwright._native import core
    from opwright._torch import hooks, library, routing

    for entry in registry.entries().values():
        library.define(entry.contract)
    core.use_torch(hooks)
    _eager.is_compiling = torch.compiler.is_dynamo_compiling
    _eager.through_torch = routing.through_torch
    _eager.list_through_torch = routing.list_through_torch
