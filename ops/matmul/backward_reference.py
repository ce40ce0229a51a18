"""The oracle of matmul_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import product

Pair = tuple[np.ndarray, np.ndarray]


def _summed(terms: np.ndarray, like: np.ndarray) -> np.ndarray:
    """`terms`, broadcast over the whole batch, then summed down to that of `like`."""
    batch = np.broadcast_shapes(terms.shape[:-2], like.shape[:-2])
    spread = np.broadcast_to(terms, batch + terms.shape[-2:])
    own = (1,) * (spread.ndim - like.ndim) + like.shape[:-2]
    return spread.sum(tuple(d for d, size in enumerate(own) if size == 1)).astype(np.float64)


def reference(
    grad: np.ndarray, a: np.ndarray, b: np.ndarray, need_a: bool, need_b: bool, dtype: str
) -> Pair:
    left, right = a, b
    if b.ndim == 1:
        right, grad = b[:, None], grad[..., None]
    if a.ndim == 1:
        left, grad = a[None], grad[..., None, :]
    grad_a: np.ndarray = np.zeros(0)
    grad_b: np.ndarray = np.zeros(0)
    if need_a:
        grad_a = _summed(product(grad, right.mT, dtype), left).reshape(a.shape)
    if need_b:
        grad_b = _summed(product(left.mT, grad, dtype), right).reshape(b.shape)
    return grad_a, grad_b


def magnitude(
    grad: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    need_a: bool,
    need_b: bool,
    smallest_normal: float,
) -> Pair:
    """The terms cancel, and a denormal one is no more precise than the smallest normal one."""
    for_a, for_b = reference(np.abs(grad), np.abs(a), np.abs(b), need_a, need_b, "float32")
    floor = grad.size * smallest_normal
    return for_a + floor, for_b + floor


def samples() -> Iterator[dict[str, Any]]:
    yield {"grad": [[1, 2]], "a": [[3]], "b": [[4, 5]], "expected": ([[14]], [[3, 6]])}
    empty = np.zeros((0, 2, 3))
    yield {"grad": empty, "a": empty, "b": np.ones((3, 3)), "expected": (empty, np.zeros((3, 3)))}
    # The batch cannot join the rows, and 256 + 1 + ... is beyond what bfloat16 can count to.
    ones = np.ones((2, 256, 1)).transpose(1, 0, 2)[:, ::-1]
    yield {
        "grad": ones,
        "a": np.ones((256, 2, 1)),
        "b": [[1]],
        "dtype": "bfloat16",
        "expected": (ones, [[512]]),
    }
    rng = np.random.default_rng(0)
    for a, b in [((4, 5, 6), (6, 7)), ((5, 6), (4, 6, 7)), ((2, 1, 5, 6), (3, 6, 7))]:
        grad = np.matmul(np.zeros(a), np.zeros(b)).shape
        yield {k: rng.standard_normal(v) for k, v in {"grad": grad, "a": a, "b": b}.items()}
    # Terms of one sign round the worst.
    positive = {"grad": rng.random((700, 40)), "a": rng.random((700, 20)), "b": np.ones((20, 40))}
    for dtype in ("float32", "float64"):
        yield positive | {"dtype": dtype}
    # An empty batch that cannot join the depth.
    shapes = {"grad": (0, 3, 2, 4, 5), "a": (0, 3, 2, 4, 6), "b": (3, 1, 6, 5)}
    yield {name: np.ones(shape) for name, shape in shapes.items()}
