"""Chooses the next token from logits."""

import math
import operator

import numpy as np
from numpy.typing import NDArray


class Sampler:
    """The settings apply in transformers' order: the temperature, `top_k`, then `top_p`."""

    def __init__(
        self, temperature: float, top_k: int | None, top_p: float, seed: int | None
    ) -> None:
        if not 0 <= temperature < math.inf:
            raise ValueError(f"temperature is {temperature}; supported: 0 or more")
        if top_k is not None and operator.index(top_k) < 1:
            raise ValueError(f"top_k is {top_k}; supported: 1 or more, or None for all tokens")
        if not 0 < top_p <= 1:
            raise ValueError(f"top_p is {top_p}; supported: more than 0, and at most 1")
        if not temperature and (top_k is not None or top_p < 1):
            raise ValueError("top_k and top_p are for sampling. Pass a temperature above 0 too.")
        self._temperature, self._top_k, self._top_p = temperature, top_k, top_p
        self._random = np.random.default_rng(seed) if temperature else None

    def __call__(self, logits: NDArray[np.float32]) -> int:
        best = int(logits.argmax())
        if not math.isfinite(logits[best]):
            raise FloatingPointError(f"the model gave a logit of {logits[best]}")
        if not self._random:
            return best
        least = -math.inf
        if self._top_k and self._top_k < logits.size:
            least = np.partition(logits, -self._top_k)[-self._top_k]
        tokens = np.flatnonzero(logits >= least)
        with np.errstate(over="ignore"):
            weights = np.exp((logits[tokens].astype(float) - logits[best]) / self._temperature)
        if self._top_p < 1:
            # The others have less than 1 - top_p together, so they need no sorting.
            total = weights.sum()
            likely = np.flatnonzero(weights >= min((1 - self._top_p) * total / weights.size, 1))
            order = likely[np.argsort(-weights[likely], kind="stable")]
            order = order[: np.searchsorted(weights[order].cumsum(), self._top_p * total) + 1]
            tokens, weights = tokens[order], weights[order]
        sums = weights.cumsum()
        return int(tokens[np.searchsorted(sums, self._random.random() * sums[-1], "right")])
