"""The LSTM layer that torch hands to oneDNN, as the steps that torch makes of its other layers."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

_LSTM = 2  # torch's number for it


def _steps(
    x: Tensor, weights: tuple[Tensor, ...], has_biases: bool, h: Tensor, c: Tensor, reverse: bool
) -> Iterator[tuple[Tensor, ...]]:
    """In the order in which they run: the new h and c, and the four gates."""
    inputs = linear(x, weights[0], weights[2] + weights[3] if has_biases else None).unbind(0)
    h, c = (state.reshape(x.shape[1], state.shape[-1]) for state in (h, c))
    for given in inputs[::-1] if reverse else inputs:
        i, f, g, o = (given + linear(h, weights[1])).chunk(4, 1)
        i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
        c = f * c + i * g
        h = o * c.tanh()
        yield h, c, i, f, g, o


def _by_time(steps: list[Tensor], reverse: bool) -> Tensor:
    return torch.stack(steps[::-1] if reverse else steps)


def layer(x: Tensor, *args: Any) -> Any:
    h, c, reverse, batch_sizes, mode, _, _, has_biases, _, batch_first, _ = args[4:]
    if mode != _LSTM or batch_sizes or batch_first:
        return NotImplemented
    steps = list(_steps(x, args[:4], has_biases, h, c, reverse))
    y, workspace = _by_time([step[0] for step in steps], reverse), x.new_empty(0, dtype=torch.uint8)
    return y, steps[-1][0].reshape(h.shape), steps[-1][1].reshape(c.shape), workspace


def layer_backward(x: Tensor, *args: Any) -> Any:
    """The gates are computed again, since the operator has no way to pass them on."""
    weights, (h, c, y, _, _, of_y, of_h, of_c, reverse, mode, _, _, has_biases) = (
        args[:4],
        args[4:17],
    )
    if mode != _LSTM or args[19] or args[20]:
        return NotImplemented
    steps = list(_steps(x, weights, has_biases, h, c, reverse))
    shape = steps[0][0].shape
    states = [(h.reshape(shape), c.reshape(shape)), *(step[:2] for step in steps)]
    of_h, of_c = (y.new_zeros(shape) if g is None else g.reshape(shape) for g in (of_h, of_c))
    of_gates: list[Tensor] = []
    for k, (_, cell, i, f, g, o) in reversed(list(enumerate(steps))):
        of_h = of_h if of_y is None else of_h + of_y[len(steps) - 1 - k if reverse else k]
        squashed = cell.tanh()
        of_c = of_c + of_h * o * (1 - squashed * squashed)
        parts = [
            of_c * g * i * (1 - i),
            of_c * states[k][1] * f * (1 - f),
            of_c * i * (1 - g * g),
            of_h * squashed * o * (1 - o),
        ]
        of_gates.insert(0, torch.cat(parts, 1))
        of_h, of_c = of_gates[0] @ weights[1], of_c * f
    rows = _by_time(of_gates, reverse).flatten(0, 1)
    before = _by_time([state[0] for state in states[:-1]], reverse).flatten(0, 1)
    of_biases = [rows.sum(0) if has_biases else torch.zeros_like(b) for b in weights[2:]]
    of_weights = (rows.t() @ x.flatten(0, 1), rows.t() @ before)
    of_x = (rows @ weights[0]).reshape(x.shape)
    return of_x, *of_weights, *of_biases, of_h.reshape(h.shape), of_c.reshape(c.shape)
