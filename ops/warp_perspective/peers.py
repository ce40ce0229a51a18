"""What `warp_perspective` is timed against."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, on_each, with_fills


def opencv(
    x: np.ndarray,
    size: Sequence[int],
    matrix: Sequence[float],
    inverse: bool,
    interpolation: str,
    alpha: bool | None,
    border: str,
    value: Sequence[float],
    layout: str | None,
) -> Call | None:
    """`cv2.warpPerspective`, with IPP where the build has it. It has no alpha."""
    import cv2

    flag = ("nearest", "bilinear", "bicubic").index(interpolation)
    if alpha and flag:
        return None
    how = (
        np.reshape(matrix, (3, 3)).astype(float),
        (size[1], size[0]),
        None,
        flag | cv2.WARP_INVERSE_MAP * inverse,
        getattr(cv2, f"BORDER_{border.upper()}"),
    )
    return on_each(
        lambda each: cv2.warpPerspective(each[0], *how, each[1]), with_fills(x, layout, value)
    )


def torch_eager(x: Tensor) -> Tensor:
    raise NotImplementedError("torch has no perspective grid")
