"""Activations and their gradients."""

import math
from typing import Any

from opwright.compiler.expr import Expr, apply, computed_in, expression, select
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.pointwise import clamp, entry, operation
from opwright.frontend.lowerings.registry import Result, lowering

_GELU_CUBIC, _GELU_SCALE = 0.044715, math.sqrt(2 / math.pi)


def _gelu_slope(x: Expr, approximate: str) -> Expr:
    if approximate == "none":
        return apply("normal_cdf", x) + x * apply("exp", x * x * -0.5) * (_GELU_SCALE / 2)
    t = apply("tanh", _GELU_SCALE * (x + _GELU_CUBIC * x * x * x))
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * _GELU_SCALE * (1 + 3 * _GELU_CUBIC * x * x)


def _silu_backward(grad: Expr, x: Expr) -> Expr:
    s = apply("sigmoid", x)
    return grad * s * (1 + x * (1 - s))


def _elu(x: Expr, alpha: Expr, scale: Expr, input_scale: Expr) -> Expr:
    return select(x > 0, x * scale, apply("expm1", x * input_scale) * (alpha * scale))


def _softplus(x: Expr, beta: Expr, threshold: Expr) -> Expr:
    return select(x * beta > threshold, x, apply("log1p", apply("exp", x * beta)) / beta)


entry("relu", lambda x: clamp(x, 0))
entry("hardtanh", clamp)
entry("leaky_relu", lambda x, slope: select(x > 0, x, x * slope))
entry("threshold", lambda x, limit, value: select(x <= limit, value, x))
entry("elu", _elu)
entry("softplus", _softplus)
entry("silu", operation("silu"))
entry("mish", lambda x: x * apply("tanh", apply("log1p", apply("exp", x))))
entry("hardsigmoid", lambda x: clamp(x + 3, 0, 6) / 6)
entry("hardswish", lambda x: x * clamp(x + 3, 0, 6) / 6)
entry("gelu", lambda x, approximate: apply("gelu" if approximate == "none" else "gelu_tanh", x))

entry("threshold_backward", lambda grad, x, limit: select(x <= limit, 0, grad))
entry("gelu_backward", lambda grad, x, approximate: grad * _gelu_slope(x, approximate))
entry("silu_backward", _silu_backward)
entry("sigmoid_backward", lambda grad, y: grad * (1 - y) * y)
entry("tanh_backward", lambda grad, y: grad * (1 - y * y))
entry(
    "hardshrink_backward softshrink_backward",
    lambda grad, x, limit: select(abs(x) <= limit, 0, grad),
)


@lowering("rrelu_with_noise_functional")
def _rrelu(results: list[Result], x: Buffer, noise: Buffer, *rest: Any) -> list[Buffer]:
    lower, upper, training, _ = rest
    if training:
        raise NotImplementedError("how many numbers it draws depends on data")
    slope = (expression(lower, "float64") + expression(upper, "float64")) / 2
    slope = expression(slope, computed_in(x.dtype))
    return [results[0].of(lambda i: select(x[i] > 0, x[i], x[i] * slope)), noise]
