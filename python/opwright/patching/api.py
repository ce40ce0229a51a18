"""opwright.patch."""

import sys
from collections import Counter
from typing import TypeVar

from torch import nn

from opwright.patching import attention, functions, layers

Model = TypeVar("Model", bound=nn.Module)


def patch(model: Model, *, verbose: bool = True) -> Model:
    """Puts Opwright's norms, rope, SwiGLU, attention, gated delta rule and matmul into a model.

    A part is replaced only if it computes what the operator does. The parameters and their names
    stay as they are, and no other model changes.

    Args:
      model: One of transformers, or a module that holds one. It is changed in place, and returned.
      verbose: Says on stderr what was replaced.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model is a {type(model).__name__}; supported: a torch.nn.Module")
    counts: Counter[str] = Counter()
    for module in model.modules():
        # Else it is patched already, or another library has wrapped it.
        if "forward" not in vars(module):
            counts.update(layers.replace(module) or functions.replace(module))
    counts["attention"], reasons = attention.replace(model)
    if verbose:
        replaced = ", ".join(f"{name} in {n}" for name, n in sorted(counts.items()) if n)
        said = f"put {replaced} of the modules" if replaced else "found nothing to replace"
        kept = "".join(f" Attention stays as it is, since {why}." for why in reasons)
        print(f"opwright.patch: {type(model).__name__}: {said}.{kept}", file=sys.stderr)
    return model
