"""The steps that will make an image, recorded so that they can be fused before any runs.

Fusion changes no pixel:

- A crop moves ahead of pointwise steps and flips, into a resize's or a warp's window, or into a
  view of the source. So only the pixels that survive are computed.
- A flip moves ahead of pointwise steps.
- Neighbouring lookup tables become one.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from opwright import ops

Array = Any  # [C, H, W] with any strides: a NumPy array or a torch tensor
Window = tuple[int, int, int, int]  # top, left, height, width


@dataclass(slots=True)
class Step:
    function: Callable[..., Array]
    arguments: dict[str, Any]
    is_operator: bool = False
    is_pointwise: bool = False


def view(x: Array, window: Window) -> Array:
    top, left, height, width = window
    return x[:, top : top + height, left : left + width]


def as_tensor(x: Array) -> torch.Tensor:
    """It never shares a Pillow image's memory, which is read-only."""
    if isinstance(x, torch.Tensor):
        return x
    return torch.from_numpy(x if x.flags.writeable else ops.reformat(x, "CHW", layout="CHW"))


def _by_torch(x: Array, call: Callable[..., Array], given: tuple[Any, ...]) -> Array:
    return call(as_tensor(x), *given)


class Plan:
    def __init__(self, source: Array) -> None:
        self.source, self.steps = source, list[Step]()
        self.channels, self.height, self.width = source.shape

    def operator(
        self, function: Callable[..., Array], is_pointwise: bool = False, **arguments: Any
    ) -> None:
        self.steps.append(Step(function, arguments, True, is_pointwise))

    def by_torch(self, call: Callable[..., Array], *given: Any) -> None:
        self.steps.append(Step(_by_torch, {"call": call, "given": given}))

    def resample(
        self, function: Callable[..., Array], size: tuple[int, int], **arguments: Any
    ) -> None:
        """For an operator that takes a window."""
        self.operator(function, size=size, window=(0, 0, *size), **arguments)
        self.height, self.width = size

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        """The rectangle lies inside the image."""
        below, beside = self.height - top - height, self.width - left - width
        self.height, self.width = height, width
        for k in reversed(range(len(self.steps))):
            step = self.steps[k]
            if step.function is ops.flip and step.arguments["direction"] == "vertical":
                top, below = below, top
            elif step.function is ops.flip:
                left, beside = beside, left
            elif outer := step.arguments.get("window"):
                step.arguments["window"] = (outer[0] + top, outer[1] + left, height, width)
                return
            elif not step.is_pointwise:
                self.steps.insert(k + 1, Step(view, {"window": (top, left, height, width)}))
                return
        self.source = view(self.source, (top, left, height, width))

    def flip(self, direction: str) -> None:
        k = len(self.steps)
        while k and self.steps[k - 1].is_pointwise:
            k -= 1
        self.steps.insert(k, Step(ops.flip, {"direction": direction}, True))

    def look_up(self, table: np.ndarray) -> None:
        """`table` is [1, 256] or [C, 256], in uint8 or float32. The image is uint8."""
        if self.steps and self.steps[-1].function is ops.lut:
            before = self.steps.pop().arguments["table"]
            table = (
                table[:, before[0]] if len(before) == 1 else np.take_along_axis(table, before, 1)
            )
        self.operator(ops.lut, True, table=table)

    def has_own_memory(self) -> bool:
        """Whether the image so far may be overwritten."""
        return any(step.is_operator for step in self.steps)


def _arguments(step: Step, x: Array) -> dict[str, Any]:
    if step.function is ops.lut and isinstance(x, torch.Tensor):
        return {"table": torch.from_numpy(step.arguments["table"]).to(x.device)}
    return step.arguments


def _alone(step: Step, x: Array) -> Array:
    if step.is_operator:
        return step.function(x, layout="CHW", **_arguments(step, x))
    return step.function(x, **step.arguments)


def _together(steps: list[Step], images: list[Array]) -> list[Array]:
    if len(steps) == 1 or not steps[0].is_operator:
        return list(map(_alone, steps, images))
    each = list(map(_arguments, steps, images))
    columns = {name: [arguments[name] for arguments in each] for name in each[0]}
    return steps[0].function(images, layout="CHW", **columns)


def _in_lockstep(plans: Sequence[Plan]) -> None:
    """The images whose next step is the same operator share a parallel call, or a launch."""
    while waiting := [plan for plan in plans if plan.steps]:
        groups = defaultdict(list)
        for plan in waiting:
            step, x = plan.steps[0], plan.source
            result = getattr(step.arguments.get("table"), "dtype", None)
            groups[step.function, tuple(step.arguments), result, x.dtype, x.device].append(plan)
        # The others wait, since later steps may join them.
        group = max(groups.values(), key=len)
        images = _together([plan.steps.pop(0) for plan in group], [plan.source for plan in group])
        for plan, image in zip(group, images, strict=True):
            plan.source = image


def run(plans: Sequence[Plan]) -> None:
    """Leaves each plan's image in its `source`."""
    if len(plans) > 1:
        _in_lockstep(plans)
        return
    for plan in plans:
        for step in plan.steps:
            plan.source = _alone(step, plan.source)
        plan.steps = []
