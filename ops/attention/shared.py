"""What the oracles of attention and attention_backward have in common: one head at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Call = dict[str, Any]
Index = tuple[int, ...]


def weighted(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """weights @ rows, where a weight of zero cancels even an infinity or a NaN."""
    if np.isfinite(rows).all():
        return np.asarray(weights @ rows)
    return np.asarray(np.where(weights[..., None] == 0, 0, weights[..., None] * rows).sum(axis=1))


def bias(kept: np.ndarray) -> np.ndarray:
    """A sample's mask has the call's dtype; generated cases have bool ones too."""
    return np.where(kept, 0, -np.inf)


@dataclass(frozen=True)
class Head:
    at: Index  # in q
    key_at: Index  # in k and v
    q: np.ndarray
    k: np.ndarray
    scale: float
    bias: np.ndarray

    def softmax(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, and which pairs take part."""
        scores = np.where(self.bias == -np.inf, -np.inf, self.q @ self.k.T * self.scale + self.bias)
        kept = scores != -np.inf
        powers = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-np.inf))
        return np.where(kept, powers / powers.sum(axis=1, keepdims=True), 0), kept

    def uncertain_weights(self, dtype: str, smallest_normal: float) -> np.ndarray:
        """Each weight's size, times the roundings by which it may be off.

        A score's absolute error is the relative error of its weight, and by way of the total moves
        all others. A bias that absorbs its score in any precision adds none. A weight below the
        normal range counts as zero.
        """
        weights, kept = self.softmax()
        sizes = np.abs(self.q) @ np.abs(self.k).T * abs(self.scale)
        sizes += np.where(np.abs(self.bias) < 2.0**100, np.abs(self.bias), 0)
        own = np.where(weights == 0, 0, weights * sizes)
        flushed = smallest_normal * 2.0 ** (53 if dtype == "float64" else 24)
        return np.where(kept, weights * (1 + own.sum(axis=1, keepdims=True)) + own + flushed, 0)


def heads(
    q: np.ndarray,
    k: np.ndarray,
    causal: bool,
    scale: float | None,
    mask: np.ndarray | None,
    **_: Any,
) -> Iterator[Head]:
    pairs = (q.shape[-2], k.shape[-2])
    allowed = np.tri(*pairs, dtype=bool) if causal else np.ones(pairs, bool)
    masks = np.broadcast_to(0.0 if mask is None else mask, (*q.shape[:-2], *pairs))
    scale = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    for at in np.ndindex(q.shape[:-2]):
        key_at = (*at[:-1], at[-1] // (q.shape[-3] // k.shape[-3]))
        added = bias(masks[at]) if masks.dtype == bool else masks[at]
        yield Head(at, key_at, q[at], k[key_at], scale, np.where(allowed, added, -np.inf))


def _few_heads(rng: np.random.Generator, tensors: Call) -> Call:
    """Few enough to emulate quickly, with key heads that divide the heads."""
    count = min(tensors["q"].shape[-3], 6)
    divisors = [n for n in (1, 2, 3) if count % n == 0 and n <= tensors["k"].shape[-3]]
    key_count = int(rng.choice(divisors)) if count and divisors else 0
    batch = int(rng.integers(1, 4))
    call: Call = {}
    for name, x in tensors.items():
        limits = [*[batch] * x.ndim, key_count if name in ("k", "v") else count * bool(key_count)]
        limits = limits[len(limits) - x.ndim + 2 :] if x.ndim > 2 else []
        # The last elements stay, since special values are put there.
        cut = (
            slice(max(size - most, 0), None) for size, most in zip(x.shape, limits, strict=False)
        )
        call[name] = x[tuple(cut)]
    return call


def fitted(rng: np.random.Generator, keep_shapes: bool, **drawn: Any) -> Call:
    """A generated case, whose mask removes some keys."""
    call: Call = {name: x for name, x in drawn.items() if isinstance(x, np.ndarray)}
    if not keep_shapes:
        call = _few_heads(rng, call)
    call["scale"] = [None, None, 0.25, -0.5][rng.integers(4)]
    if (mask := call.get("mask")) is not None and mask.dtype != bool:
        call["mask"] = np.where(rng.random(mask.shape) < 0.2, -np.inf, mask)
    elif mask is not None and mask.size and rng.random() < 0.5:  # padding, after a run of keys
        call["mask"] = (
            np.arange(mask.shape[-1]) <= rng.integers(mask.shape[-1], size=mask.shape)[..., :1]
        )
    return call


def random_call(
    count: int, key_count: int, queries: int, keys: int, size: int = 8, value_size: int = 0
) -> Call:
    rng = np.random.default_rng([count, queries, keys])
    return {
        "q": rng.standard_normal((count, queries, size)),
        "k": rng.standard_normal((key_count, keys, size)),
        "v": rng.standard_normal((key_count, keys, value_size or size)),
    }


def tiled_calls() -> Iterator[Call]:
    """Each float32 call again in a half type, which on CUDA has other kernels."""
    halves = itertools.cycle(["float16", "bfloat16"])
    for call in _tiled_calls():
        yield call
        if "dtype" not in call:
            yield call | {"dtype": next(halves)}
    for dtype in ("float16", "bfloat16"):
        for size, value_size in ((128, 72), (81, 97), (97, 113), (64, 64)):
            yield random_call(2, 1, 40, 70, size, value_size) | {"dtype": dtype}
        # A weight that lost its low bits would show beside values that nearly cancel.
        call = random_call(1, 1, 48, 2, 1, 64)
        call["q"] /= 64
        call["v"][:, 1] = -call["v"][:, 0]
        yield call | {"dtype": dtype}
        # So would a long sum of one sign that is cut off at each step.
        call = random_call(1, 1, 16, 1500, 8, 64)
        yield call | {"q": call["q"] / 8, "v": 1.5 + call["v"] / 16, "dtype": dtype}


def _tiled_calls() -> Iterator[Call]:
    """Calls that cross the edges of tiles, as generated ones do along one dimension only."""
    yield random_call(3, 1, 110, 200, 20, 28) | {"causal": True}
    yield random_call(3, 3, 130, 100) | {"causal": True}
    yield random_call(1, 1, 300, 20, 5) | {"dtype": "float64"}
    yield random_call(2, 1, 20, 40, 260, 140)
    yield random_call(2, 1, 20, 40, 100, 270)
    for dtype in ("float16", "bfloat16", "float64"):
        yield random_call(2, 1, 35, 130, 16) | {"causal": True, "dtype": dtype}

    # Whole tiles are removed, others untouched, and some queries have no key.
    query, key = np.arange(100)[:, None], np.arange(300)
    window = (np.abs(key - 3 * query) < 120) & (query % 41 != 7)
    yield random_call(1, 1, 100, 300) | {"mask": bias(window)}
    yield random_call(1, 1, 100, 300) | {"mask": np.where(window, np.cos(key + query), -np.inf)}
    yield random_call(2, 1, 50, 300) | {"mask": bias((key > 100) & (key < 290))[None]}

    # What a removed key holds has no effect, nor has a query with no key.
    for queries in (1, 20):
        call = random_call(2, 1, queries, 150) | {"mask": bias(key[None, :150] % 50 < 30)}
        call["k"][:, 40], call["v"][:, 130], call["v"][:, 31] = np.nan, np.inf, np.nan
        yield call
    call = random_call(1, 1, 20, 20)
    call["q"][:, 3], call["k"][:, 19], call["v"][:, 18] = np.nan, np.nan, np.nan
    yield call | {"mask": bias(query[:20] != 3), "causal": True}

    # Scores that rise, or fall, by more than the exponential's range.
    for queries in (1, 20):
        ramps = np.array([-1, 1])[:, None, None] * key
        yield random_call(2, 1, queries, 300) | {"mask": ramps - 500.0}
        # A bias that is constant over whole tiles still counts against the other tiles.
        yield random_call(1, 1, queries, 300) | {"mask": 1.0 * (key[None] < 200)}

    # The default scale of the smallest head.
    yield random_call(1, 1, 3, 5, 1)

    # No keys, no queries, and heads of no size.
    yield random_call(2, 1, 1, 0)
    yield random_call(2, 1, 20, 0)
    yield random_call(2, 1, 0, 5) | {"causal": True}
    yield random_call(2, 1, 20, 5, 0, 3)
