"""What `gaussian_blur` is timed against. Pillow's GaussianBlur is a chain of boxes, not this."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each

# By size, the weights that OpenCV takes where there is no sigma.
_TABLES = {
    3: (1, 2, 1),
    5: (1, 4, 6, 4, 1),
    7: (2, 7, 14, 18, 14, 7, 2),
    9: (4, 13, 30, 51, 60, 51, 30, 13, 4),
}


def opencv(x: np.ndarray, ksize: Sequence[int], sigma: Sequence[float], layout: str | None) -> Call:
    import cv2

    size = (ksize[1], ksize[0])
    return on_each(
        lambda image: cv2.GaussianBlur(image, size, sigmaX=sigma[1], sigmaY=sigma[0]),
        arrays(x, layout),
    )


def torch_saved(x: Tensor, ksize: Sequence[int], sigma: Sequence[float]) -> dict[str, Tensor]:
    import torch

    def weights(size: int, spread: float) -> Tensor:
        if not size:
            raise NotImplementedError("torch does not choose a size")
        if spread <= 0 and size in _TABLES:
            return torch.tensor(_TABLES[size], device=x.device) / sum(_TABLES[size])
        distances = torch.arange(size, device=x.device) - size // 2
        return torch.softmax(-0.5 * (distances / (max(spread, 0) or 0.15 * size + 0.35)) ** 2, 0)

    down = weights(ksize[0], sigma[0] if sigma[0] > 0 else sigma[1])
    return {"down": down[:, None], "across": weights(ksize[1], sigma[1])[None]}


def torch_eager(x: Tensor, down: Tensor, across: Tensor, layout: str | None) -> Tensor:
    """A depthwise convolution along each axis, in float32."""
    from torch.nn import functional

    images = as_nchw(x, layout).float()
    channels, above, side = images.shape[1], down.numel() // 2, across.numel() // 2
    images = functional.pad(images, (side, side, above, above), mode="reflect")
    for weights in (down, across):
        images = functional.conv2d(images, weights.repeat(channels, 1, 1, 1), groups=channels)
    return from_nchw(images if x.is_floating_point() else images.round().to(x.dtype), x, layout)
