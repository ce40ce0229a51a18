"""The oracle of min_max_loc, in NumPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import row


def _first(plane: np.ndarray, extreme: np.ufunc) -> tuple[int, int]:
    """NaN equals nothing, so a plane of it gives its first pixel."""
    return divmod(int(np.argmax(plane == extreme.reduce(plane, None))), plane.shape[1])


def reference(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    planes = np.moveaxis(x, 2, 0)
    places = [[_first(plane, np.fmin), _first(plane, np.fmax)] for plane in planes]
    values = [[plane[at] for at in own] for plane, own in zip(planes, places, strict=True)]
    return np.array(values), np.reshape(places, (-1, 4))


def samples() -> Iterator[dict[str, Any]]:
    rng, nan, inf = np.random.default_rng(0), np.nan, np.inf
    yield {"x": row([5, 2, 9, 2, 9]), "expected": ([[2, 9]], [[0, 1, 0, 2]])}
    yield {"x": row([nan, 3, -1, nan], np.float32), "expected": ([[-1, 3]], [[0, 2, 0, 1]])}
    yield {"x": row([nan, nan], np.float32), "expected": ([[nan, nan]], [[0, 0, 0, 0]])}
    for values in ([nan, inf, inf], [nan, -inf], [0.0, -0.0], [-0.0, 0.0]):
        yield {"x": row(values, np.float32)}

    for dtype in (np.uint8, np.uint16, np.float32):
        yield {"x": np.zeros((3, 70, 3), dtype)}
        # Several bands. Each extreme is late and comes twice, and other channels have its value.
        for shape in [(530, 500, 1), (300, 301, 3), (260, 256, 4)]:
            x = (rng.integers(10, 100, shape) + np.arange(shape[2])).astype(dtype)
            for c in range(shape[2]):
                for value in (9 + c, 100 + c) * 2:
                    x[rng.integers(shape[0]), rng.integers(shape[1]), c] = value
            yield {"x": x}
        yield {"x": x[:, 3:]}

    # Whole bands have no number.
    x = np.full((400, 400, 1), nan, np.float32)
    x[150:250] = rng.uniform(1, 2, (100, 400, 1))
    yield {"x": x}
    yield {"x": -x}
