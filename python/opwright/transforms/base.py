"""The base of the transforms, and those that hold others."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright.transforms import draws
from opwright.transforms.batches import Batch
from opwright.transforms.sample import Sample, leaves, results, with_leaves

# Samples are computed this many at a time, which bounds the memory between steps.
_AT_ONCE = 64


def transformed(structure: Any, act: Callable[[Sample], None]) -> Any:
    """A sample, or several, after `act` has been called on each in turn."""

    def acted(part: Any) -> Sample:
        act(sample := Sample(part))
        return sample

    if isinstance(structure, list) and not structure:
        return []
    batch = Batch.of(structure)
    if batch is None:
        return results([acted(structure)])[0]
    if not batch.count:
        raise ValueError("the batch has no images")
    parts, done = batch.split(), []
    for start in range(0, batch.count, _AT_ONCE):
        done += results([acted(part) for part in parts[start : start + _AT_ONCE]])
    return batch.join(done)


class Transform(torch.nn.Module):
    def __init_subclass__(cls) -> None:
        for name in {"transform", "make_params", "get_params"} & vars(cls).keys():
            raise TypeError(
                f"{cls.__name__}.{name} would never be called. Override forward, or derive from "
                "torchvision's class: any callable can stand in a Compose"
            )

    def _act(self, sample: Sample, spread: bool) -> None:
        """Makes the draws, and records the steps. With `spread`, the call had several arguments."""
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Any:
        spread = len(inputs) > 1
        return transformed(
            inputs if spread else inputs[0], lambda sample: self._act(sample, spread)
        )

    def extra_repr(self) -> str:
        shown = (item for item in vars(self).items() if item[0][0] != "_" and item[0] != "training")
        return ", ".join(f"{name}={value!r}" for name, value in shown)


class Sometimes(Transform):
    """It acts with the probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"p is {p}; supported: 0 to 1")
        self.p = p

    def _act(self, sample: Sample, spread: bool) -> None:
        if draws.below(self.p):
            self._act_now(sample, spread)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        raise NotImplementedError


def _is_ours(step: Any) -> bool:
    """Whether it can join a plan, which a subclass with a `forward` of its own cannot."""
    return getattr(type(step), "forward", None) in (Transform.forward, Compose.forward)


def _called(step: Callable[..., Any], structure: Any, spread: bool) -> Any:
    return step(*structure) if spread else step(structure)


def _act_in_turn(steps: Sequence[Any], sample: Sample, spread: bool) -> None:
    for step in steps:
        if _is_ours(step):
            step._act(sample, spread)
        else:
            sample.call(lambda structure: _called(step, structure, spread))  # noqa: B023


def _checked(transforms: Any) -> Any:
    if not isinstance(transforms, (Sequence, torch.nn.ModuleList)) or not all(
        map(callable, transforms)
    ):
        raise TypeError(f"transforms is {transforms!r}; give a list of callables")
    if not transforms:
        raise ValueError("transforms is empty; give at least one")
    return transforms


class Compose(Transform):
    """Applies the transforms in turn, and fuses neighbouring ones of this package."""

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        super().__init__()
        self.transforms = _checked(transforms)

    def _act(self, sample: Sample, spread: bool) -> None:
        _act_in_turn(self.transforms, sample, spread)

    def forward(self, *inputs: Any) -> Any:
        spread = len(inputs) > 1
        structure = inputs if spread else inputs[0]
        if isinstance(structure, list) and (not structure or Batch.of(structure)):
            return transformed(structure, lambda sample: self._act(sample, spread))
        # Another callable sees a stacked batch whole, as in torchvision. It may also return one.
        for is_ours, group in itertools.groupby(self.transforms, _is_ours):
            steps = list(group)
            batch = None if is_ours else Batch.of(structure)
            if is_ours or (batch and not batch.is_stack and spread):
                structure = transformed(structure, lambda s: _act_in_turn(steps, s, spread))  # noqa: B023
            else:
                for step in steps:
                    structure = _called(step, structure, spread)
        return structure


class RandomApply(Sometimes):
    """Applies all the transforms, or none."""

    def __init__(
        self, transforms: Sequence[Callable[..., Any]] | torch.nn.ModuleList, p: float = 0.5
    ) -> None:
        super().__init__(p)
        self.transforms = _checked(transforms)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        _act_in_turn(self.transforms, sample, spread)


class RandomChoice(Transform):
    """Applies one of the transforms. `p` has their weights."""

    def __init__(
        self, transforms: Sequence[Callable[..., Any]], p: Sequence[float] | None = None
    ) -> None:
        super().__init__()
        self.transforms = _checked(transforms)
        weights = [1.0] * len(transforms) if p is None else p
        if len(weights) != len(transforms) or min(weights) < 0 or not sum(weights) > 0:
            raise ValueError(
                f"p is {p}; give a weight of 0 or more for each of {len(transforms)} transforms"
            )
        self.p = [weight / sum(weights) for weight in weights]

    def _act(self, sample: Sample, spread: bool) -> None:
        chosen = self.transforms[int(torch.multinomial(torch.tensor(self.p), 1))]
        _act_in_turn([chosen], sample, spread)


class Identity(Transform):
    def _act(self, sample: Sample, spread: bool) -> None:
        pass


class Lambda(Transform):
    """Calls `lambd` on each part of a sample that has one of the `types`, or on all parts."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def _act(self, sample: Sample, spread: bool) -> None:
        def changed(leaf: Any) -> Any:
            return self.lambd(leaf) if isinstance(leaf, self.types) else leaf

        sample.call(lambda structure: with_leaves(structure, map(changed, leaves(structure))))
