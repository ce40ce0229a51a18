"""Holds opwright.transforms to torchvision, and records the digests that CI holds it to."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import recipes
import torch
from recipes import BLURS, CHAINS, MOVES, OTHERS, build, drawn, picture
from torchvision import tv_tensors
from torchvision.transforms import v2

from opwright import transforms

pytestmark = pytest.mark.filterwarnings("ignore")


def both(steps, make, seeds=40):
    """Our result and theirs for each seed, unless they refuse the input."""
    ours, theirs = build(transforms, steps), build(v2, steps)
    for seed in range(seeds):
        try:
            wanted, next_wanted = drawn(seed, theirs, make(seed))
        except (TypeError, ValueError, OSError, RuntimeError, NotImplementedError):
            continue
        found, next_found = drawn(seed, ours, make(seed))
        assert next_found == next_wanted, f"other draws at seed {seed}"
        yield found, wanted


def difference(found, wanted):
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    return np.abs(found.astype(float) - wanted)


@pytest.mark.parametrize("steps", MOVES + OTHERS + CHAINS + BLURS)
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_pillow_images(steps, mode):
    pairs = list(both(steps, lambda seed: picture(seed, mode), 200 if mode == "RGB" else 20))
    assert len(pairs) == 200 or mode != "RGB"
    for found, wanted in pairs:
        assert isinstance(found, torch.Tensor) == isinstance(wanted, torch.Tensor)
        assert difference(found, wanted).max() <= (steps in BLURS)


@pytest.mark.parametrize("steps", MOVES + OTHERS + BLURS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_tensors(steps, dtype):
    def make(seed):
        return v2.functional.to_dtype(v2.functional.pil_to_tensor(picture(seed)), dtype, True)

    rounds = any(word in steps for word in ("Resize", "Blur", "hue", "Sharp", "Trivial"))
    overshoots = "cubic" in steps or "lanczos" in steps
    allowed = rounds + overshoots if dtype == torch.uint8 else 3e-5
    pairs = list(both(steps, make))
    assert pairs
    assert max(difference(*pair).max() for pair in pairs) <= allowed


@pytest.mark.parametrize("steps", MOVES)
@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
def test_masks_and_boxes(steps, format):
    def make(seed):
        image = picture(seed)
        mask = tv_tensors.Mask(np.asarray(image)[..., 0].astype(np.int64))
        values = [[12.0, 9, 20, 18], [20.5, 21, 40, 38]]
        boxes = tv_tensors.BoundingBoxes(values, format=format, canvas_size=mask.shape)
        return image, {"mask": mask, "boxes": boxes, "labels": torch.tensor([1, 2])}

    pairs = list(both(steps, make))
    assert len(pairs) == 40
    for (image, found), (_, wanted) in pairs:
        assert list(map(type, found.values())) == list(map(type, wanted.values()))
        assert tuple(found["boxes"].canvas_size) == found["mask"].shape == image.size[::-1]
        assert torch.equal(found["mask"], wanted["mask"])
        # In a crop larger than the image, torchvision's boxes may miss their pixels by one.
        assert difference(found["boxes"], wanted["boxes"]).max() <= 1e-3 + ("200))" in steps)


@pytest.mark.parametrize("name", ["CLIP", "ViT", "Siglip", "ConvNext", "Bit", "DeiT", "Blip"])
def test_processors_that_resize_with_torchvision(name):
    import transformers

    processor = getattr(transformers, f"{name}ImageProcessor")(do_convert_rgb=True)
    assert processor.backend == "torchvision"
    pipeline, level = transforms.from_processor(processor), 1 / 255 / min(processor.image_std)
    for seed, mode in enumerate(["RGB", "RGBA", "L", "P"]):
        wanted = processor(picture(seed, mode), return_tensors="pt")["pixel_values"][0]
        assert difference(pipeline(picture(seed, mode)), wanted).max() <= 2.01 * level


def test_the_digests_are_torchvisions():
    """Where they are not, it writes the right ones into the checkout."""
    wanted = {steps: recipes.digest(v2, steps) for steps in MOVES + OTHERS + CHAINS}
    path = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "tests/transforms", recipes.DIGESTS.name)
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(wanted, indent=2) + "\n")
    assert stored == wanted
