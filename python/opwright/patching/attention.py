"""Attention, through transformers' AttentionInterface. It takes the masks of "sdpa"."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from opwright import ops
from opwright._torch.compat import attention_implementation, supports_sdpa
from opwright.patching.functions import globals_read
from opwright.patching.support import takes

_NAME = "opwright"
# Arguments that the operator has nothing for. With one, transformers' function runs or refuses.
_BEYOND = ("dropout", "output_attentions", "position_bias", "s_aux", "softcap")


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *more: Any,
    **settings: Any,
) -> Any:
    """`key` and `value` include the cache, and their grouped heads are not repeated."""
    mask, given = attention_mask, [settings.get(name) for name in _BEYOND]
    added = None if mask is None or mask.dtype == torch.bool else mask
    fits = query.ndim == 4 and key.shape[0] == query.shape[0] and (mask is None or mask.ndim == 4)
    is_beyond = more or any(torch.is_tensor(x) or x for x in given)
    if is_beyond or not fits or not takes("attention", query, key, value, added):
        return sdpa_attention_forward(module, query, key, value, mask, *more, **settings)
    is_causal = settings.get("is_causal")
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    # A mask, where there is one, holds causality too. There is none for one query, which sees every
    # key, nor where the first query is the first key, which is what `causal` means.
    causal = bool(mask is None and is_causal and query.shape[2] > 1)
    result = ops.attention(query, key, value, causal, settings.get("scaling"), mask)
    return result.transpose(1, 2).contiguous(), None


AttentionInterface.register(_NAME, _attention)
AttentionMaskInterface.register(_NAME, sdpa_mask)  # without it, padding would be ignored


def _obstacle(model: PreTrainedModel) -> str | None:
    config, name = model.config, type(model).__name__
    if (chosen := attention_implementation(config)) not in ("eager", "sdpa", _NAME):
        return f"{name} was given {chosen!r}"
    if getattr(config, "attn_logit_softcapping", None):
        return f"{name} has soft-capping"
    if config.output_attentions:
        return f"{name} returns its attention weights"
    return None if supports_sdpa(model) else f'{name} does not support "sdpa"'


def _own_configs(model: PreTrainedModel) -> None:
    """The choice is kept in the config, which two models may share."""
    copies: dict[int, Any] = {}
    for module in model.modules():
        if "config" in vars(module):
            module.config = copy.deepcopy(module.config, copies)


def replace(model: nn.Module) -> tuple[int, list[str]]:
    """Returns how many layers now call the operator, and why any others do not."""
    if not isinstance(model, PreTrainedModel):
        results = [replace(child) for child in model.children()]
        return sum(count for count, _ in results), [why for _, own in results for why in own]
    if attention_implementation(model.config) == _NAME:
        return 0, []
    layers = [m for m in model.modules() if "ALL_ATTENTION_FUNCTIONS" in globals_read(type(m))]
    if not layers:
        has_any = any("Attention" in type(module).__name__ for module in model.modules())
        return 0, [f"{type(model).__name__} does not use AttentionInterface"] * has_any
    parts = [module for module in model.modules() if isinstance(module, PreTrainedModel)]
    if why := next(filter(None, map(_obstacle, parts)), None):
        return 0, [why]
    _own_configs(model)
    model.set_attn_implementation(_NAME)
    configs = (getattr(layer, "config", model.config) for layer in layers)
    return sum(attention_implementation(config) == _NAME for config in configs), []
