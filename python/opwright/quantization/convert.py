"""opwright.quantize: chooses the layers, and converts them in place."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import torch
from torch import nn

from opwright.quantization import layers, weights

Model = TypeVar("Model", bound=nn.Module)
Holders = dict[str, nn.Module]  # the modules that have one weight, by their names

_BITS = {"int8": 8, "int4": 4}
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def _is_conv1d(module: nn.Module) -> bool:
    kind = type(module)
    return kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")


def _new_class(module: nn.Module, is_tied: bool) -> type | None:
    """Other subclasses do more with their weight than we can know."""
    if type(module) is nn.Linear:
        return layers.QuantizedLinear
    if _is_conv1d(module):
        return None if is_tied else layers.QuantizedConv1D
    kind: type = type(module)
    is_table = isinstance(module, nn.Embedding) and module.max_norm is None
    return layers.embedding_like(kind) if is_table and (is_tied or kind is nn.Embedding) else None


def _convertible(model: nn.Module) -> list[Holders]:
    """A weight that any other module shares stays as it is, or the model would hold it twice."""
    found: dict[nn.Parameter, dict[str, nn.Module]] = {}
    others = set()
    for name, module in model.named_modules(remove_duplicate=False):
        for key, parameter in module.named_parameters(recurse=False):
            if key == "weight" and parameter.ndim == 2 and parameter.numel():
                found.setdefault(parameter, {})[name] = module
            else:
                others.add(parameter)
    return [
        holders
        for weight, holders in found.items()
        if weight not in others
        and all(_new_class(m, len(set(holders.values())) > 1) for m in holders.values())
    ]


def _default_bits(model: nn.Module, holders: Holders, bits: int) -> int:
    """The error of a language model's head goes straight into its logits."""
    head = getattr(model, "get_output_embeddings", lambda: None)()
    is_head = any(m is head or name.split(".")[-1] == "lm_head" for name, m in holders.items())
    return 8 if is_head else bits


def _check(name: str, weight: Any) -> None:
    what = f"quantize: the weight of {name or 'the model'}"
    if type(weight) is not nn.Parameter:
        raise TypeError(f"{what} is a {type(weight).__name__}. Start from the model in floats.")
    if weight.dtype not in _FLOATS:
        raise TypeError(
            f"{what} is {weight.dtype}; supported: float32, float16, bfloat16. Call model.float()."
        )
    if not weight.is_meta and not all(end.isfinite() for end in weight.aminmax()):
        raise ValueError(f"{what} has NaN or infinity. Leave it out: overrides={{{name!r}: None}}")


def _convert(modules: set[Any], bits: int) -> None:
    first = next(iter(modules))
    weight = first.weight.T if _is_conv1d(first) else first.weight
    integers, scales = weights.quantized(weight, bits)
    for module in modules:
        kind = _new_class(module, len(modules) > 1)
        if _is_conv1d(module):
            module.out_features, module.in_features = weight.shape
        del module.weight
        # Its hooks, its other attributes and all references to it stay.
        module.__class__ = kind
        module.register_buffer("qweight", integers)
        module.register_buffer("scales", scales)
        like = weight.new_empty(0, device="cpu" if weight.is_meta else None)  # it is never loaded
        module.register_buffer("like", like, persistent=False)
        module.register_load_state_dict_pre_hook(layers.take_stored_dtype)
        if getattr(module, "bias", None) is not None:
            module.bias.requires_grad_(False)


def _open_encoder_layers(model: nn.Module) -> None:
    """torch's fused encoder layer would read each weight in floats, and not call its module."""
    for module in model.modules():
        if isinstance(module, nn.TransformerEncoderLayer):
            module.activation_relu_or_gelu = 0
        elif isinstance(module, nn.TransformerEncoder):
            module.use_nested_tensor = False


def _bits_of(name: Any, what: str) -> int:
    if not isinstance(name, str) or name not in _BITS:
        raise ValueError(f"quantize: {what} is {name!r}; supported: 'int8', 'int4'")
    return _BITS[name]


@torch.no_grad()
def quantize(
    model: Model, dtype: str, *, overrides: Mapping[str, str | None] | None = None
) -> Model:
    """Stores the weights of linear layers and embeddings as integers, in place, for inference.

    Args:
      model: The module, which is returned.
      dtype: "int8" or "int4". With "int4", a language model's head has 8 bits.
      overrides: Other choices for some layers, by shell patterns of their names, such as
        {"*.down_proj": "int8"}. None leaves a layer in floats. The first match counts.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"quantize: the model is a {type(model).__name__}; supported: nn.Module")
    bits = _bits_of(dtype, "dtype")
    chosen = {
        pattern: None if name is None else _bits_of(name, f"the override of {pattern!r}")
        for pattern, name in (overrides or {}).items()
    }
    convertible = _convertible(model)
    if not convertible:
        done = any(isinstance(module, layers.Quantized) for module in model.modules())
        reason = "is quantised already" if done else "has no linear layer or embedding to convert"
        raise ValueError(f"quantize: the model {reason}")
    names = [name for holders in convertible for name in holders]
    for pattern in chosen:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise ValueError(
                f"quantize: the override {pattern!r} matches no layer, such as {names[-1]!r}"
            )
    plan = []
    for holders in convertible:
        matches = (chosen[p] for p in chosen if any(fnmatchcase(name, p) for name in holders))
        if own := next(matches, _default_bits(model, holders, bits)):
            name, module = next(iter(holders.items()))
            _check(name, module.weight)
            plan.append((set(holders.values()), own))
    for modules, own in plan:
        _convert(modules, own)
    _open_encoder_layers(model)
    return model
