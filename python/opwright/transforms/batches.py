"""Which inputs are several samples, each with draws of its own.

Those are a list whose every item has an image, and a tensor of shape [N, C, H, W]. Masks and boxes
beside them come in a list of N, or masks in a tensor of N.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opwright.transforms import tv_tensors
from opwright.transforms.sample import IMAGES, leaves, rebuilt, stacked
from opwright.transforms.targets.base import kind_of

_FOLLOWERS = ("Mask", "BoundingBoxes", "KeyPoints")


def _is_image(leaf: Any) -> bool:
    kind = kind_of(leaf)
    return kind in IMAGES or (kind in ("Tensor", "Array") and leaf.ndim > 1)


def _is_stack(leaf: Any) -> bool:
    kind = kind_of(leaf)
    return kind in ("Image", "Tensor", "Video") and leaf.ndim > 3 + (kind == "Video")


def _children(node: Any) -> Sequence[Any]:
    return list(node.values()) if isinstance(node, dict) else node


def _lead(node: Any) -> Any:
    """The first image, or the list of samples that holds it."""
    if not isinstance(node, (tuple, list, dict)):
        return node if _is_image(node) else None
    if isinstance(node, list) and node and all(any(map(_is_image, leaves(each))) for each in node):
        return node
    found = [each for each in map(_lead, _children(node)) if each is not None]
    # A plain tensor beside a typed image is a label.
    typed = (each for each in found if any(kind_of(leaf) in IMAGES for leaf in leaves(each)))
    return next(typed, found[0] if found else None)


class Batch:
    def __init__(self, structure: Any, lead: Any) -> None:
        self._structure, self._lead = structure, lead
        self.count, self.is_stack = len(lead), not isinstance(lead, list)

    @staticmethod
    def of(structure: Any) -> "Batch | None":
        lead = _lead(structure)
        return Batch(structure, lead) if isinstance(lead, list) or _is_stack(lead) else None

    def _is_shared(self, node: Any) -> bool:
        is_typed = any(kind_of(leaf) in IMAGES + _FOLLOWERS for leaf in leaves(node))
        return not is_typed and not self._holds_lead(node)

    def _holds_lead(self, node: Any) -> bool:
        is_container = isinstance(node, (tuple, list, dict))
        return node is self._lead or (is_container and any(map(self._holds_lead, _children(node))))

    def _has_one_each(self, node: Any) -> bool:
        if isinstance(node, torch.Tensor):
            is_stacked = _is_stack(node) or (kind_of(node) == "Mask" and node.ndim > 2)
            return is_stacked and len(node) == self.count
        holds_lead = node is not self._lead and self._holds_lead(node)
        return isinstance(node, list) and len(node) == self.count and not holds_lead

    def _split(self, node: Any) -> list[Any]:
        if self._is_shared(node):
            return [node] * self.count
        if isinstance(node, torch.Tensor) and self._has_one_each(node):
            return [tv_tensors.wrap(part, like=node) for part in node.as_subclass(torch.Tensor)]
        if self._has_one_each(node):
            return node
        if not isinstance(node, (tuple, list, dict)):
            raise ValueError(
                f"a {type(node).__name__} stands beside {self.count} images, which get separate "
                f"draws. Give a list of {self.count}, with one for each image"
            )
        columns = map(self._split, _children(node))
        return [rebuilt(node, row) for row in zip(*columns, strict=True)]

    def split(self) -> list[Any]:
        return self._split(self._structure)

    def _joined(self, node: Any, parts: list[Any]) -> Any:
        if self._is_shared(node):
            return node
        if self._has_one_each(node):
            return stacked(parts, [self.count]) if isinstance(node, torch.Tensor) else parts
        columns = zip(*map(_children, parts), strict=True)
        return rebuilt(node, list(map(self._joined, _children(node), map(list, columns))))

    def join(self, parts: list[Any]) -> Any:
        """The inverse of `split`, for its samples' results."""
        return self._joined(self._structure, parts)
