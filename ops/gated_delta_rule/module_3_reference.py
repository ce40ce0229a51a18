"""The oracle of the scores."""

import numpy as np


def reference(
    queries: np.ndarray, keys: np.ndarray, rates: np.ndarray, between: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    decays = np.exp(between)
    overlaps = rates[..., None] * decays * (keys @ keys.mT)
    return np.tril(overlaps, -1), np.tril(decays * (queries @ keys.mT))
