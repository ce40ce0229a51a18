"""The codes of `cvt_color` in OpenCV, for its oracle and its peers."""

import numpy as np

_OTHER_NAMES = {"nv122rgb": "YUV2RGB_NV12", "rgb2nv12": "RGB2YUV_I420"}


def with_opencv(image: np.ndarray, code: str) -> np.ndarray:
    """Converts one contiguous [H, W, C] image. A result of one channel has no axis for it."""
    import cv2

    result = cv2.cvtColor(image, getattr(cv2, "COLOR_" + _OTHER_NAMES.get(code, code.upper())))
    if code == "rgb2nv12":
        chroma = result[len(image) :]
        u, v = chroma.reshape(2, len(chroma), -1)
        chroma[:] = cv2.merge([u, v]).reshape(chroma.shape)
    return result
