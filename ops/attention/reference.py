"""The oracle of attention."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import Call, bias, fitted, heads, random_call, tiled_calls, weighted

LONGEST = 257

arguments = fitted


def reference(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    causal: bool,
    scale: float | None,
    mask: np.ndarray | None,
) -> np.ndarray:
    out = np.zeros((*q.shape[:-1], v.shape[-1]))
    for head in heads(q, k, causal, scale, mask):
        out[head.at] = weighted(head.softmax()[0], v[head.key_at])
    return out


def magnitude(v: np.ndarray, dtype: str, smallest_normal: float, **call: Any) -> np.ndarray:
    """The terms cancel, so errors are measured against the sum of their sizes."""
    out = np.zeros((*call["q"].shape[:-1], v.shape[-1]))
    for head in heads(**call):
        sizes = np.abs(v[head.key_at]) + smallest_normal
        out[head.at] = weighted(head.uncertain_weights(dtype, smallest_normal), sizes)
    return out


def samples() -> Iterator[Call]:
    yield from tiled_calls()

    # Decoding, over several spans, at head sizes that are read in place and that are not.
    padded = np.arange(700) < np.array([700, 300, 129, 0])[:, None, None]
    yield random_call(4, 2, 1, 700, 64, 112) | {"mask": bias(padded)}
    yield random_call(4, 2, 3, 400, 20, 9)
    yield random_call(24, 1, 2, 300, 32) | {"causal": True}
    for dtype in ("float16", "bfloat16", "float64"):
        yield random_call(3, 1, 1, 300, 32, 80) | {"dtype": dtype}

    for queries in (1, 16):
        ones, values = np.ones((1, queries, 1)), np.arange(8193.0).reshape(1, -1, 1)
        call: Call = {"q": ones, "k": np.ones_like(values), "v": values}
        # A long masked prefix, then one key; and no key at all.
        yield call | {"mask": bias(values[..., 0] == 8192), "expected": 8192 * ones}
        yield call | {"mask": np.full((1, 1), -np.inf), "expected": 0 * ones}
        # The lowest finite bias removes nothing: it makes all scores equal.
        call = {"q": ones, "k": values[:, :5], "v": values[:, :5], "expected": 2 * ones}
        yield call | {"mask": np.full((1, 1), np.finfo(np.float32).min)}
        # The total is beyond what bfloat16 can count to.
        many = np.ones((1, 512, 1))
        yield {"q": ones, "k": many, "v": many, "dtype": "bfloat16", "expected": ones}

    # Query 103's sum underflows to -0. ISAs with wide panels then add zeros that the others skip.
    values, raised = np.where(np.arange(112) < 104, -1.0, 1.0), np.zeros(112)
    values[96:98], raised[96:98] = (-1e-30, -0.0), (120, 200)
    nothing = np.zeros((1, 112, 1))
    call = {"q": nothing, "k": nothing, "v": values.reshape(1, -1, 1)}
    yield call | {"mask": raised[None], "causal": True}
