"""What the oracles of conv2d and its backward operator share: the windows, and the test layers."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Pair = Sequence[int]
Shape = tuple[int, ...]


def grouped(images: np.ndarray, groups: int) -> np.ndarray:
    """[N, C, H, W] or [C, H, W] as [N, groups, C / groups, H, W]."""
    count, channels, height, width = images.shape if images.ndim == 4 else (1, *images.shape)
    return images.reshape(count, groups, channels // groups, height, width)


def padded(images: np.ndarray, padding: Pair) -> np.ndarray:
    return np.pad(images, [(0, 0)] * (images.ndim - 2) + [(each, each) for each in padding])


def windows(
    taps: Pair, size: Pair, stride: Pair, dilation: Pair
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """For each tap, its index in the filters, and the index of what it reads in a padded image."""
    for tap in np.ndindex(*taps):
        parts = zip(tap, size, stride, dilation, strict=True)
        yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, n, s, d in parts))


def result_size(size: Pair, taps: Pair, stride: Pair, padding: Pair, dilation: Pair) -> Shape:
    parts = zip(size, taps, stride, padding, dilation, strict=True)
    return tuple(len(range(0, n + 2 * p - d * (k - 1), s)) for n, k, s, p, d in parts)


@dataclass(frozen=True)
class Layer:
    batch: Shape  # empty for one image
    inputs: int  # of a group
    outputs: int
    size: Pair
    taps: Pair = (3, 3)
    stride: Pair = (1, 1)
    padding: Pair = (1, 1)
    dilation: Pair = (1, 1)
    groups: int = 1

    def shapes(self) -> dict[str, Shape]:
        outputs = self.groups * self.outputs
        size = result_size(self.size, self.taps, self.stride, self.padding, self.dilation)
        return {
            "grad": (*self.batch, outputs, *size),
            "x": (*self.batch, self.groups * self.inputs, *self.size),
            "weight": (outputs, self.inputs, *self.taps),
            "bias": (outputs,),
        }

    def attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("stride", "padding", "dilation", "groups")}


def _draw_layer(rng: np.random.Generator, x: Shape, weight: Shape) -> Layer:
    """A small layer of some kind. It keeps the size under test, which is the odd one out."""

    def pair(*choices: int) -> Pair:
        return tuple(map(int, rng.choice(choices, 2)))

    def small(size: int, most: int) -> int:
        return size if size <= most or sum(n > 9 for n in x + weight) == 1 else most

    batch, size = tuple(small(n, 2) for n in x[:-3]), [small(n, 9) for n in x[-2:]]
    groups, outputs, inputs = small(x[-3], 3), small(weight[0], 9), small(weight[1], 9)
    kind = rng.random()
    if kind < 0.1 and all(x + weight) and max(x + weight) < 40:  # for Winograd's algorithm
        inputs, outputs = pair(32, 33, 41)
        return Layer(batch[:1] and (1,), inputs, outputs, pair(8, 9, 10), padding=pair(0, 1, 2))
    if kind < 0.45:  # depthwise, with or without a multiplier
        groups, inputs, outputs = groups * 3, min(inputs, 1), min(outputs, pair(1, 2)[0])
    elif kind < 0.75 and groups <= 3:
        groups = 1
    taps, dilation = [max(small(n, 3), 1) for n in weight[2:]], pair(1, 1, 1, 2, 3)
    lacking = [d * (k - 1) + 1 - n for n, k, d in zip(size, taps, dilation, strict=True)]
    padding = [max(p, (n + 1) // 2) for p, n in zip(pair(0, 0, 1, 2), lacking, strict=True)]
    return Layer(
        batch, inputs, outputs, size, taps, pair(1, 1, 2, 3), padding, dilation, groups or 1
    )


def _refill(rng: np.random.Generator, drawn: np.ndarray, shape: Shape) -> np.ndarray:
    """Values like those drawn, in another shape. The last ones stay last."""
    finite = drawn[np.isfinite(drawn)]
    values = (rng.choice(finite, shape) if finite.size > 3 else rng.normal(size=shape)).ravel()
    kept = min(values.size, drawn.size)
    values[values.size - kept :] = drawn.ravel()[drawn.size - kept :]
    return values.reshape(shape)


def fitting_arguments(rng: np.random.Generator, **tensors: Any) -> dict[str, Any]:
    """Sizes that were drawn one by one make no layer, so this makes one of them."""
    layer = _draw_layer(rng, tensors["x"].shape, tensors["weight"].shape)
    shapes = layer.shapes()
    given = {name: drawn for name, drawn in tensors.items() if drawn is not None}
    return {name: _refill(rng, given[name], shapes[name]) for name in given} | layer.attributes()


# Each takes a path, or crosses a block's edge, that small layers do not.
_LAYERS = (
    Layer((2,), 3, 20, (37, 21), (7, 5), (2, 2), (3, 2)),  # a stem
    Layer((1,), 3, 17, (68, 13), (4, 4), (4, 4), (0, 0)),  # patches
    Layer((), 2, 16, (19, 18), groups=2, dilation=(2, 1)),
    Layer((2,), 5, 7, (12, 70), padding=(0, 1)),  # many boxes
    Layer((1,), 5, 7, (13, 72), padding=(0, 0)),  # read in place, up to the end of the tensor
    Layer((1,), 7, 5, (11, 70), padding=(2, 2)),
    Layer((4,), 9, 70, (9, 8), (1, 1), padding=(0, 0)),
    Layer((2,), 6, 5, (12, 11), (1, 1), padding=(0, 0)),
    Layer((1,), 200, 9, (7, 9), (1, 1), (2, 2), (0, 0)),
    Layer((2,), 128, 6, (5, 6), stride=(2, 1)),
    Layer((1,), 1, 1, (6, 9), groups=70),  # depthwise
    Layer((2,), 1, 1, (5, 21), groups=24),
    Layer((1,), 1, 1, (6, 32), (2, 3), (2, 2), (1, 2), (2, 1), groups=40),
    Layer((2,), 1, 2, (15, 33), (5, 3), (2, 2), (2, 1), groups=9),
    Layer((1,), 4, 4, (5, 10), groups=17),
    Layer((1,), 9, 10, (13, 14), padding=(5, 6), dilation=(5, 6)),  # taps that read only padding
    Layer((1,), 8, 8, (4, 17), (3, 2), (1, 2), (12, 5), (6, 7)),
    Layer((1,), 8, 5, (4, 3), (2, 2), (700, 3), (701, 0), (300, 2)),
    Layer((1,), 6, 5, (9, 8), (3, 4), (4, 6), (1, 3), (2, 4)),
    Layer((1,), 131, 33, (7, 6)),  # these by Winograd's algorithm
    Layer((2,), 32, 32, (7, 9), padding=(2, 3), dilation=(2, 3), groups=2),
    Layer((1,), 1, 1, (7, 19), stride=(2, 2), groups=17),  # channels-last, these slide in place
    Layer((1,), 8, 8, (4, 9), groups=3),
    Layer((1,), 1, 1, (5, 24), padding=(2, 2), dilation=(2, 2), groups=19),
    Layer((1,), 1, 1, (6, 9), (5, 5), padding=(2, 2), groups=3),
    Layer((1,), 1, 1, (3, 4), groups=275),  # and this in parts of its channels
)
# On CUDA in half types, channels-last tensors of these are read in place.
_TENSOR_CORE_LAYERS = (
    Layer((2,), 16, 24, (9, 11), (3, 2), padding=(1, 0), groups=2),
    Layer((3,), 8, 136, (6, 5), (1, 1), padding=(0, 0)),
    Layer((1,), 8, 8, (4, 5), stride=(2**31 - 1, 1)),  # beyond what the tensor cores take
    Layer((1,), 24, 16, (36, 17), stride=(1, 2), dilation=(2, 1)),
)
# These are too slow to emulate, so they come in the dtype that only the CPU has.
_LARGE_LAYERS = (
    Layer((3,), 1, 1, (130, 129), (2, 2), (2, 2), (0, 0), groups=16),
    Layer((1,), 129, 32, (6, 131), padding=(0, 0)),
)


def _sample(
    rng: np.random.Generator,
    layer: Layer,
    names: Sequence[str],
    dtype: str = "float32",
    channels_last: bool = False,
) -> dict[str, Any]:
    tensors = {name: rng.normal(size=layer.shapes()[name]) for name in names}
    for name in names if channels_last else ():
        tensors[name] = np.moveaxis(np.moveaxis(tensors[name], -3, -1).copy(), -1, -3)
    bias = rng.normal(size=layer.shapes()["bias"])
    return tensors | layer.attributes() | {"bias": bias, "dtype": dtype}


def _uneven_samples(rng: np.random.Generator, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Values that a faster algorithm must leave to the direct sum."""
    tiles, regions = (
        Layer((1,), 32, 32, (7, 8)),
        Layer((1,), 8, 8, (6, 7), (3, 3), (1, 1), (5, 5), (5, 5)),
    )
    for layer, name, odd in [
        *itertools.product([tiles], names, [1e9, np.inf]),
        (tiles, names[0], np.nan),
        (regions, "weight", np.inf),
        (Layer((2,), 32, 32, (15, 16)), names[0], 1e9),  # in one box of several
    ]:
        sample = _sample(rng, layer, names)
        sample[name][-1, 5, 0, 2] = odd
        yield sample
    for spread in (names, names[:1]):
        sample = _sample(rng, tiles, names)
        yield sample | {k: sample[k] * 10 ** rng.uniform(-3, 3, sample[k].shape) for k in spread}
    # A mask hides rows that are far larger than the one that counts.
    sample = _sample(rng, tiles, names)
    rows = np.where(np.arange(7) % 3, 1e6, 1)[:, None]
    yield sample | {"weight": sample["weight"] * [[1], [0], [0]], names[0]: sample[names[0]] * rows}
    # The transforms overflow, though the result does not.
    sample = _sample(rng, tiles, names)
    yield sample | {"weight": np.sign(sample["weight"]) * 2e38} | {names[0]: sample[names[0]] / 1e4}
    # One value is far larger than the rest, and yet its square underflows.
    sample = _sample(rng, tiles, names)
    sample[names[0]][-1, 5, 0, 2] = 1e9
    yield sample | {names[0]: sample[names[0]] * 1e-33}


def layer_samples(*names: str) -> Iterator[dict[str, Any]]:
    """Each layer in both orders of memory, and in a second dtype. `names` lacks the bias."""
    rng = np.random.default_rng(0)
    for number, layer in enumerate(_LAYERS):
        yield from (_sample(rng, layer, names, "float32", last) for last in (False, True))
        yield _sample(rng, layer, names, ("float16", "float64", "bfloat16")[number % 3], True)
    for layer, last in itertools.product(_TENSOR_CORE_LAYERS, (False, True)):
        yield _sample(rng, layer, names, "float16" if last else "bfloat16", last)
    for layer, last in itertools.product(_LARGE_LAYERS, (False, True)):
        yield _sample(rng, layer, names, "float64", last)
    yield from _uneven_samples(rng, names)
