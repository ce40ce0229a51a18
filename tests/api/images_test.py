"""Images as users hold them: lists, Pillow images, views, and arguments for each image."""

import re

import numpy as np
import pytest
import torch
from PIL import Image

from opwright import ops, registry

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TURN = [[0.8, 0.3, 1.5], [-0.3, 0.8, 4.0]]
# An ordinary call of each operator, on any image of at least 6 x 6.
CALLS = {
    "adaptive_threshold": (5, 2, "gaussian"),
    "adjust_color": ("hue", 0.2),
    "box_blur": ((3, 5),),
    "crop": (1, 2, (5, 3)),
    "cvt_color": ("rgb2hsv",),
    "filter2d": ((0.5, 0, -1, 0.25, 1, 0.25), (2, 3)),
    "flip": ("both",),
    "gaussian_blur": ((3, 5), 1.2),
    "laplacian": (3, 0.5, 128),
    "median_blur": (3,),
    "morphology": ("open", 3),
    "normalize": (MEAN, STD),
    "pad": ((1, 2, 3, 4), "reflect"),
    "preprocess": (8, 6, MEAN, STD),
    "reformat": ("CHW",),
    "reorder_channels": ((2, 0, -1, 1), 9),
    "resize": ((7, 9), "bicubic"),
    "sharpness": (1.7,),
    "to_float32": (0.5, 1),
    "to_uint16": (300, 1),
    "to_uint8": (1.5, -3),
    "transform": ((*TURN[0], *TURN[1]), (9, 8)),
    "warp_affine": (TURN, (9, 8)),
    "warp_perspective": ([*TURN, [0.01, -0.02, 1]], (9, 8)),
}
each_operator = pytest.mark.parametrize("name", CALLS)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


def call(name, x, **more):
    return getattr(ops, name)(x, *CALLS[name], **more)


def assert_each_equal(got, wanted):
    assert len(got) == len(wanted)
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(a), np.asarray(b), strict=True)


IMAGES = [noise(6, 6, 3), noise(31, 17, 3), noise(12, 45, 3)]


def test_every_operator_from_one_image_to_another_is_called_here():
    entries = registry.entries().values()
    assert set(CALLS) == {entry.name for entry in entries if entry.contract.driver == "image"}


@each_operator
def test_a_list_gives_what_each_image_gives_alone(name):
    alone = [call(name, image) for image in IMAGES]
    wanted = np.concatenate(alone) if name == "preprocess" else alone
    for container in (list, tuple):
        results = call(name, container(IMAGES))
        assert type(results) is type(wanted)
        assert_each_equal(results, wanted)
    planar = [torch.from_numpy(image).permute(2, 0, 1).contiguous() for image in IMAGES]
    if name not in ("preprocess", "reformat"):
        wanted = [result.transpose(2, 0, 1) for result in wanted]
    for layout in ("CHW", "NCHW"):
        results = call(name, planar, layout=layout)
        assert all(torch.is_tensor(result) for result in results)
        assert_each_equal(results, wanted)


@each_operator
def test_views_and_pillow_images_give_what_their_copies_give(name):
    whole, frozen = noise(40, 50, 4), noise(9, 11, 3)
    frozen.flags.writeable = False
    rgb = np.ascontiguousarray(whole[..., :3])
    held = [
        *(rgb[3:30, 7:41], rgb[::-1], rgb[:, ::-1], rgb[..., ::-1], rgb[::2, ::3], whole[..., :3]),
        *(rgb.transpose(1, 0, 2), np.broadcast_to(rgb[:1], (8, 50, 3)), frozen),
        Image.fromarray(rgb),
    ]
    for image in held:
        assert_each_equal([call(name, image)], [call(name, np.array(image, order="C"))])
    assert_each_equal(call(name, held), call(name, [np.array(image, order="C") for image in held]))


@each_operator
@pytest.mark.parametrize("shape", [(1, 1200, 700, 3), (70, 20, 45, 3)])
def test_large_views_give_what_their_copies_give(name, shape):
    """A tall result is converted in strips, and a long batch an image at a time."""
    batch = noise(*shape)[: 1 if name == "reformat" else None]
    held = {"NCHW": batch.transpose(0, 3, 1, 2), "NHWC": batch[:, :, ::-1, ::-1]}
    for layout, view in held.items():
        wanted = call(name, np.ascontiguousarray(view), layout=layout)
        assert_each_equal([call(name, view, layout=layout)], [wanted])


@each_operator
def test_a_list_compiles_whole(name):
    images = [torch.from_numpy(image) for image in IMAGES[:2]]
    function, arguments = getattr(ops, name), CALLS[name]
    torch.compiler.reset()
    compiled = torch.compile(lambda x: function(x, *arguments), fullgraph=True, backend="aot_eager")
    assert_each_equal(compiled(images), call(name, images))
    with torch.autocast("cpu"):
        assert_each_equal(call(name, images), compiled(images))


@pytest.mark.parametrize(
    ("name", "given", "each"),
    [
        ("flip", [["both", "vertical", "both"]], [["both"], ["vertical"], ["both"]]),
        ("resize", [[(2, 3), (4, 5), (6, 7)]], [[(2, 3)], [(4, 5)], [(6, 7)]]),
        ("resize", [[2, 3]], [[(2, 3)]] * 3),
        ("resize", [np.array([[2, 3], [4, 5], [6, 7]])], [[(2, 3)], [(4, 5)], [(6, 7)]]),
        ("crop", [np.arange(3), 1, (2, 2)], [[k, 1, (2, 2)] for k in range(3)]),
        ("crop", [range(3), torch.tensor(1), (2, 2)], [[k, 1, (2, 2)] for k in range(3)]),
        ("gaussian_blur", [[3, 5, 7], 1.0], [[3, 1.0], [5, 1.0], [7, 1.0]]),
        ("gaussian_blur", [(3, 5), [1.0, 2.0, 3.0]], [[(3, 5), s] for s in (1.0, 2.0, 3.0)]),
        ("gaussian_blur", [[3, (5, 1), 7], 1.0], [[3, 1.0], [(5, 1), 1.0], [7, 1.0]]),
        ("gaussian_blur", [[5, 5], 1.0], [[5, 1.0]] * 3),
        ("pad", [[(1,), (2, 3), (4,)]], [[1], [(2, 3)], [4]]),
        ("pad", [(1, 2)], [[(1, 2)]] * 3),
        ("pad", [[1, 2, 3]], [[1], [2], [3]]),
        # Three numbers are the three channels', though there are three images too.
        ("normalize", [MEAN, STD], [[MEAN, STD]] * 3),
        ("normalize", [[MEAN, [0], STD], 2], [[MEAN, 2], [0, 2], [STD, 2]]),
        ("warp_affine", [np.array(TURN), (5, 5)], [[TURN, (5, 5)]] * 3),
        *(
            (
                "warp_affine",
                [np.multiply.outer([1, 2, 3], TURN).reshape(3, *shape), (5, 5)],
                [[k * np.array(TURN), (5, 5)] for k in (1, 2, 3)],
            )
            for shape in [(2, 3), (6,)]
        ),
    ],
)
def test_an_argument_is_for_all_or_for_each(name, given, each):
    function = getattr(ops, name)
    wanted = [function(image, *own) for image, own in zip(IMAGES, each, strict=True)]
    assert_each_equal(function(IMAGES, *given), wanted)


def test_a_list_writes_into_a_list_or_a_batch():
    wanted = ops.resize(IMAGES, (4, 5))
    for out in (np.zeros((3, 4, 5, 3), np.uint8), [np.zeros_like(each) for each in wanted]):
        assert ops.resize(IMAGES, (4, 5), out=out) is out
        assert_each_equal(out, wanted)
    batch = torch.zeros(3, 3, 6, 6).contiguous(memory_format=torch.channels_last)
    assert call("preprocess", IMAGES, out=batch) is batch
    assert_each_equal(batch, call("preprocess", IMAGES))
    assert ops.flip([], "both") == []


def test_grey_and_colour_images_share_a_list():
    grey = noise(5, 7)
    results = ops.flip([grey, Image.fromarray(grey), IMAGES[0]], "vertical")
    assert_each_equal(results, [grey[::-1], grey[::-1], IMAGES[0][::-1]])


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("container", [list, np.array])
@pytest.mark.parametrize(
    ("function", "numbers", "is_clear"),
    [
        (lambda x, value: ops.preprocess(x, value, 4, 0, 1), [8, 8], False),
        (lambda x, value: ops.preprocess(x, value, 4, 0, 1), [8], True),
        (lambda x, value: ops.preprocess(x, 9, value, 0, 1), [4, 6], False),
        (lambda x, value: ops.preprocess(x, 9, value, 0, 1), [4, 4], True),
        (lambda x, value: ops.gaussian_blur(x, value), [3, 5], False),
        (lambda x, value: ops.gaussian_blur(x, 5, value), [0.5, 2.0], False),
        (lambda x, value: ops.morphology(x, "erode", value), [2, 3], False),
        (ops.pad, [1, 2], False),
        (ops.pad, [1, 2, 3, 4], False),
        (ops.pad, [2, 2, 2, 2], True),
        (ops.resize, [4, 6], True),
    ],
)
def test_a_list_from_json_is_for_all_unless_two_readings_differ(
    function, numbers, is_clear, container, count
):
    images = (IMAGES[1:] * 2)[:count]
    if is_clear or count != len(numbers):
        assert_each_equal(function(images, container(numbers)), function(images, tuple(numbers)))
        return
    with pytest.raises(ValueError, match=re.escape(f"Write {tuple(numbers)} for all, or [(")):
        function(images, container(numbers))


@pytest.mark.parametrize(("dtype", "white"), [("f4", 1), ("f4", 255), ("u2", 65535), ("i4", 4095)])
def test_only_uint8_has_a_default_scale(dtype, white):
    image = np.full((8, 8, 3), white, dtype)
    for x in (image, [image], torch.from_numpy(image)):
        with pytest.raises(ValueError, match=r"default scale\. Give max_value"):
            call("preprocess", x)
        wanted = call("preprocess", np.full((8, 8, 3), 255, np.uint8))
        assert_each_equal(call("preprocess", x, max_value=white), wanted)


SMALL = IMAGES[0]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (
            lambda: ops.flip([SMALL, "a.png"], "both"),
            TypeError,
            "flip: image 1 of the list: x is of type str",
        ),
        (
            lambda: ops.flip([SMALL, noise(4, 4, 2)], "both"),
            ValueError,
            "image 1 of the list: x has shape",
        ),
        (
            lambda: ops.flip([SMALL, noise(4, 4, dtype="f")], "both"),
            TypeError,
            "a list has one dtype",
        ),
        (lambda: ops.flip(IMAGES, ["both"] * 2), ValueError, "direction has 2 values for 3 images"),
        (lambda: ops.gaussian_blur(IMAGES, [3] * 4, 1), ValueError, "has 4 values for 3"),
        (lambda: ops.flip(IMAGES, "both", out=[SMALL]), ValueError, "out has room for 1 images"),
        (lambda: call("preprocess", SMALL, max_value=0), ValueError, "max_value must be a number"),
        (lambda: ops.flip(IMAGES, "both", out=3), TypeError, "out is of type int"),
        (lambda: ops.flip([SMALL] * 65537, "both"), ValueError, "supported: at most 65536"),
        (lambda: call("preprocess", []), ValueError, "the list is empty"),
        (
            lambda: ops.preprocess(IMAGES, 8, [4, 5, 6], 0, 1),
            ValueError,
            "the results are one batch",
        ),
        (
            lambda: call("preprocess", IMAGES, out=np.zeros((2, 3, 6, 6), "f")),
            ValueError,
            r"the result has shape \[3, 3, 6, 6\]",
        ),
        (
            lambda: ops.flip(Image.new("P", (4, 4)), "both"),
            ValueError,
            "flip: x is a Pillow image of mode P",
        ),
        (
            lambda: ops.flip(Image.new("RGB", (3, 3)), "both", layout="CHW"),
            ValueError,
            "channels come last",
        ),
        (lambda: ops.flip(noise(3, 20, 30), "both"), ValueError, 'ambiguous.*layout="CHW"'),
        (
            lambda: ops.reformat(noise(2, 4, 4, 3), "CHW"),
            ValueError,
            "CHW holds one, so ask for NCHW",
        ),
        (
            lambda: ops.normalize(SMALL, [1, 2], 1),
            ValueError,
            "mean must be one number, or one for each channel",
        ),
        (
            lambda: ops.warp_affine(SMALL, np.eye(3), (4, 4)),
            ValueError,
            "matrix is 3 x 3; expected 2 x 3",
        ),
        (lambda: ops.cvt_color(SMALL.astype("u2"), "rgb2hsv"), ValueError, "x has dtype uint16"),
        (lambda: ops.normalize(SMALL, 0, [1, 1, np.nan]), ValueError, r"std is \[1, 1, nan\]"),
        (lambda: ops.pad(SMALL, 2**62), ValueError, "pad: "),
        (lambda: ops.resize([SMALL] * 999, (65536, 65536)), ValueError, "GiB of memory"),
        (lambda: ops.resize(noise(999, 2, 2, 3), (65536, 65536)), ValueError, "GiB of memory"),
    ],
)
def test_bad_input_gets_a_clear_error(function, error, message):
    with pytest.raises(error, match=message):
        function()


def test_an_output_may_not_be_another_images_input():
    a, b, c = (noise(6, 6, 3) + k for k in range(3))
    before = c.copy()
    with pytest.raises(ValueError, match="out of image 1 overlaps x of image 0"):
        ops.flip([a, b], "both", out=[c, a])
    np.testing.assert_array_equal(c, before)
    # Side by side in one canvas, their rows interleave, and they share nothing.
    canvas = np.zeros((6, 12, 3), np.uint8)
    ops.flip([a, b], "vertical", out=[canvas[:, :6], canvas[:, 6:]])
    np.testing.assert_array_equal(canvas, np.hstack([a, b])[::-1])


@pytest.mark.parametrize("width", [4096, 4099])
def test_images_too_large_for_the_caches_get_the_same_pixels(width):
    """Their stores pass the caches by, wherever they are aligned. A strip's never do."""
    x = np.resize(noise(97, 89, 3), (3072, width, 3))
    for function in (
        lambda part: ops.cvt_color(part, "rgb2gray"),
        lambda part: ops.cvt_color(part, "rgb2yuv"),
        lambda part: ops.cvt_color(part, "rgb2rgba"),
        lambda part: ops.normalize(part, MEAN, STD),
        lambda part: ops.reformat(part, "HWC"),
        lambda part: ops.reformat(ops.reformat(part, "CHW"), "HWC", layout="CHW"),
    ):
        assert np.array_equal(function(x), np.vstack([function(part) for part in np.split(x, 48)]))


@pytest.mark.parametrize("threads", [2, 3, 5])
def test_torchs_threads_share_the_large_images_of_a_list(threads):
    """Inside torch's pool, a worker is told that there is one thread."""
    images = [noise(height, 640, 3) for height in (333, 7, 501, 410)]
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        for _ in range(20):
            out = ops.flip(images, "vertical", out=[np.zeros_like(image) for image in images])
            assert_each_equal(out, [image[::-1] for image in images])
    finally:
        torch.set_num_threads(before)
