"""Lists, batches, masks, boxes, workers, and what is refused."""

import copy
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image
from recipes import CHAINS, FLOATS, MEAN, MOVES, STD, build, drawn, picture
from torch.utils.data import DataLoader

from opwright import transforms as T
from opwright.transforms import functional as F
from opwright.transforms.tv_tensors import BoundingBoxes, Mask, Video

TRAINING = "RandomResizedCrop(16), RandomHorizontalFlip(), ColorJitter(0.4, 0.4, 0.4, 0.1)"


def assert_all_equal(found, wanted):
    for one, other in zip(found, wanted, strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("steps", CHAINS)
def test_a_list_gets_what_a_loop_would(steps):
    pipeline, images = build(T, steps), [picture(seed) for seed in range(70)]
    wanted = drawn(0, lambda: [pipeline(image) for image in images])[0]
    assert_all_equal(drawn(0, pipeline, images)[0], wanted)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_a_batch_gets_what_a_loop_would_and_its_masks_and_boxes_too(dtype):
    images = F.to_dtype(torch.randint(256, (1, 3, 30, 40), dtype=torch.uint8), dtype, True).repeat(
        5, 1, 1, 1
    )
    masks, labels = Mask(torch.randint(9, (5, 30, 40))), torch.arange(5)
    boxes = [BoundingBoxes([k, 2.0, 30, 20], format="XYXY", canvas_size=(30, 40)) for k in range(5)]
    pipeline, before = build(T, f"{TRAINING}, RandomErasing(1)"), images.clone()
    found, rest = drawn(0, pipeline, images, {"masks": masks, "boxes": boxes, "labels": labels})[0]
    wanted = drawn(0, lambda: list(map(pipeline, images, map(Mask, masks), boxes)))[0]
    assert (type(rest["masks"]), found.shape, rest["labels"] is labels) == (
        Mask,
        (5, 3, 16, 16),
        True,
    )
    for column, each in zip(
        (found, rest["masks"], rest["boxes"]), zip(*wanted, strict=True), strict=True
    ):
        assert_all_equal(column, each)
    assert not torch.equal(found[0], found[1]) and torch.equal(images, before)


def test_the_images_of_a_tuple_and_the_frames_of_a_video_share_their_draws():
    pipeline, image = build(T, TRAINING), picture(0)
    assert_array_equal(*pipeline(image, image))
    video = pipeline(Video(F.pil_to_tensor(image).repeat(2, 1, 1, 1)))
    assert type(video) is Video and torch.equal(video[0], video[1])


@pytest.mark.parametrize("steps", [*MOVES, "RandomRotation(80, expand=True, center=(25, 20))"])
@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
def test_a_mask_and_a_box_stay_on_their_object(steps, format):
    pixels = np.zeros((60, 70), np.uint8)
    pixels[22:38, 26:46] = 255
    values = {"XYXY": [26, 22, 46, 38], "XYWH": [26, 22, 20, 16], "CXCYWH": [36, 30, 20, 16]}
    boxes = BoundingBoxes(values[format], format=format, canvas_size=(60, 70), dtype=torch.float32)
    steps = steps.replace("fill=200", "fill={Mask: 0, 'others': 9}").replace(
        "Mask", "tv_tensors.Mask"
    )
    for seed in range(4):
        image, mask, box = drawn(
            seed, build(T, steps), Image.fromarray(pixels), Mask(pixels), boxes
        )[0]
        assert box.canvas_size == mask.shape == image.size[::-1]
        a, b = box[0].view(2, 2)
        corners = {"XYXY": (a, b), "XYWH": (a, a + b), "CXCYWH": (a - b / 2, a + b / 2)}[format]
        for found in (torch.tensor(np.asarray(image) > 127), mask == 255):
            places = found.nonzero().flip(1)
            if len(places) > 100:  # a crop may have missed the object
                extent = torch.stack([places.amin(0), places.amax(0) + 1])
                assert (extent - torch.stack(corners)).abs().max() <= 2.5


def test_types_survive_copies_and_pickles():
    boxes = BoundingBoxes([1, 2, 3, 4], format="xywh", canvas_size=(9, 9))
    for other in (boxes.to(torch.float32), copy.deepcopy(boxes), pickle.loads(pickle.dumps(boxes))):
        assert F.hflip(other).tolist() == [[5, 2, 3, 4]]
    assert type(boxes + 1) is torch.Tensor
    image, mask = T.ToDtype({Mask: torch.int64, "others": None}, True)(
        F.to_image(picture(0)), Mask([[7]], dtype=torch.uint8)
    )
    assert (image.dtype, mask.dtype, mask.item()) == (torch.uint8, torch.int64, 7)


def test_a_result_shares_no_memory_with_a_pillow_image():
    for mode in ("L", "RGB"):
        image = picture(0, mode)
        for steps in ("ToImage()", "CenterCrop(9), PILToTensor(), RandomErasing(1, inplace=True)"):
            build(T, steps)(image).zero_()
        F.crop(image, 0, 0, 9, 9).paste(0, (0, 0, 9, 9))
        assert_array_equal(image, picture(0, mode))


def test_another_callable_sees_each_image_of_a_list_and_a_whole_batch():
    seen = []
    pipeline = T.Compose([T.CenterCrop(4), lambda x: seen.append(tuple(x.shape)) or x, T.Pad(1)])
    assert pipeline(torch.zeros(2, 3, 8, 8)).shape == (2, 3, 6, 6)
    assert len(pipeline([torch.zeros(3, 8, 8), torch.zeros(1, 9, 9)])) == 2
    assert seen == [(2, 3, 4, 4), (3, 4, 4), (1, 4, 4)] and pipeline([]) == []


def test_a_subclass_keeps_its_forward():
    class Doubled(T.ToImage):
        def forward(self, x):
            return super().forward(x) * 2

    assert T.Compose([Doubled(), T.Pad(0)])(np.ones((2, 2), np.uint8)).sum() == 8


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers(start, monkeypatch):
    # Workers send tensors through a socket, for whose name Bazel's folder is too long.
    monkeypatch.setenv("TMPDIR", "/tmp")
    monkeypatch.setattr("tempfile.tempdir", None)
    pipeline = build(T, f"Resize(300), CenterCrop(290), ColorJitter((0.7, 0.7)), {FLOATS}")
    batches = [[picture(seed), picture(seed + 9)] for seed in range(2)]
    wanted = list(map(pipeline, batches))  # which starts the threads before the fork
    options = {"num_workers": 1, "multiprocessing_context": start, "timeout": 200}
    loader = DataLoader(batches, batch_size=None, collate_fn=pipeline, **options)
    for found, each in zip(loader, wanted, strict=True):
        assert_all_equal(found, each)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.Resize(9)(np.zeros((9, 9, 3))), "no image, only ndarray.*ToImage"),
        (lambda: T.Resize((9, 9), max_size=20), "max_size is 20"),
        (lambda: T.Resize(9, "cubic"), "interpolation is 'cubic'; supported: nearest"),
        (lambda: T.RandomCrop(99)(picture(0)), "larger than the image.*pad_if_needed"),
        (lambda: T.RandomCrop(9)(picture(0), picture(1)), "share their draws have the sizes"),
        (lambda: T.RandomRotation(float("nan")), "degrees is .*finite"),
        (lambda: T.ColorJitter(hue=0.6), "hue is .* from -0.5 to 0.5"),
        (lambda: T.GaussianBlur(4), "give odd numbers"),
        (lambda: T.Pad(1, (1, 2))(picture(0)), "fill has 2 values for an image of 3"),
        (lambda: T.Normalize(MEAN, STD)(picture(0)), "Put ToTensor"),
        (lambda: build(T, "ToImage(), Normalize(MEAN, STD)")(picture(0)), "Put ToDtype"),
        (lambda: T.Normalize(MEAN, STD)(torch.zeros(4, 2, 2)), "3 means .* 4 channels"),
        (lambda: T.RandAugment(magnitude=31), "supported: 0 to 30"),
        (lambda: T.RandomRotation(90, expand=True)(torch.zeros(9, 1, 50, 9)), "in a list"),
        (lambda: T.Pad(1)(torch.zeros(2, 1, 3, 3), Mask(torch.zeros(3, 3))), "a list of 2"),
        (lambda: type("Mine", (T.Pad,), {"transform": None}), "would never be called"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
