"""The tensors that a benchmark case is run on."""

import copy
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.contract.model import BenchCase
from opwright.registry import Entry, load_module
from opwright.testing import numerics, values
from opwright.testing.oracle import call_by_name, first_line

try:
    import torch
except Exception:  # it is absent, or broken
    HAS_TORCH = False
else:
    HAS_TORCH = True
    from opwright.testing.convert import from_torch, to_torch

# A large tensor repeats this many random elements. It is prime, so no two rows or tiles are alike.
_PERIOD = 262139


class NoDataError(ValueError):
    """An operator's `bench_data` cannot run, and random elements may be invalid for it."""


def as_array(tensor: Any) -> np.ndarray:
    """As a reference takes it: row-major, and floats as float64."""
    if HAS_TORCH:
        return from_torch(tensor.contiguous())
    return np.asarray(tensor, np.float64 if tensor.dtype.kind == "f" else None, order="C")


def with_own_written(contract: Contract, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with copies of those that a call writes to."""
    return {**arguments, **copy.deepcopy({p.name: arguments[p.name] for p in contract.written})}


def _repeated(period: Any, shape: tuple[int, ...], order: tuple[int, ...]) -> Any:
    """It is filled on the period's device: a GPU's calibrated case is gigabytes."""
    count, length = math.prod(shape), len(period)
    flat: Any = period.new_empty(count) if HAS_TORCH else np.empty(count, period.dtype)
    whole = count - count % length
    flat[:whole].reshape(-1, length)[...] = period
    flat[whole:] = period[: count - whole]
    if not order:
        return flat.reshape(shape)
    stored, back = flat.reshape([shape[dim] for dim in order]), np.argsort(order).tolist()
    return stored.permute(back) if HAS_TORCH else stored.transpose(back)


def list_shapes(case: BenchCase, batch: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Sides grow by multiples of 6, so a crop stays inside, and NV12's planes stay whole."""
    at = 1 if case.attributes.get("layout") == "NCHW" and len(batch) == 4 else 0
    shapes = [list(batch[1:]) for _ in range(batch[0])]
    for k, shape in enumerate(shapes):
        shape[at] += 6 * (3 * k % 7)
        shape[at + 1] += 6 * (5 * k % 11)
    return list(map(tuple, shapes))


def one_by_one(case: BenchCase, arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each image's own arguments, in a case that is a list."""
    shared = {**arguments, "layout": arguments["layout"] and arguments["layout"].removeprefix("N")}
    each = zip(*(arguments[name] for name in case.shapes), strict=True)
    return [shared | dict(zip(case.shapes, own, strict=True)) for own in each]


class Inputs:
    """An operator's arguments in one dtype, at any size. Tensors are torch's if it is installed."""

    def __init__(
        self, entry: Entry, dtype: str, device: str, data: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """`data` gives the elements of some tensors; the others are random."""
        self._entry, self._dtype, self._device, self._data = entry, dtype, device, data or {}
        self._periods: dict[str, Any] = {}

    def _period(self, name: str) -> Any:
        contract = self._entry.contract
        dtype = contract.param(name).dtype_for(self._dtype)
        rng = np.random.default_rng(contract.params.index(contract.param(name)))
        if name in self._data:
            drawn = numerics.quantise(self._data[name], dtype).reshape(-1)
        elif (
            dtype == self._dtype
            or contract.is_image(contract.param(name))
            or DTYPES[dtype].floating
        ):
            drawn = values.draw(rng, (_PERIOD,), dtype)
        else:  # indices or a mask, for which 0 and 1 are valid
            drawn = rng.integers(0, 2, _PERIOD).astype(dtype)
        if HAS_TORCH:
            return to_torch(drawn, dtype).to(self._device)
        return numerics.to_stored(drawn, dtype)

    def random(self, case: BenchCase) -> dict[str, Any]:
        """Every argument, in the schema's order, before `bench_data` has had its say."""
        given: dict[str, Any] = dict.fromkeys(p.name for p in self._entry.contract.inputs)
        for name, shape in case.shapes.items():
            if name not in self._periods:
                self._periods[name] = self._period(name)
            period = self._periods[name]
            if case.listed:
                is_image = self._entry.contract.is_image(self._entry.contract.param(name))
                each = list_shapes(case, shape) if is_image else [shape[1:]] * shape[0]
                given[name] = [_repeated(period, own, ()) for own in each]
            else:
                given[name] = _repeated(period, shape, case.orders.get(name, ()))
        return self._entry.contract.with_defaults({**given, **case.attributes})

    def replacements(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """What `bench_data` in peers.py wants in place of random elements."""
        path = self._entry.folder / "peers.py"
        try:
            choose = getattr(load_module(path), "bench_data", None) if path.exists() else None
            chosen = choose and call_by_name(choose, {**arguments, "rng": np.random.default_rng(0)})
        except Exception as error:
            if not re.search(rb"\bbench_data\b", path.read_bytes()):
                return {}  # only its peers are lost
            raise NoDataError(
                f"{self._entry.name} in {self._dtype} was skipped: its bench_data cannot run: "
                f"{first_line(error)}"
            ) from error
        return {name: value for name, value in (chosen or {}).items() if value is not None}

    def overwrite(self, arguments: Mapping[str, Any], replacements: Mapping[str, Any]) -> None:
        """In place, so that each tensor keeps its dtype, its device and its order in memory."""
        for name, value in replacements.items():
            wanted = getattr(arguments.get(name), "shape", None)
            if wanted is None or tuple(wanted) != tuple(np.shape(value)):
                there = "no such tensor" if wanted is None else f"it as {list(wanted)}"
                raise ValueError(
                    f"bench_data of {self._entry.name} gives `{name}` as {list(np.shape(value))}, "
                    f"and the case has {there}. Mend {self._entry.contract.file('peers.py')}."
                )
            arguments[name][...] = torch.as_tensor(value).detach() if HAS_TORCH else value

    def arguments(self, case: BenchCase) -> dict[str, Any]:
        arguments = self.random(case)
        self.overwrite(arguments, self.replacements(arguments))
        return arguments
