"""Keeps a program's packed weights for as long as they are current."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from opwright import runtime
from opwright.compiler.library import Entry, words


@dataclass(frozen=True)
class _Packed:
    stamp: list[Any]
    memory: Tensor
    # The weights' storages, so that no other tensor gets their addresses; and weak references to
    # the weights, which drop this entry.
    held: list[Any]


class PackedWeights:
    """Modules of one class share a program, so there is an entry for each set of weights."""

    def __init__(self, prepare: Entry, positions: Sequence[int], size: int) -> None:
        self._prepare, self._positions, self._size = prepare, positions, size
        self._entries: dict[tuple[int, ...], _Packed] = {}

    def __call__(self, tensors: list[Tensor], addresses: list[int], sizes: bytes) -> Tensor:
        weights = [tensors[k] for k in self._positions]
        try:
            versions: list[Any] = [weight._version for weight in weights]
        except RuntimeError:
            versions = [object()]  # an inference tensor has none, so it never passes for unchanged
        stamp = [runtime.isa(), versions, [addresses[k] for k in self._positions]]
        key = tuple(map(id, weights))
        entry = self._entries.get(key)
        if entry is None or entry.stamp != stamp:
            # The old memory is freed before the new is taken.
            del entry
            self._entries.pop(key, None)
            entry = self._entries[key] = _Packed(
                stamp, self._pack(addresses, sizes), self._hold(key, weights)
            )
        return entry.memory

    def _pack(self, addresses: list[int], sizes: bytes) -> Tensor:
        memory, workspace = (
            torch.empty(size, dtype=torch.uint8, device="cpu")
            for size in (self._size, self._prepare.workspace(sizes))
        )
        self._prepare(words(addresses), sizes, workspace.data_ptr(), memory.data_ptr())
        return memory

    def _hold(self, key: tuple[int, ...], weights: list[Tensor]) -> list[Any]:
        owner = weakref.ref(self)

        def forget(_: object) -> None:
            if alive := owner():
                alive._entries.pop(key, None)

        return [*(w.untyped_storage() for w in weights), *(weakref.ref(w, forget) for w in weights)]
