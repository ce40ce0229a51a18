"""A Pillow image's own memory as an array, through the Arrow C data interface."""

import ctypes
import sys
from typing import Any

import numpy as np

_PLAIN = {"L": "u1", "I": "i4", "F": "f4", "I;16": "<u2"}
# Pillow gives a pixel of several channels four bytes. These are the ones in use.
_PACKED = {
    **dict.fromkeys(("LA", "La"), slice(0, 4, 3)),
    **dict.fromkeys(("RGB", "YCbCr", "HSV"), slice(0, 3)),
    **dict.fromkeys(("RGBA", "RGBa", "RGBX", "CMYK"), slice(0, 4)),
}


class _ArrowArray(ctypes.Structure):
    pass


_ArrowArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_size_t)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
]
_opened = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    """The capsule keeps the pixels alive, even if their image is closed."""

    def __init__(self, capsule: object, shape: tuple[int, ...], dtype: str) -> None:
        self._capsule, array = capsule, _opened(capsule, b"arrow_array")[0]
        address = (array.children[0][0] if array.n_children else array).buffers[1]
        self.__array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": np.dtype(dtype).str,
            "data": (address, True),
        }


def pixels_of(image: Any) -> np.ndarray:
    """What `np.asarray(image)` gives, read-only, and without a copy where Pillow allows that."""
    image.load()
    mode, shape = image.mode, image.size[::-1]
    # Some versions of Pillow export a wrong address for an image that lies in a file or a buffer,
    # which is read-only, and do not say that they have padded the rows.
    if (
        (mode not in _PLAIN and mode not in _PACKED)
        or image.readonly
        or sys.modules["PIL.Image"].core.get_alignment() > 1
        or 0 in shape
        or not hasattr(image, "__arrow_c_array__")  # before Pillow 11.2
    ):
        return np.asarray(image)
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:  # over 16 MB, an image lies in several blocks
        return np.asarray(image)
    if mode in _PLAIN:
        return np.asarray(_Memory(capsule, shape, _PLAIN[mode]))
    return np.asarray(_Memory(capsule, (*shape, 4), "u1"))[..., _PACKED[mode]]
