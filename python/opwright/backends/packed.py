"""Keeps a program's packed weights for as long as they are current."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from opwright import runtime
from opwright.compiler.library import Library


@dataclass(frozen=True)
class _Packed:
    stamp: list[Any]
    memory: Tensor
    # The weights' storages, so that no other tensor gets their addresses; and weak references to
    # the weights, which drop this entry.
    held: list[Any]


class PackedWeights:
    """Modules of one class share a program, so there is an entry for each set of weights."""

    def __init__(self, library: Library, positions: Sequence[int], size: int) -> None:
        assert library.prepare
        self._prepare, self._sample = library.prepare, library.sample
        self._positions, self._size = positions, size
        self._entries: dict[tuple[int, ...], _Packed] = {}

    def __call__(
        self, tensors: list[Tensor], addresses: list[int], pointers: bytes, sizes: bytes
    ) -> Tensor:
        weights = [tensors[k] for k in self._positions]
        try:
            versions: list[Any] = [weight._version for weight in weights]
        except RuntimeError:
            versions = [object()]  # an inference tensor has none, so it never passes for unchanged
        # Fused optimizers, and writes through .data, leave the versions as they were.
        stamp = [
            runtime.isa(),
            versions,
            [addresses[k] for k in self._positions],
            self._sample(pointers),
        ]
        key = tuple(map(id, weights))
        entry = self._entries.get(key)
        if entry is None or entry.stamp != stamp:
            # The old memory is freed before the new is taken.
            del entry
            self._entries.pop(key, None)
            entry = self._entries[key] = _Packed(
                stamp, self._pack(pointers, sizes), self._hold(key, weights)
            )
        return entry.memory

    def _pack(self, pointers: bytes, sizes: bytes) -> Tensor:
        memory, workspace = (
            torch.empty(size, dtype=torch.uint8, device="cpu")
            for size in (self._size, self._prepare.workspace(sizes))
        )
        self._prepare(pointers, sizes, workspace.data_ptr(), memory.data_ptr())
        return memory

    def _hold(self, key: tuple[int, ...], weights: list[Tensor]) -> list[Any]:
        owner = weakref.ref(self)

        def forget(_: object) -> None:
            if alive := owner():
                alive._entries.pop(key, None)

        return [*(w.untyped_storage() for w in weights), *(weakref.ref(w, forget) for w in weights)]
