"""One sample: a structure of images, masks, boxes and other values, which share their draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from opwright.transforms import tv_tensors
from opwright.transforms.targets import plan
from opwright.transforms.targets.base import Target, kind_of, kind_of_type
from opwright.transforms.targets.boxes import Boxes
from opwright.transforms.targets.picture import MODES, Picture
from opwright.transforms.targets.pillow import OtherPicture
from opwright.transforms.targets.tensor import Mask, TensorImage
from opwright.transforms.warps import Size

AnyImage = Picture | OtherPicture | TensorImage
IMAGES = ("Pillow", "Image", "Video")


def leaves(node: Any) -> Iterator[Any]:
    if isinstance(node, (tuple, list, dict)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from leaves(child)
    else:
        yield node


def rebuilt(node: Any, children: Sequence[Any]) -> Any:
    """A container like `node`."""
    if isinstance(node, dict):
        result = node.copy()
        result.update(zip(node, children, strict=True))
        return result
    return type(node)(*children) if hasattr(node, "_fields") else type(node)(children)


def with_leaves(node: Any, values: Iterator[Any]) -> Any:
    if not isinstance(node, (tuple, list, dict)):
        return next(values)
    children = node.values() if isinstance(node, dict) else node
    return rebuilt(node, [with_leaves(child, values) for child in children])


def for_kind(choices: Any, target: Target) -> Any:
    """`choices` itself, or from a dict by type the target's entry, or that for "others"."""
    if not isinstance(choices, Mapping):
        return choices
    for key, value in choices.items():
        if isinstance(key, type) and kind_of_type(key) == target.kind:
            return value
    if "others" not in choices:
        raise ValueError(f'{choices} has no entry for the {target.kind}, and none for "others"')
    return choices["others"]


def _targets_of(leaf: Any, kind: str) -> list[Target]:
    if kind == "Pillow":
        return [Picture(leaf) if leaf.mode in MODES else OtherPicture(leaf)]
    if kind == "Mask":
        return [Mask.of(leaf)]
    if kind == "BoundingBoxes":
        return [Boxes(leaf)]
    if kind == "KeyPoints":
        raise TypeError("key points are not supported: only images, masks and boxes are")
    if leaf.ndim <= 3:
        return [TensorImage.of(leaf)]
    frames = leaf.as_subclass(torch.Tensor).flatten(0, -4)
    return [TensorImage.of(tv_tensors.wrap(frame, like=leaf)) for frame in frames]


class Sample:
    """As in torchvision, the first plain tensor is the image, unless there is a typed one."""

    def __init__(self, structure: Any) -> None:
        self._open(structure)

    def _open(self, structure: Any) -> None:
        self._structure, self._leaves = structure, list(leaves(structure))
        kinds = [kind_of(leaf) for leaf in self._leaves]
        has_image = any(kind in IMAGES for kind in kinds)
        # By the place of their leaf, which has several if it is a video.
        self._targets: dict[int, list[Target]] = {}
        for k, (leaf, kind) in enumerate(zip(self._leaves, kinds, strict=True)):
            if kind not in ("Other", "Array") and (
                kind != "Tensor" or (not has_image and leaf.ndim > 1)
            ):
                self._targets[k] = _targets_of(leaf, kind)
                has_image |= kind == "Tensor"
        self._list_targets()

    def _list_targets(self) -> None:
        self.targets = [target for own in self._targets.values() for target in own]
        self.images: list[AnyImage] = [
            target  # type: ignore[misc]
            for target in self.targets
            if target.kind in IMAGES or target.kind == "Tensor"
        ]

    def _require(self, targets: Sequence[Target]) -> None:
        if not targets:
            found = ", ".join(sorted({type(leaf).__name__ for leaf in self._leaves})) or "nothing"
            raise TypeError(
                f"the input has no image, only {found}. Give a Pillow image or a [C, H, W] tensor; "
                "ToImage() makes one from a NumPy array"
            )

    def some_targets(self) -> list[Target]:
        self._require(self.targets)
        return self.targets

    def some_images(self) -> list[AnyImage]:
        self._require(self.targets)
        return self.images

    @property
    def size(self) -> Size:
        first, *others = dict.fromkeys(target.size for target in self.some_targets())
        if others:
            raise ValueError(
                f"images, masks and boxes that share their draws have the sizes {first} and "
                f"{others[0]}. For separate draws, pass the images in a list"
            )
        return first

    @property
    def channels(self) -> int:
        self._require(self.images)
        return self.images[0].channels

    def convert(self, change: Callable[[TensorImage], None], arrays: bool) -> None:
        """Makes a tensor of each Pillow image, or array too, and calls `change` on it."""
        for k, leaf in enumerate(self._leaves):
            first = self._targets.get(k, [None])[0]
            if isinstance(first, (Picture, OtherPicture)):
                image = first.to_tensor()
            elif arrays and first is None and kind_of(leaf) == "Array" and leaf.ndim > 1:
                image = TensorImage.of_array(leaf)
            else:
                continue
            change(image)
            self._targets[k] = [image]
        self._list_targets()

    def call(self, function: Callable[[Any], Any]) -> None:
        """Replaces the sample by what any function makes of it."""
        self._open(function(results([self])[0]))

    def _result(self) -> Any:
        values = list(self._leaves)
        for k, own in self._targets.items():
            if (
                isinstance(leaf := values[k], torch.Tensor)
                and leaf.ndim > 3
                and not isinstance(own[0], Mask)
            ):
                frames = [target.result() for target in own]
                values[k] = stacked(frames, leaf.shape[:-3])
            else:
                values[k] = own[0].result()
        return with_leaves(self._structure, iter(values))


def stacked(parts: Sequence[torch.Tensor], leading: Sequence[int]) -> torch.Tensor:
    if len(shapes := dict.fromkeys(tuple(part.shape) for part in parts)) > 1:
        raise ValueError(
            f"the images of a batch came out in the shapes {list(shapes)[:2]}. Pass them in a list"
        )
    return tv_tensors.wrap(torch.stack(list(parts)).unflatten(0, leading), like=parts[0])


def results(samples: Sequence[Sample]) -> list[Any]:
    """Computes what the transforms have asked for."""
    targets = [target for sample in samples for target in sample.targets]
    for target in targets:
        target.finish()
    plan.run([target.plan for target in targets if target.plan])
    return [sample._result() for sample in samples]
