"""Pillow images as the arrays that image operators take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright._arrow import pixels_of
from opwright.contract import Contract
from opwright.registry import find

# Those whose samples are the pixels' values, which a palette's indices are not.
_MODES = (
    *("L", "LA", "La", "RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV"),
    *("F", "I", "I;16", "I;16L", "I;16B", "I;16N"),
)
# In La and RGBa the colours are premultiplied already, so their channels are independent.
_WITH_STRAIGHT_ALPHA = ("LA", "RGBA")
# What gives an image that operators take, and loses nothing.
_ADVICE = {
    "1": 'image.convert("L")',
    "LA": 'image.convert("RGBA")',
    "La": 'Image.merge("RGBa", [image.getchannel(c) for c in "LLLa"])',
    "PA": 'image.convert("RGBA")',
}


def is_image(value: Any) -> bool:
    """Dynamo traces this."""
    return not isinstance(value, (np.ndarray, int, float)) and hasattr(value, "getbands")


def has_image(arguments: Sequence[Any]) -> bool:
    """Dynamo traces this."""
    return any([is_image(value) for value in arguments[:-1]])  # noqa: C419


def _advice(image: Any) -> str:
    if image.mode == "P":
        colours = f'image.convert("{"RGBA" if image.has_transparency_data else "RGB"}")'
        return f"{colours} for its colours, or np.asarray(image) for its indices"
    # np.asarray gives LAB's signed channels as unsigned bytes, and `split` adds 128 to them.
    return _ADVICE.get(image.mode, "np.dstack(image.split())")


def _pixels(contract: Contract, image: Any, layout: object, subject: str) -> np.ndarray:
    found = f"{subject} is a Pillow image of mode {image.mode}"
    if image.mode not in _MODES:
        raise ValueError(f"{found}; supported: {', '.join(_MODES)}. Pass {_advice(image)}")
    if len(image.getbands()) == 2 and 2 not in contract.channels:
        counts = ", ".join(map(str, contract.channels))
        raise ValueError(f"{found}, of 2 channels; supported: {counts}. Pass {_advice(image)}")
    if layout in ("CHW", "NCHW"):
        raise ValueError(f"{found}, whose channels come last, but layout is {layout}")
    pixels = pixels_of(image)
    if image.mode != "I" or "int32" in contract.dtypes:
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    narrow = pixels.astype(np.uint16)
    if not np.array_equal(narrow, pixels):
        raise ValueError(
            f"{found}, with values from {pixels.min()} to {pixels.max()}; supported: 0 to 65535. "
            'Pass image.convert("F"), which is exact up to 16,777,216'
        )
    return narrow


def read(op: str, arguments: Sequence[Any], position: int | None = None) -> tuple[Any, ...]:
    """The arguments of a call on Pillow images, as those of a call on their pixels.

    They are in the contract's order, so the image is first, and the layout and `out` are last.
    `position` is the image's in a list. The arguments of any other call stay as they are.
    """
    if not has_image(arguments):
        return tuple(arguments)
    contract, image, converted = find(op).contract, arguments[0], list(arguments)
    place = "" if position is None else f"image {position} of the list: "
    for k, param in enumerate(contract.params):
        if param.is_tensor and is_image(arguments[k]):
            subject = f"{contract.name}: {place}{param.name}"
            converted[k] = _pixels(contract, arguments[k], arguments[-2], subject)
        if (
            (param.name, param.type) == ("alpha", "bool")
            and converted[k] is None
            and is_image(image)
        ):
            converted[k] = image.mode in _WITH_STRAIGHT_ALPHA
    return tuple(converted)
