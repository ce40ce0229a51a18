"""What rope's oracles have in common."""

import numpy as np

_REFUSED_WIDTH = 23
_MOST_ELEMENTS = 100_000


def rotate_half(x: np.ndarray) -> np.ndarray:
    first, second = np.split(x, 2, axis=-1)
    return np.concatenate([-second, first], axis=-1)


def over_heads(table: np.ndarray) -> np.ndarray:
    """In NumPy's longest floats, and with the heads' axis."""
    return np.asarray(table[:, None] if table.ndim == 3 else table, dtype=np.longdouble)


def widened(**drawn: object) -> dict[str, np.ndarray]:
    """Doubles a generated case's rows, so that their halves have the lengths under test. One odd
    length stays, to be refused. A very large case loses most of its batch and its heads."""
    tensors = {name: t for name, t in drawn.items() if isinstance(t, np.ndarray)}
    if tensors["x"].shape[-1] == _REFUSED_WIDTH:
        return {}
    if tensors["x"].size > _MOST_ELEMENTS:
        tensors = {
            name: t[:2, :5] if t.ndim == 4 else t[:2] if t.ndim == 3 else t
            for name, t in tensors.items()
        }
    return {name: np.concatenate([t, np.roll(t, 3)], axis=-1) for name, t in tensors.items()}


def projected(shape: tuple[int, int, int, int], seed: int) -> np.ndarray:
    """A tensor of [B, H, S, D] that lies as [B, S, H, D]."""
    batch, heads, positions, features = shape
    rng = np.random.default_rng(seed)
    stored = rng.standard_normal((batch, positions, heads, features), dtype=np.float32)
    return stored.transpose(0, 2, 1, 3)
