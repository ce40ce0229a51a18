"""Runs the traced graph in float64, to tell how much of a difference is eager's own rounding."""

from typing import Any

import torch
from torch import Tensor
from torch.fx import Interpreter, Node
from torch.fx.node import map_aggregate, map_arg

from opwright.frontend.nodes import aten, value_of
from opwright.quantization.weights import dequantized

# Their meaning depends on the type, and not only their rounding.
_BY_TYPE = (aten.view.dtype, aten.nan_to_num.default, aten.nextafter.default)
_ROWS = 256  # of quantised weights, which are expanded at a time


def _widened(x: Any) -> Any:
    if isinstance(x, torch.dtype):
        return torch.promote_types(x, torch.float64) if x.is_floating_point or x.is_complex else x
    return x.to(_widened(x.dtype)) if isinstance(x, torch.Tensor) else x


def is_quantized(node: Node) -> bool:
    return str(node.target) == "opwright.quantized_linear.default"


def _unrounded_linear(x: Tensor, weight: Tensor, scales: Tensor, bias: Any = None) -> Tensor:
    """quantized_linear without its rounding of x."""
    pieces = zip(weight.split(_ROWS), scales.split(_ROWS), strict=True)
    products = [x.double() @ dequantized(*piece, x.shape[-1]).double().T for piece in pieces]
    return torch.cat(products, -1) + (0 if bias is None else bias)


class Float64(Interpreter):
    """A weight is widened where it is read, so the model is never held twice."""

    def _as_traced(self, node: Node) -> Any:
        x = self.env[node]
        return x.to(value_of(node).dtype) if isinstance(x, torch.Tensor) else x

    def run_node(self, node: Node) -> Any:
        if node.op != "call_function":
            return super().run_node(node)
        target: Any = node.target
        given: Any = (node.args, node.kwargs)
        if is_quantized(node):
            return _unrounded_linear(*map_arg(given[0], self.env.__getitem__))
        if target not in _BY_TYPE:
            args, kwargs = map_aggregate(map_arg(given, self.env.__getitem__), _widened)
            try:
                return target(*args, **kwargs)
            except (TypeError, RuntimeError):
                pass  # it has no float64 kernel, as most of the catalogue
        args, kwargs = map_arg(given, self._as_traced)
        return target(*args, **kwargs)
