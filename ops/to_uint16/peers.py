"""What to_uint16 is timed beside. OpenCV's Python bindings have no convertTo."""

import numpy as np

from opwright.bench.images import Call, Tensor


def opencv(x: np.ndarray, scale: float, offset: float) -> Call:
    import cv2

    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    return lambda: cv2.addWeighted(rows, scale, rows, 0, offset, dtype=cv2.CV_16U)


def torch_eager(x: Tensor, scale: float, offset: float) -> Tensor:
    import torch

    return x.float().mul(scale).add_(offset).clamp_(0, 65535).round_().to(torch.uint16)
