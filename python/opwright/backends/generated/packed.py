"""The packed copies of frozen weights. All the programs that read a weight share one."""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from opwright import runtime
from opwright._torch.compat import version_of
from opwright.compiler.emit.recipes import Recipe
from opwright.compiler.library import Entry, words


class _Copy:
    """What one recipe has made of some weights."""

    def __init__(self) -> None:
        self.stamp: list[Any] = []
        self.memory: Any = None
        self.storages: list[Any] = []  # of the weights, so that no other tensor has their addresses

    def empty(self, recipe: Recipe, tensors: list[Tensor]) -> None:
        self.stamp, self.memory = [], None  # the old memory is freed before the new is taken
        self.memory = _bytes(recipe.size)
        self.storages = [tensors[k].untyped_storage() for k in recipe.inputs]


_copies: weakref.WeakValueDictionary[tuple[Any, ...], _Copy] = weakref.WeakValueDictionary()
_lock = threading.RLock()  # a signal handler may call a model while it is being packed


def _bytes(size: int) -> Tensor:
    return torch.empty(size, dtype=torch.uint8, device="cpu")


class PackedWeights:
    """One program's share. Modules of one class have one program, and each its own weights."""

    def __init__(self, prepare: Entry, recipes: Sequence[Recipe]) -> None:
        self._prepare, self._recipes = prepare, recipes
        self._positions = sorted({k for recipe in recipes for k in recipe.inputs})
        # By the ids of the weights: their copies, and weak references that drop this entry.
        self._entries: dict[tuple[int, ...], tuple[list[_Copy], list[Any]]] = {}

    @property
    def memories(self) -> list[Tensor]:
        return [copy.memory for copies, _ in self._entries.values() for copy in copies]

    def __call__(self, tensors: list[Tensor], addresses: bytes, sizes: bytes) -> list[Tensor]:
        """The memory of each recipe. `addresses` are those of the program's inputs and outputs."""
        isa = runtime.isa()
        known = {k: (tensors[k].data_ptr(), version_of(tensors[k])) for k in self._positions}
        stamps = [[isa, *map(known.get, recipe.inputs)] for recipe in self._recipes]
        with _lock:
            copies = self._find(tensors)
            stale: dict[_Copy, int] = {}  # with the first recipe that makes each
            for k, copy in enumerate(copies):
                if copy.stamp != stamps[k] and stale.setdefault(copy, k) == k:
                    copy.empty(self._recipes[k], tensors)
            memories = [copy.memory for copy in copies]
            if stale:
                pointers = addresses + words(list(map(Tensor.data_ptr, memories)))
                wanted = torch.tensor(
                    [stale.get(c) == k for k, c in enumerate(copies)], device="cpu"
                )
                workspace = _bytes(self._prepare.workspace(sizes))
                self._prepare(pointers, sizes, workspace.data_ptr(), wanted.data_ptr())
                for copy, k in stale.items():
                    copy.stamp = stamps[k]
            return memories

    def _find(self, tensors: list[Tensor]) -> list[_Copy]:
        key = tuple(id(tensors[k]) for k in self._positions)
        if key not in self._entries:
            owner = weakref.ref(self)

            def forget(_: object) -> None:
                if alive := owner():
                    alive._entries.pop(key, None)

            copies = [
                _copies.setdefault(
                    (recipe.steps, *(id(tensors[k]) for k in recipe.inputs)), _Copy()
                )
                for recipe in self._recipes
            ]
            self._entries[key] = copies, [weakref.ref(tensors[k], forget) for k in self._positions]
        return self._entries[key][0]
