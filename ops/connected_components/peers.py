"""What connected_components is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, is_planar


def bench_data(x: Tensor, layout: str | None, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Blobs about 16 pixels across, with a speck in every 200 pixels."""
    import cv2

    width = x.shape[-1 if is_planar(layout) or x.ndim == 2 else -2]
    height = int(np.prod(x.shape)) // width
    coarse = rng.standard_normal((height // 16 + 1, width // 16 + 1), np.float32)
    blobs = cv2.resize(coarse, None, fx=16, fy=16, interpolation=cv2.INTER_CUBIC) > 0.3
    specks = rng.integers(0, 200, (height, width), np.uint8) == 0
    return {"x": (blobs[:height, :width] ^ specks).view(np.uint8).reshape(x.shape)}


def torch_eager(x: Tensor) -> Tensor:
    raise NotImplementedError("torch has no labelling")


def opencv(x: np.ndarray, connectivity: int, layout: str | None) -> Call:
    """Its default algorithm, which is its fastest."""
    import cv2

    images = arrays(x, layout)

    def call() -> tuple[list[np.ndarray], list[int]]:
        found = [cv2.connectedComponents(image, None, connectivity) for image in images]
        return [labels for _, labels in found], [count for count, _ in found]

    return call
