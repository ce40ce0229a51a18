"""The oracle of matmul."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import product


def reference(a: np.ndarray, b: np.ndarray, dtype: str) -> np.ndarray:
    return np.asarray(product(a, b, dtype), np.float64)


def magnitude(a: np.ndarray, b: np.ndarray, smallest_normal: float) -> np.ndarray:
    """The terms cancel, and a denormal one is no more precise than the smallest normal one."""
    return np.matmul(np.abs(a), np.abs(b)) + a.shape[-1] * smallest_normal


def samples() -> Iterator[dict[str, Any]]:
    yield {"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]], "expected": [[19, 22], [43, 50]]}
    yield {"a": np.ones(512), "b": np.ones(512), "dtype": "bfloat16", "expected": 512}
    yield {"a": np.ones((2, 0)), "b": np.ones((0, 3)), "expected": np.zeros((2, 3))}
    yield {"a": [[0, 1]], "b": [[np.inf, 1], [1, 1]], "expected": [[np.nan, 1]]}
    rng = np.random.default_rng(0)
    # Terms of one sign round the worst.
    for dtype in ("float32", "float64"):
        yield {"a": rng.random((20, 700)), "b": rng.random((700, 40)), "dtype": dtype}
    yield {"a": rng.random((24, 2100)), "b": rng.random((2100, 40)), "dtype": "float16"}
    # On the tensor cores: each order of the operands, in place or packed, over several tiles.
    for dtype, (m, k, n) in [("float16", (136, 72, 264)), ("bfloat16", (1100, 35, 133))]:
        for a_order, b_order in ("CC", "CF", "FC", "FF"):
            left, right = rng.standard_normal((m, k)), rng.standard_normal((k, n))
            yield {
                "a": left if a_order == "C" else np.asfortranarray(left),
                "b": right if b_order == "C" else np.asfortranarray(right),
                "dtype": dtype,
            }
    # Its rows are aligned, and its batches are not.
    shifted = rng.standard_normal((3, 12 * 16 + 1))[:, :-1].reshape(3, 12, 16)
    yield {"a": shifted, "b": rng.standard_normal((3, 16, 16)), "dtype": "bfloat16"}
    for a, b in [((3, 17, 40), (3, 40, 24)), ((2, 3, 12, 9), (3, 9, 10)), ((1, 600), (600, 48))]:
        yield {"a": rng.standard_normal(a), "b": rng.standard_normal(b), "dtype": "float16"}
    for a, b in [
        ((3, 1, 20), (20, 7)),  # the batch becomes rows
        ((2, 5, 20), (20, 7)),
        ((6, 20), (3, 20, 1)),  # or columns
        ((3, 170, 150), (3, 150, 160)),  # the threads share each product
        ((20, 800), (800, 200)),  # b is packed in several slabs
    ]:
        yield {"a": rng.standard_normal(a), "b": rng.standard_normal(b)}
