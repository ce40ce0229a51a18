"""The calls that `composition_verification` asks for, and how their results are compared."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.errors import FieldError
from opwright.contract.text import quoted
from opwright.modules.faults import Faults
from opwright.modules.model import PRIMARY, Design, Port, Sample, Verification
from opwright.modules.verification_shapes import evaluate, sizes_of
from opwright.testing import numerics
from opwright.testing.oracle import call_by_name

MAX_ELEMENTS = 2**28  # of all the tensors of one call
Key = tuple[str, str]  # as Port.key
Values = dict[Key, Any]


@dataclass(frozen=True)
class Case:
    name: str
    line: int
    seed: int
    dtype: str  # what `T` stands for
    sizes: Mapping[str, Any]
    arguments: Mapping[str, Any]  # the primary inputs; floating tensors as float64

    @property
    def values(self) -> Values:
        return {(PRIMARY, name): value for name, value in self.arguments.items()}

    def dtype_of(self, port: Port) -> str:
        return self.dtype if port.element == LEADING else port.element

    def shape_of(self, port: Port) -> tuple[int, ...]:
        return evaluate(port.shape, self.sizes)


def _drawn(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    if DTYPES[dtype].floating:
        return numerics.quantise(rng.standard_normal(shape), dtype)
    return np.asarray(rng.integers(0, 2, shape)).astype(dtype)  # valid as an index and as a mask


class _Builder:
    def __init__(self, design: Design, reference: ModuleType, contract: Contract | None) -> None:
        self._design, self._reference = design, reference
        params = contract.params if contract else ()
        self.optional = [param.name for param in params if param.optional]
        self._numbers = {p.name for p in params if not p.is_tensor}
        self._defaults = {p.name: p.default for p in params if not p.is_tensor and p.has_default}
        if not contract:
            self._numbers = {p.name for p in design.primary_inputs if p.is_number}

    def case(self, sample: Sample, seed: int, dtype: str, left_out: list[str]) -> Case:
        design, rng = self._design, np.random.default_rng(seed)
        sizes = sizes_of(design, sample)
        words = [f"{name}={sizes[name]}" for name in design.symbols] + [f"seed {seed}"]
        words += [dtype] * any(port.dtype == LEADING for port in design.ports())
        name = ", ".join(words + [f"no {name}" for name in left_out])
        arguments: dict[str, Any] = {}
        case = Case(name, sample.line, seed, dtype, sizes, arguments)
        if sum(math.prod(case.shape_of(p)) for p in design.producers.values()) > MAX_ELEMENTS:
            raise FieldError(f"this shape needs over {MAX_ELEMENTS} elements", "use a smaller one")
        given = self._defaults | dict(sizes)
        tensors = {p.name: p for p in design.primary_inputs if p.name not in self._numbers}
        for port in tensors.values():
            arguments[port.name] = _drawn(rng, case.shape_of(port), case.dtype_of(port))
        arguments |= {name: given[name] for name in self._numbers if name in given}
        if choose := getattr(self._reference, "arguments", None):
            chosen = call_by_name(choose, {**arguments, "rng": rng, "dtype": dtype})
            arguments |= {name: value for name, value in chosen.items() if name not in sizes}
        for port in tensors.values():
            if (value := arguments[port.name]) is None or port.name in left_out:
                arguments[port.name] = None
            elif np.shape(value) != case.shape_of(port):
                problem = f"`arguments` in the reference changes the shape of {quoted(port.name)}"
                raise FieldError(problem, "keep the shapes that it is given")
            else:
                arguments[port.name] = numerics.quantise(value, case.dtype_of(port))
        for name in self._numbers - arguments.keys():
            problem = f"this verification shape does not give {quoted(name)}"
            raise FieldError(problem, f"add it, as in `{name}: 1`")
        return case


def cases(
    design: Design, reference: ModuleType, contract: Contract | None, faults: Faults
) -> Iterator[Case]:
    """Every seed with every shape, in each dtype; and each shape once without optional tensors.

    The reference's `arguments` function shapes the random inputs, as it does in the test matrix.
    """
    builder, verification = _Builder(design, reference, contract), design.verification
    calls: list[tuple[int, list[str]]] = [(seed, []) for seed in verification.seeds]
    calls += [(seed, builder.optional) for seed in verification.seeds[:1] if builder.optional]
    dtypes = contract.dtypes if contract else ("float32",)
    for sample, dtype, (seed, left_out) in itertools.product(verification.samples, dtypes, calls):
        with faults.at(sample.line, "verification"):
            yield builder.case(sample, seed, dtype, left_out)


@dataclass(frozen=True, order=True)
class Error:
    ratio: float = 0.0  # the worst, to what is allowed: over 1 is too much
    absolute: float = 0.0

    @property
    def is_small(self) -> bool:
        return self.ratio <= 1


def error_of(got: np.ndarray, wanted: np.ndarray, dtype: str, limits: Verification) -> Error:
    """A floating element is allowed atol + rtol |wanted|, and one rounding. Others are exact."""
    with np.errstate(all="ignore"):
        same = (got == wanted) | ((got != got) & (wanted != wanted))
        exact = np.asarray(wanted, np.float64)
        distance = np.where(same, 0, np.abs(np.asarray(got, np.float64) - exact))
        ratio = np.where(same, 0, np.inf)
        if DTYPES[dtype].floating:
            allowed = limits.atol + limits.rtol * np.abs(exact) + numerics.spacing(exact, dtype)
            ratio = np.where(same, 0, distance / allowed)
    worst = (np.where(np.isnan(each), np.inf, each).max(initial=0) for each in (ratio, distance))
    return Error(*map(float, worst))
