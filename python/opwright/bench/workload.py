"""One case in one dtype: its data, the check of its result, and everyone who computes it."""

import functools
import importlib.util
import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import opwright
from opwright import _eager
from opwright.bench.timing import Timer, cuda_timer, host_timer
from opwright.contract.dtypes import DTYPES
from opwright.contract.model import BenchCase
from opwright.contract.resolve import bind
from opwright.registry import Entry, load_module
from opwright.testing import numerics, values
from opwright.testing.compare import Expectation
from opwright.testing.oracle import Oracle, call_by_name, unavailable

HAS_TORCH = importlib.util.find_spec("torch") is not None
if HAS_TORCH:
    import torch

    from opwright.testing.convert import from_torch, to_torch


class WrongResultError(ValueError):
    """A wrong result is not timed."""


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


class Workload:
    def __init__(
        self,
        entry: Entry,
        case: BenchCase,
        dtype: str,
        device: str,
        data: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`data` gives the elements of some tensors; the others are random."""
        self.entry, self.contract, self.case, self.dtype, self.device = (
            entry,
            entry.contract,
            case,
            dtype,
            device,
        )
        self._dtypes = {name: self.contract.param(name).dtype_for(dtype) for name in case.shapes}
        self._values = self._draw(data or {})
        tensors = {
            name: self._tensor(self._values[name], kind) for name, kind in self._dtypes.items()
        }
        self._use(case, tensors)

    def _use(self, case: BenchCase, tensors: Mapping[str, Any]) -> None:
        absent = dict.fromkeys(p.name for p in self.contract.inputs)
        self.case = case
        self.arguments = self.contract.with_defaults({**absent, **case.attributes, **tensors})
        self.call = functools.partial(getattr(opwright.ops, self.entry.name), **self.arguments)
        self.results = _as_tuple(self.call())
        self.bytes = sum(tensor.nbytes for tensor in (*tensors.values(), *self.results))
        sizes = bind(self.contract, case.shapes, case.attributes).values
        self.flops = self.contract.flops.evaluate(sizes) * math.prod(self.results[0].shape)

    def resize(self, case: BenchCase) -> None:
        """Repeats or cuts the data, on its device: a GPU's calibrated case is gigabytes."""

        def resized(tensor: Any, shape: tuple[int, ...]) -> Any:
            if not HAS_TORCH:
                return np.resize(tensor, shape)
            count = math.prod(shape)
            repeated = tensor.reshape(1, -1).expand(-(-count // tensor.numel()), -1).reshape(-1)
            return repeated[:count].view(shape)

        self._use(
            case,
            {name: resized(self.arguments[name], shape) for name, shape in case.shapes.items()},
        )

    def _draw(self, data: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        rng, drawn = np.random.default_rng(0), {}
        for name, shape in self.case.shapes.items():
            dtype = self._dtypes[name]
            if name in data:
                drawn[name] = numerics.quantise(data[name], dtype)
            elif dtype == self.dtype or DTYPES[dtype].floating:
                drawn[name] = values.draw(rng, shape, dtype)
            else:  # indices or a mask, for which 0 and 1 are valid
                drawn[name] = rng.integers(0, 2, shape).astype(dtype)
        return drawn

    def _tensor(self, array: np.ndarray, dtype: str) -> Any:
        return (
            to_torch(array, dtype).to(self.device)
            if HAS_TORCH
            else numerics.to_stored(array, dtype)
        )

    def check(self) -> str:
        """How the result agrees with the reference. Raises if not. Call it before resize."""
        if reason := unavailable(self.contract):
            return f"not checked: {reason}"
        expectation = Expectation(
            Oracle(self.contract, self.entry.folder), self.arguments | self._values, self.dtype
        )
        as_array = (
            from_torch
            if HAS_TORCH
            else lambda r: r.astype(np.float64) if r.dtype.kind == "f" else r
        )
        verdict = expectation.judge([as_array(result) for result in self.results])
        if verdict.problem:
            raise WrongResultError(
                f"{self.entry.name} is wrong in {self.dtype} at {dict(self.case.shapes)}: "
                f"{verdict.problem}"
            )
        return f"{verdict.worst:.2f} ULP" if verdict.worst else "exact"

    def timer(self, call: Callable[[], object]) -> Timer:
        return (cuda_timer if self.device == "cuda" else host_timer)(call)

    def own_timers(self, lang: str) -> dict[str, Timer]:
        timers = {} if lang == "c" else {"python": self.timer(self.call)}
        if lang != "python":
            operator, arguments = _eager.operator(self.entry.name), list(self.arguments.values())

            # It allocates the results once, before its clock starts.
            def from_c(count: int) -> float:
                return operator.repeat(count, *arguments, None)

            timers["c"] = cuda_timer(lambda: from_c(1)) if self.device == "cuda" else from_c
        return timers

    def copy_timer(self) -> Timer:
        """A copy that reads and writes as many bytes in all as the operator does."""
        source = np.ones(max(1, self.bytes // 8), np.float32)
        if not HAS_TORCH:
            return self.timer(functools.partial(np.copyto, np.ones_like(source), source))
        tensor = to_torch(source, "float32").to(self.device)
        return self.timer(functools.partial(tensor.clone().copy_, tensor))

    def _peer_call(self, module: Any, name: str) -> Callable[[], object] | None:
        if name in ("opencv", "pillow"):
            if self.device != "cpu" or self.dtype == "bfloat16" or not hasattr(module, name):
                return None
            arrays = {key: np.asarray(self.arguments[key]) for key in self._dtypes}
            return call_by_name(getattr(module, name), self.arguments | arrays)
        if not HAS_TORCH or not hasattr(module, "torch_eager"):
            return None
        function = module.torch_eager
        arguments = {
            key: value
            for key, value in self.arguments.items()
            if key in inspect.signature(function).parameters
        }
        function(**arguments)
        if name == "inductor":
            torch.compiler.reset()
            function = torch.compile(function, dynamic=False, fullgraph=True)
        return functools.partial(function, **arguments)

    def peer_timers(self, names: Sequence[str], notes: set[str]) -> dict[str, Timer]:
        """The peers that can compute this case. Why the others cannot goes into `notes`."""
        timers = {}
        path = self.entry.folder / "peers.py"
        for name in names if path.exists() else ():
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    if call := self._peer_call(load_module(path), name):
                        call()
                        timers[name] = self.timer(call)
            except (ImportError, RuntimeError) as error:
                reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:100]
                notes.add(f"{self.entry.name} in {self.dtype} has no {name} peer: {reason}")
        return timers
