"""Finds photographs and decodes them."""

import os
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

from PIL import Image, ImageOps

# They come with scikit-image, whose documentation gives these credits.
SAMPLES = {
    "chelsea.png": "Stefan van der Walt, CC0",
    "coffee.png": "Rachel Michetti, CC0",
    "rocket.jpg": "SpaceX, public domain",
    "astronaut.png": "NASA, public domain",
    "camera.png": "Lav Varshney, CC0",
}
_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def samples() -> list[Path]:
    return [Path(str(resources.files("skimage") / "data" / name)) for name in SAMPLES]


def find(names: Sequence[str]) -> Iterator[Path]:
    """The files named, and the images in the folders named, at any depth."""
    # `bazel run` starts the program elsewhere, and says where the user was.
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    for path in (here / name for name in names):
        if not path.is_dir():
            yield path
        elif inside := sorted(p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES):
            yield from inside
        else:
            raise ValueError(f"{path} has no images; their names end in {', '.join(_SUFFIXES)}")


def decode(path: Path) -> Image.Image:
    """Upright and in RGB, as transformers' `load_image` gives it."""
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")
