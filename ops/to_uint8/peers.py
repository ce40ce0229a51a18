"""What to_uint8 is timed beside. OpenCV's Python bindings have no convertTo."""

import numpy as np

from opwright.bench.images import Call, Tensor


def opencv(x: np.ndarray, scale: float, offset: float) -> Call:
    import cv2

    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    if x.dtype != np.float32 and min(scale, offset) >= 0:
        return lambda: cv2.convertScaleAbs(rows, alpha=scale, beta=offset)
    return lambda: cv2.addWeighted(rows, scale, rows, 0, offset, dtype=cv2.CV_8U)


def torch_eager(x: Tensor, scale: float, offset: float) -> Tensor:
    import torch

    return x.float().mul(scale).add_(offset).clamp_(0, 255).round_().to(torch.uint8)
