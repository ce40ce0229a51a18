"""What composite is timed beside."""

import numpy as np
import torch

from opwright.bench.images import Call, is_planar, pillow_images


def _like(x: np.ndarray | torch.Tensor, layout: str | None) -> tuple[int, ...]:
    """The mask's shape, with the axes of `x`."""
    if x.ndim == 2:
        return tuple(x.shape)
    return (*x.shape[:-3], 1, *x.shape[-2:]) if is_planar(layout) else (*x.shape[:-1], 1)


def torch_eager(
    foreground: torch.Tensor, background: torch.Tensor, mask: torch.Tensor, layout: str | None
) -> torch.Tensor:
    weight = mask.reshape(_like(foreground, layout)).float() / 255
    back = background.reshape(foreground.shape).float()
    return torch.lerp(back, foreground.float(), weight).round().to(torch.uint8)


def pillow(
    foreground: np.ndarray, background: np.ndarray, mask: np.ndarray, layout: str | None
) -> Call:
    from PIL import Image

    weights = mask.reshape(_like(foreground, layout))
    if is_planar(layout):
        weights = np.broadcast_to(weights, foreground.shape)
    images = (foreground, background.reshape(foreground.shape), weights)
    triples = list(zip(*(pillow_images(x, layout) for x in images), strict=True))
    return lambda: [Image.composite(*triple) for triple in triples]
