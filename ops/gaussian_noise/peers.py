"""What gaussian_noise is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar


def opencv(
    x: np.ndarray, sigma: float, mean: float, per_channel: bool, layout: str | None
) -> Call | None:
    """`randn` is fastest in float32."""
    import cv2

    if is_planar(layout) and not per_channel:
        return None
    tall = np.concatenate(arrays(x, layout))
    rows, repeats = tall.reshape(len(tall), -1), 1 if per_channel else tall.shape[2]
    noise = np.empty((len(rows), rows.shape[1] // repeats), np.float32)

    def call() -> np.ndarray:
        cv2.randn(noise, np.array([mean], float), np.array([sigma], float))
        terms = cv2.merge([noise] * repeats).reshape(rows.shape) if repeats > 1 else noise
        return cv2.add(rows, terms, dtype=cv2.CV_8U if x.dtype == np.uint8 else cv2.CV_32F)

    return call


def torch_eager(
    x: Tensor, sigma: float, mean: float, per_channel: bool, layout: str | None
) -> Tensor:
    import torch

    batch = as_nchw(x, layout)
    noise = torch.randn_like(batch if per_channel else batch[:, :1], dtype=torch.float32)
    noisy = batch + noise.mul_(sigma).add_(mean)
    if x.dtype == torch.uint8:
        noisy = noisy.clamp_(0, 255).round_().to(torch.uint8)
    return from_nchw(noisy, x, layout)
