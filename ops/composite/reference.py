"""The oracle of composite."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image


def reference(foreground: np.ndarray, background: np.ndarray, mask: np.ndarray) -> np.ndarray:
    def planes(x: np.ndarray) -> list[Image.Image]:
        return [Image.fromarray(x[..., c].copy()) for c in range(x.shape[2])]

    pairs = zip(planes(foreground), planes(background), strict=True)
    return np.dstack([np.asarray(Image.composite(a, b, *planes(mask))) for a, b in pairs])


def samples() -> Iterator[dict[str, Any]]:
    front, mask = np.mgrid[:256, :256].astype(np.uint8)
    yield {"foreground": front, "background": front * 77, "mask": mask}
    yield {
        "foreground": [[200] * 3],
        "background": [[100] * 3],
        "mask": [[0, 51, 255]],
        "expected": [[100, 120, 200]],
    }
