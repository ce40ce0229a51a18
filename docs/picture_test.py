"""The manual's picture is what the operators give today."""

import numpy as np
from PIL import Image

from docs import picture
from opwright import registry


def test_it_shows_every_image_operator():
    entries = registry.entries().values()
    shown = {name.removesuffix("_") for name, _, _ in picture.panels()} - {"x"}
    assert shown == {entry.name for entry in entries if entry.contract.kind == "image"}


def test_it_is_up_to_date():
    same = np.array_equal(Image.open("docs/images.png"), picture.draw())
    assert same, "run `tools/bazel run //docs:picture`"
