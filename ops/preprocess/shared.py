"""The sizes of a call, for the reference and the peers."""

from collections.abc import Sequence


def resized_size(height: int, width: int, resize: Sequence[int]) -> tuple[int, int]:
    """One number is the shorter side, as torchvision and transformers have it."""
    if len(resize) == 2:
        return resize[0], resize[1]
    longer = int(resize[0] * max(height, width) / min(height, width))
    return (resize[0], longer) if height <= width else (longer, resize[0])


def centre(size: Sequence[int], crop: Sequence[int], rounding: str) -> tuple[slice, slice]:
    """The rows and the columns that the crop keeps."""
    whole = round if rounding == "round" else int
    top, left = whole((size[0] - crop[0]) / 2), whole((size[1] - crop[1]) / 2)
    return slice(top, top + crop[0]), slice(left, left + crop[1])
