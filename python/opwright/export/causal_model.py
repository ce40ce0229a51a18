"""One of transformers' causal language models, as a module that keeps its own cache.

The model's own Python is traced. It gets a cache, a mask and an attention function through
transformers' hooks, and whatever those cannot follow exactly is refused.
"""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer
from transformers.masking_utils import sdpa_mask

from opwright import ops
from opwright._torch import compat
from opwright.export.errors import ExportError

_IMPLEMENTATION = "opwright_decoder"
# What attention functions are told, and do not need: the mask says it all.
_IN_THE_MASK = {"cache_position", "position_ids", "sliding_window", "use_cache"}
_USUAL_LENGTH = 4096


def check(model: Any) -> None:
    if not (isinstance(model, PreTrainedModel) and model.can_generate()):
        raise TypeError(
            f"the model is a {type(model).__name__}; supported: a causal language model of "
            "transformers, as from AutoModelForCausalLM. Use export_c for any other."
        )
    if model.config.is_encoder_decoder:
        raise ExportError(f"{type(model).__name__} has an encoder; supported: a decoder alone")
    if elsewhere := {x.device.type for x in model.parameters()} - {"cpu"}:
        raise ExportError(f"the model is on {elsewhere.pop()}. Call model.cpu().")


def eos_tokens(model: PreTrainedModel) -> list[int]:
    given: Any = getattr(model.generation_config, "eos_token_id", None)
    return [] if given is None else torch.as_tensor(given, dtype=torch.int64).flatten().tolist()


def _rope_settings(model: PreTrainedModel) -> list[dict[str, Any]]:
    given = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    return [given] if "rope_type" in given else [x for x in given.values() if isinstance(x, dict)]


def _limits(model: PreTrainedModel) -> Iterator[tuple[int, str]]:
    """The lengths beyond which the model cannot be followed, each with the reason."""
    positions: Any = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if positions and not _rope_settings(model):
        yield positions, "the model has no more positions"
    for settings in _rope_settings(model):
        kind = settings.get("rope_type", "")
        if _follows_length(kind):
            most = settings["original_max_position_embeddings"] if kind == "longrope" else positions
            yield most, f"beyond that, the rope scaling {kind!r} changes with the text's length"


def _follows_length(rope_type: str) -> bool:
    return "dynamic" in rope_type or rope_type == "longrope"


def checked_length(model: PreTrainedModel, max_length: int | None) -> int:
    if max_length is None:
        trained = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        return min(_USUAL_LENGTH, trained or _USUAL_LENGTH, *(n for n, _ in _limits(model)))
    for most, why in _limits(model):
        if max_length > most:
            raise ExportError(f"max_length is {max_length}; supported: at most {most}, since {why}")
    return max_length


def _mask(**given: Any) -> Any:
    if given.get("use_vmap") or given.get("attention_mask") is not None:
        raise ExportError("the model adds a mask of its own; supported: causal and sliding masks")
    given["allow_is_causal_skip"] = False
    return sdpa_mask(**given)


def _capped_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, cap: float
) -> Tensor:
    """The queries of a group are rows of one product, so its keys are not repeated."""
    heads, groups, count = q.shape[1], k.shape[1], q.shape[2]
    scores = torch.bmm(q.reshape(groups, -1, q.shape[3]), k[0].mT).view(1, heads, count, -1)
    scores = ((scores * scale / cap).tanh() * cap).masked_fill(~mask, -torch.inf)
    weights = scores.softmax(-1, dtype=torch.float32).to(q.dtype)
    return torch.bmm(weights.view(groups, -1, k.shape[2]), v[0]).view(1, heads, count, -1)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    dropout: float = 0.0,
    **others: Any,
) -> tuple[Tensor, None]:
    unknown = [k for k, x in others.items() if not (k in _IN_THE_MASK or x is None or x is False)]
    if unknown or dropout or attention_mask is None:
        found = ", ".join(unknown) or ("dropout" if dropout else "no causal mask")
        raise ExportError(f"{type(module).__name__} has {found}, which a decoder does not support")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    if softcap is None:
        result = ops.attention(query, key, value, False, scale, attention_mask)
    else:
        result = _capped_attention(query, key, value, attention_mask, scale, softcap)
    return result.transpose(1, 2), None


class _Rows(nn.Module):
    """The keys and values of one layer. Position p is in row p + 1.

    With a spare row at each end, the part that is read never starts or ends with the whole.
    Tracing would tell those cases apart.
    """

    def __init__(self, like: DynamicLayer, max_length: int) -> None:
        super().__init__()
        self.is_sliding = like.is_sliding
        for name in ("keys", "values"):
            if (x := getattr(like, name)) is not None:  # else it reads another layer's
                self.register_buffer(name, x.new_zeros(*x.shape[:2], max_length + 2, x.shape[3]))


class _Layer(DynamicLayer):
    """One step's view of those. It shows the last `reach` positions of the text."""

    def __init__(self, rows: Any, places: Tensor, length: int, reach: int | None) -> None:
        super().__init__()
        self.is_sliding, self._rows, self._places = rows.is_sliding, rows, places
        self._reach = reach if rows.is_sliding and reach is not None else length
        self._seen, self._first = length - places.shape[0], length - self._reach

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> Any:
        pairs = zip(self._rows.buffers(), (key_states, value_states), strict=True)
        filled = (rows.index_copy_(2, self._places, new) for rows, new in pairs)
        return tuple(rows.narrow(2, self._first + 1, self._reach) for rows in filled)

    def get_seq_length(self) -> int:
        return self._seen

    def get_mask_sizes(self, *_: Any, **__: Any) -> tuple[int, int]:
        return self._reach, self._first


class Step(nn.Module):
    """Takes the last tokens of a text of `length`, whose earlier ones it has seen."""

    def __init__(self, model: PreTrainedModel, outputs: Any, max_length: int) -> None:
        """`outputs` are the model's for any text. Their cache shows what is to be kept."""
        super().__init__()
        self.model = model
        cache = next((x for x in outputs.values() if isinstance(x, Cache)), None)
        layers: Sequence[Any] = getattr(cache, "layers", ())
        other = {type(layer) for layer in layers} - {DynamicLayer, DynamicSlidingWindowLayer}
        if other or not layers:
            found = ", ".join(sorted(kind.__name__ for kind in other)) or "another kind"
            raise ExportError(
                f"{type(model).__name__} keeps a cache of {found}; supported: the keys and values "
                "of full or sliding attention"
            )
        self.cache = nn.ModuleList(_Rows(layer, max_length) for layer in layers)
        # The widest serves all, since each layer's mask hides what is beyond its own.
        window = max(getattr(layer, "sliding_window", 0) for layer in layers)
        self.window: int = window if window < max_length else 0

    def sizes(self, count: int, length: int) -> tuple[int, ...]:
        """The arguments that follow `count` tokens. As a formula, `reach` would not trace."""
        return (length, min(length, count + self.window - 1)) if self.window else (length,)

    def forward(self, tokens: Tensor, length: int, reach: int | None = None) -> dict[str, Tensor]:
        count = tokens.shape[0]
        positions = torch.arange(count) + (length - count)
        known = inspect.signature(self.model.forward).parameters
        places = positions + 1
        cache = Cache(layers=[_Layer(rows, places, length, reach) for rows in self.cache])
        optional = {"position_ids": positions[None], "logits_to_keep": 1}
        outputs = self.model(
            tokens[None],
            use_cache=True,
            return_dict=True,
            **{"cache" if "cache" in known else "past_key_values": cache},
            **{name: value for name, value in optional.items() if name in known},
        )
        return {"logits": outputs.logits[0, -1].float()}


@contextlib.contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _last_mlp(model: PreTrainedModel) -> nn.Module | None:
    """If it is a plain one: nothing but the last token's result reaches the logits."""
    stacks = [x for x in model.base_model.children() if isinstance(x, nn.ModuleList) and len(x)]
    mlp = getattr(stacks[0][-1], "mlp", None) if len(stacks) == 1 else None
    is_plain = isinstance(mlp, nn.Module) and type(mlp).__name__.endswith("MLP")
    return mlp if is_plain else None


@contextlib.contextmanager
def _for_the_last_token(mlp: nn.Module) -> Iterator[None]:
    """The other tokens get its result too, which keeps the shape and is never computed."""
    shapes = []

    def narrow(_: nn.Module, args: Any, kwargs: Any) -> Any:
        if len(args) != 1 or kwargs or args[0].ndim != 3:
            return None
        shapes.append(args[0].shape)
        return (args[0][:, -1:],), kwargs

    def widen(_: nn.Module, __: Any, result: Any) -> Any:
        return result.expand(*shapes.pop()[:2], -1).clone() if shapes else None

    with mlp.register_forward_pre_hook(narrow, with_kwargs=True), mlp.register_forward_hook(widen):
        yield


@contextlib.contextmanager
def hooked(model: PreTrainedModel) -> Iterator[None]:
    """The model has just run a short text, so its rotary frequencies are those of any length."""
    AttentionInterface.register(_IMPLEMENTATION, _attention)
    AttentionMaskInterface.register(_IMPLEMENTATION, _mask)
    with contextlib.ExitStack() as undo:
        for module in model.modules():
            kind = getattr(module, "rope_type", None)
            if isinstance(kind, str | dict):
                undo.callback(setattr, module, "rope_type", kind)
                fixed: Any = "default" if isinstance(kind, str) else dict.fromkeys(kind, "default")
                module.rope_type = fixed
        if mlp := _last_mlp(model):
            undo.enter_context(_for_the_last_token(mlp))
        undo.callback(model.set_attn_implementation, compat.attention_implementation(model.config))
        model.set_attn_implementation(_IMPLEMENTATION)
        yield
