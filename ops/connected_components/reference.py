"""The oracle of connected_components: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(x: np.ndarray, connectivity: int) -> tuple[np.ndarray, np.ndarray]:
    import cv2

    count, labels = cv2.connectedComponentsWithAlgorithm(x, connectivity, cv2.CV_32S, cv2.CCL_SAUF)
    return labels[..., None], np.array(count)


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"connectivity": int(rng.choice([4, 8]))}


def samples() -> Iterator[dict[str, Any]]:
    """Random bytes are seldom zero, so these hold the shapes that matter."""
    rng = np.random.default_rng(0)
    x = [[0, 0, 0, 9], [1, 0, 5, 0]]
    yield {"x": x, "connectivity": 4, "expected": ([[0, 0, 0, 1], [2, 0, 3, 0]], 4)}
    yield {"x": x, "connectivity": 8, "expected": ([[0, 0, 0, 1], [2, 0, 1, 0]], 3)}

    rows, columns = np.mgrid[:40, :131]
    masks = [
        rows < 0,
        (rows + columns) % 2 == 0,  # the most runs
        (rows + columns) % 5 == 0,
        (rows - columns) % 5 == 0,
        (columns % 2 == 0) | (rows == 39),  # teeth that meet last
        (columns % 2 == 0) | (rows == np.where(columns % 4 == 1, 0, 39)),  # one long path
    ]
    for shape in [(1, 200), (200, 1), (20, 31), (20, 64), (20, 65), (33, 128), (60, 203)]:
        masks += [rng.random(shape) < share for share in (0.3, 0.45, 0.6, 0.9)]
    for connectivity, share in [(4, 0.6), (8, 0.42)]:  # where regions are the most tangled
        for mask in [*masks, rng.random((3, 90, 70, 1)) < share, rng.random((530, 500)) < share]:
            x = mask * rng.integers(1, 256, mask.shape, np.uint8)
            yield {"x": x, "connectivity": connectivity}
