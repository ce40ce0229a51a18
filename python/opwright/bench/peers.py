"""The calls that an operator's peers.py offers."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from opwright.bench.inputs import HAS_TORCH, with_own_written
from opwright.contract.dtypes import DTYPES
from opwright.registry import Entry, load_module
from opwright.testing.equivalence import Equivalence
from opwright.testing.oracle import call_by_name, first_line

Call = Callable[[], object]


class PeerError(Exception):
    """The peer that it names has failed while it was timed."""


@functools.cache
def _load(path: Path) -> ModuleType | None:
    return load_module(path) if path.exists() else None


def _reference(path: Path) -> ModuleType | None:
    """None where its libraries are missing."""
    with contextlib.suppress(Exception):
        return _load(path)
    return None


class Peers:
    """The peers of one call."""

    def __init__(self, entry: Entry, arguments: Mapping[str, Any], dtype: str, device: str) -> None:
        self._entry, self.arguments, self._dtype, self._device = entry, arguments, dtype, device

    @property
    def _module(self) -> ModuleType | None:
        return _load(self._entry.folder / "peers.py")

    @functools.cached_property
    def _saved(self) -> dict[str, Any]:
        save = getattr(self._module, "torch_saved", None)
        return dict(call_by_name(save, self.arguments)) if save else {}

    def _torch_arguments(self) -> dict[str, Any]:
        assert self._module
        available = with_own_written(self._entry.contract, self.arguments) | self._saved
        wanted = inspect.signature(self._module.torch_eager).parameters
        return {name: value for name, value in available.items() if name in wanted}

    def _on_arrays(self, prepare: Callable[..., Call | None]) -> Call | None:
        if self._device != "cpu" or not DTYPES[self._dtype].in_numpy:
            return None
        tensors = [p.name for p in self._entry.contract.inputs]
        own = with_own_written(self._entry.contract, self.arguments)
        arrays = {k: np.asarray(v) for k in tensors if (v := own[k]) is not None}
        return call_by_name(prepare, {**self.arguments, **arrays})

    def prepare(self, name: str) -> Call | None:
        """A peer's call, with its untimed work done; None if the operator has no such peer."""
        if name in ("opencv", "pillow"):
            prepare = getattr(self._module, name, None)
            return self._on_arrays(prepare) if prepare else None
        function = getattr(self._module, "torch_eager", None) if HAS_TORCH else None
        if function and name == "inductor":
            import torch

            torch.compiler.reset()
            function = torch.compile(function, dynamic=False, fullgraph=True)
        return functools.partial(function, **self._torch_arguments()) if function else None

    def equivalence(self) -> Equivalence:
        contract = self._entry.contract
        return Equivalence.of(contract, _reference(self._entry.folder / "reference.py"))

    def more_precisely(self) -> object:
        """The eager peer's result for the same values in a wider dtype."""
        import torch

        wide = torch.float64 if self._dtype == "float32" else torch.float32
        arguments = {
            name: value.to(wide) if torch.is_tensor(value) and value.is_floating_point() else value
            for name, value in self.arguments.items()
        }
        call = Peers(self._entry, arguments, self._dtype, self._device).prepare("eager")
        return call and call()

    def ready(self, names: Sequence[str], notes: set[str]) -> Iterator[tuple[str, Call, object]]:
        """The peers that can compute this case, each with its result. `notes` gets the others."""
        lacks_torch_equal = False
        for name in sorted(names):
            if name == "inductor" and lacks_torch_equal:
                continue
            if name in ("eager", "inductor") and not HAS_TORCH:
                notes.add(f"There is no {name} peer: torch cannot be imported")
                continue
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    call = self.prepare(name)
                    result = call() if call else None
            except Exception as error:  # another version of a library may raise anything
                lacks_torch_equal |= name == "eager" and isinstance(error, NotImplementedError)
                reason = first_line(error)
                notes.add(f"{self._entry.name} in {self._dtype} has no {name} peer: {reason}")
            else:
                if call:
                    yield name, call, result
