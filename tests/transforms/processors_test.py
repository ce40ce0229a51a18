"""from_processor, on the processors that use Pillow. The others need torchvision."""

import pickle

import numpy as np
import pytest
import transformers
from numpy.testing import assert_allclose
from recipes import picture

from opwright.transforms import from_processor


def processor_of(name, **settings):
    return getattr(transformers, f"{name}ImageProcessorPil")(**settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CLIP", {}),
        ("CLIP", {"do_resize": False, "crop_size": {"height": 80, "width": 31}}),
        ("ViT", {"size": {"shortest_edge": 50, "longest_edge": 57}, "do_rescale": False}),
        ("ViT", {"size": {"max_height": 50, "max_width": 33}, "do_normalize": False}),
        ("Siglip", {"resample": 0}),
        ("ConvNext", {"size": {"shortest_edge": 64}}),
        ("ConvNext", {}),
        ("Beit", {}),
    ],
)
def test_it_gives_the_processors_values(name, settings):
    processor = processor_of(name, do_convert_rgb=True, **settings)
    pipeline = pickle.loads(pickle.dumps(from_processor(processor)))
    images = [picture(seed, mode) for seed, mode in enumerate(["RGB", "RGBA", "L", "P", "CMYK"])]
    images.append(np.asarray(picture(9)))
    for image, found in zip(images, pipeline(images), strict=True):
        assert_allclose(found, processor(image)["pixel_values"][0], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("MobileViT", {}, "do_flip_channel_order=True"),
        ("DPT", {"keep_aspect_ratio": True}, "keep_aspect_ratio=True"),
        ("CLIP", {"do_pad": True}, "do_pad=True"),
        ("PoolFormer", {}, "crop_pct=0.9"),
        ("Levit", {}, "custom resize"),
    ],
)
def test_it_names_the_setting_that_it_cannot_follow(name, settings, named):
    with pytest.raises(ValueError, match=f"cannot follow .*{named} of {name}"):
        from_processor(processor_of(name, **settings))
