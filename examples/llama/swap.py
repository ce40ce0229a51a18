"""Puts Opwright's operators into a Hugging Face Llama-family model. Copy this file to use it.

    model = swap(AutoModelForCausalLM.from_pretrained(name))

The parameters and their names stay as they are, and other models in the process compute as before.
"""

import functools
import sys
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any, NamedTuple, TypeVar

from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.masking_utils import sdpa_mask

from opwright import ops

Model = TypeVar("Model", bound=PreTrainedModel)
# Others have modules of the same names that compute something else, such as Gemma's RMSNorm.
FAMILIES = ("llama", "mistral", "qwen2", "qwen3")


def _linear(self: nn.Linear, x: Tensor) -> Tensor:
    y = ops.matmul(x, self.weight.T)
    return y if self.bias is None else ops.add(y, self.bias.to(y.dtype))


def _rms_norm(self: Any, x: Tensor) -> Tensor:
    return ops.rms_norm(x, self.weight, self.variance_epsilon)


def _mlp(self: Any, x: Tensor) -> Tensor:
    return self.down_proj(ops.swiglu(self.gate_proj(x), self.up_proj(x)))


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """`key` and `value` include the cache, and their grouped heads are not repeated."""
    if dropout:
        raise ValueError(f"attention_dropout is {dropout}, and Opwright's attention has none")
    # A mask, where there is one, holds causality too. There is none for one query, which sees every
    # key, nor where the first query is the first key, which is what `causal` means.
    causal = attention_mask is None and query.shape[2] > 1 and getattr(module, "is_causal", True)
    return ops.attention(query, key, value, causal, scaling, attention_mask).transpose(1, 2), None


def _loss(
    logits: Tensor,
    labels: Tensor,
    num_items_in_batch: Tensor | int | None = None,
    ignore_index: int = -100,
    shift_labels: Tensor | None = None,
    **_: Any,
) -> Tensor:
    """Each position predicts the next label. The labels are shifted, so that the logits are not."""
    if shift_labels is None:
        shift_labels = nn.functional.pad(labels[..., 1:], (0, 1), value=ignore_index)
    rows, targets = logits.float().flatten(0, -2), shift_labels.flatten().to(logits.device)
    if num_items_in_batch is None:
        return ops.cross_entropy(rows, targets, ignore_index)
    return ops.cross_entropy(rows, targets, ignore_index, "sum") / num_items_in_batch


class _Table(NamedTuple):
    """The cosines or sines of a swapped model, as [B, S, D], where B may be 1."""

    values: Tensor


def _mark_tables(module: nn.Module, inputs: Any, tables: tuple[Tensor, ...]) -> tuple[_Table, ...]:
    return tuple(map(_Table, tables))


@functools.cache
def _intercept_rope(modeling: ModuleType) -> None:
    """transformers calls one function for all models of a family, so it must tell ours apart."""
    original = modeling.apply_rotary_pos_emb

    def apply(q: Tensor, k: Tensor, cos: Any, sin: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(cos, _Table):
            return ops.rope(q, cos.values, sin.values), ops.rope(k, cos.values, sin.values)
        return original(q, k, cos, sin, *args, **kwargs)

    vars(modeling)["apply_rotary_pos_emb"] = apply


def _forward_for(module: nn.Module) -> Callable[..., Tensor] | None:
    if type(module) is nn.Linear:  # a subclass may be quantised
        return _linear
    name = type(module).__name__
    return _rms_norm if name.endswith("RMSNorm") else _mlp if name.endswith("MLP") else None


def swap(model: Model) -> Model:
    """Changes a causal language model in place, and returns it."""
    config = model.config
    if config.model_type not in FAMILIES or config.hidden_act != "silu":
        found = f"{config.model_type} with {getattr(config, 'hidden_act', 'another activation')}"
        raise ValueError(f"the model is {found}; supported: {', '.join(FAMILIES)}, with silu")
    if model.loss_function is _loss:  # it has been swapped already
        return model
    for module in model.modules():
        if forward := _forward_for(module):
            module.forward = MethodType(forward, module)
        elif type(module).__name__.endswith("RotaryEmbedding"):
            _intercept_rope(sys.modules[type(module).__module__])
            module.register_forward_hook(_mark_tables)
    AttentionInterface.register("opwright", _attention)
    AttentionMaskInterface.register("opwright", sdpa_mask)  # without it, padding would be ignored
    model.set_attn_implementation("opwright")
    model.loss_function = _loss
    return model
