"""What rope's oracles have in common."""

import numpy as np

_MOST_ELEMENTS = 100_000


def rotate_half(x: np.ndarray) -> np.ndarray:
    first, second = np.split(x, 2, axis=-1)
    return np.concatenate([-second, first], axis=-1)


def over_heads(table: np.ndarray) -> np.ndarray:
    """In NumPy's longest floats, and with the heads' axis."""
    return np.asarray(table[:, None] if table.ndim == 3 else table, dtype=np.longdouble)


def fewer_heads(keep_shapes: bool, **drawn: object) -> dict[str, np.ndarray]:
    """A very large generated case loses most of its batch and its heads."""
    tensors = {name: t for name, t in drawn.items() if isinstance(t, np.ndarray)}
    if keep_shapes or tensors["x"].size <= _MOST_ELEMENTS:
        return {}
    return {
        name: t[:2, :5] if t.ndim == 4 else t[:2] if t.ndim == 3 else t
        for name, t in tensors.items()
    }


def projected(shape: tuple[int, int, int, int], seed: int) -> np.ndarray:
    """A tensor of [B, H, S, D] that lies as [B, S, H, D]."""
    batch, heads, positions, features = shape
    rng = np.random.default_rng(seed)
    stored = rng.standard_normal((batch, positions, heads, features), dtype=np.float32)
    return stored.transpose(0, 2, 1, 3)
