"""What nms is timed beside. torchvision does not import beside the CPU build of torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch


def torch_eager(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float) -> torch.Tensor:
    order = scores.sort(descending=True, stable=True).indices
    low, high = boxes[order, :2], boxes[order, 2:]
    areas = (high - low).prod(1)
    shared = (torch.fmin(high[:, None], high) - torch.fmax(low[:, None], low)).clamp(min=0).prod(2)
    suppresses = ((shared / (areas[:, None] + areas - shared)).double() > iou_threshold).triu(1)
    is_kept = torch.ones_like(order, dtype=torch.bool)
    for k, row in enumerate(suppresses):
        if is_kept[k]:
            is_kept &= ~row
    return order[is_kept]


def opencv(
    boxes: np.ndarray, scores: np.ndarray, iou_threshold: float
) -> Callable[[], object] | None:
    import cv2

    sizes = boxes[:, 2:] - boxes[:, :2]
    if not ((sizes > 0).all() and (scores > 0).all()):
        return None
    rectangles, confidences = np.hstack([boxes[:, :2], sizes]).tolist(), scores.tolist()
    return lambda: cv2.dnn.NMSBoxes(rectangles, confidences, 0, iou_threshold)


def bench_data(rng: np.random.Generator, scores: Any) -> dict[str, np.ndarray]:
    """As from a detector: about twenty boxes around each object."""
    count = len(scores)
    objects = np.hstack(
        [rng.uniform(0, 1000, (count // 20 + 1, 2)), rng.uniform(30, 200, (count // 20 + 1, 2))]
    )
    corners, sizes = np.hsplit(rng.choice(objects, count), 2)
    corners += sizes * rng.normal(0, 0.15, sizes.shape)
    return {
        "boxes": np.hstack([corners, corners + sizes * rng.uniform(0.8, 1.2, sizes.shape)]),
        "scores": rng.permutation(count) + 1.0,
    }
