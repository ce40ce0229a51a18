"""What linear layers and embeddings become."""

import functools
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from opwright import ops
from opwright.quantization.weights import dequantized


class Quantized(nn.Module):
    """A layer whose weight is `qweight` and `scales`, as quantized_linear takes them."""

    qweight: Tensor
    scales: Tensor
    like: Tensor  # empty, and of the weight's dtype, so that `to` changes that

    @property
    def bits(self) -> int:
        return 8 if self.qweight.ndim == 2 else 4

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bits={self.bits}"


class QuantizedLinear(Quantized, nn.Linear):
    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        """A copy in floats, for a model that reads the weight itself."""
        return dequantized(self.qweight, self.scales, self.in_features).to(self.like.dtype)

    def forward(self, input: Tensor) -> Tensor:
        return ops.quantized_linear(input, self.qweight, self.scales, self.bias)


class QuantizedConv1D(QuantizedLinear):
    """transformers' Conv1D is a linear layer with a transposed weight."""

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        return super().weight.T


class QuantizedEmbedding(Quantized, nn.Embedding):
    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        """A copy in floats, for a model that reads the weight itself."""
        return dequantized(self.qweight, self.scales, self.embedding_dim).to(self.like.dtype)

    def forward(self, input: Tensor) -> Tensor:
        rows = functional.embedding(input, self.qweight.flatten(1))
        scales = functional.embedding(input, self.scales)
        integers = rows.unflatten(-1, self.qweight.shape[1:])
        return dequantized(integers, scales, self.embedding_dim).to(self.like.dtype)


def _blank(kind: type) -> Any:
    return object.__new__(embedding_like(kind))


@functools.cache
def embedding_like(kind: type) -> type:
    """For a subclass of Embedding: its own forward stays, and that of its parent becomes ours."""
    if kind is nn.Embedding:
        return QuantizedEmbedding
    # pickle could not find the class by its name.
    members = {"__reduce__": lambda self: (_blank, (kind,), self.__getstate__())}
    return type(f"Quantized{kind.__name__}", (kind, QuantizedEmbedding), members)


def take_stored_dtype(layer: Quantized, state: Mapping[str, Any], prefix: str, *_: Any) -> None:
    """Before load_state_dict, which would round stored scales to the dtype of the layer's own."""
    stored = state.get(f"{prefix}scales")
    if isinstance(stored, Tensor) and stored.dtype != layer.scales.dtype:
        layer.scales.data = layer.scales.to(stored.dtype)
