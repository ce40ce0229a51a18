"""The oracle of attention_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import Call, fitted, heads, random_call, tiled_calls, weighted

LONGEST = 129

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]

arguments = fitted


def _row_sums(x: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return np.asarray(np.sum(x, axis=1, keepdims=True, where=kept))


def reference(
    grad: np.ndarray,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    causal: bool,
    scale: float | None,
    mask: np.ndarray | None,
) -> Triple:
    grad_q, grad_k, grad_v = (np.zeros(x.shape) for x in (q, k, v))
    for head in heads(q, k, causal, scale, mask):
        weights, kept = head.softmax()
        slopes = grad[head.at] @ v[head.key_at].T
        of_scores = np.where(kept, weights * (slopes - _row_sums(weights * slopes, kept)), 0)
        grad_q[head.at] = weighted(of_scores, head.k) * head.scale
        grad_k[head.key_at] += weighted(of_scores.T, head.q) * head.scale
        grad_v[head.key_at] += weighted(weights.T, grad[head.at])
    return grad_q, grad_k, grad_v


def magnitude(grad: np.ndarray, dtype: str, smallest_normal: float, **call: Any) -> Triple:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one."""
    q, k, v = call["q"], call["k"], call["v"]
    grad_q, grad_k, grad_v = (np.zeros(x.shape) for x in (q, k, v))
    for head in heads(**call):
        (weights, kept), uncertain = head.softmax(), head.uncertain_weights(dtype, smallest_normal)
        given = np.abs(grad[head.at])
        slopes = given @ np.abs(v[head.key_at]).T + smallest_normal * v.shape[-1]
        of_scores = uncertain * (slopes + _row_sums(weights * slopes, kept))
        of_scores += weights * _row_sums(uncertain * slopes, kept)
        of_scores = np.where(kept, (of_scores + smallest_normal) * abs(head.scale), 0)
        grad_q[head.at] = weighted(of_scores, np.abs(head.k)) + smallest_normal * k.shape[-2]
        grad_k[head.key_at] += weighted(of_scores.T, np.abs(head.q)) + smallest_normal * q.shape[-2]
        grad_v[head.key_at] += weighted(uncertain.T, given) + smallest_normal * q.shape[-2]
    return grad_q, grad_k, grad_v


def samples() -> Iterator[Call]:
    rng = np.random.default_rng(0)
    for call in tiled_calls():
        yield call | {"grad": rng.standard_normal((*call["q"].shape[:-1], call["v"].shape[-1]))}
    # Threads share groups with this many keys.
    yield random_call(2, 2, 70, 4096, 2) | {"grad": rng.standard_normal((2, 70, 2)), "causal": True}
    # A query's gradient reaches only the keys that it attends to.
    grad = rng.standard_normal((1, 20, 8))
    grad[:, 2] = np.nan
    yield random_call(1, 1, 20, 20) | {"grad": grad, "causal": True}
