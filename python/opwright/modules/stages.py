"""Runs one module's real kernel, in the test runner.

op_library builds a second operator for this, NAME_stages. It takes a module's tensors as bytes,
one after another, so that one contract serves every module. stages.h.j2 is its kernel.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from opwright.contract import load
from opwright.contract.dtypes import DTYPES
from opwright.modules.cases import Case, Values
from opwright.modules.model import Design, Module
from opwright.testing import case as calls
from opwright.testing import numerics
from opwright.testing.placement import Placement
from opwright.testing.runner import Build, CrashError
from opwright.testing.targets import Target, open_targets


def _bytes(data: bytes | None, length: int) -> calls.Tensor:
    elements = None if data is None else np.frombuffer(data, np.uint8)
    return calls.Tensor("uint8", (length,), Placement((1,)), elements)


class Stages:
    """The modules' kernels on one target, such as an ISA."""

    def __init__(self, design: Design, target: Target) -> None:
        self._design, self._target, self.label = design, target, target.label

    def supports(self, case: Case) -> bool:
        runner = self._target.runner
        return not runner.build.on_cuda or case.dtype in runner.contract.cuda_dtypes

    def run(self, module: Module, values: Values, case: Case) -> Values:
        """The module's outputs. Raises CrashError if the kernel dies or refuses."""
        pieces, lengths, integers, reals = [], [], [], []
        for port in self._design.inputs_of(module):
            value = values[port.key]
            if isinstance(value, np.ndarray):
                pieces.append(numerics.to_stored(value, case.dtype_of(port)).tobytes())
            is_number = value is not None and not isinstance(value, np.ndarray)
            lengths.append(len(pieces[-1]) if isinstance(value, np.ndarray) else -1)
            integers.append(int(value) if is_number and port.element != "float32" else 0)
            reals.append(float(value) if is_number else 0.0)
        types = [(case.dtype_of(port), case.shape_of(port)) for port in module.outputs]
        wanted = [math.prod(shape) * DTYPES[dtype].itemsize for dtype, shape in types]
        packed = b"".join(pieces)
        arguments = {
            "like": calls.Tensor(case.dtype, (0,), Placement((1,))),
            "packed": _bytes(packed, len(packed)),
            "number": module.number,
            "symbols": [case.sizes[name] for name in self._design.symbols],
            "lengths": lengths + wanted,
            "integers": integers,
            "reals": reals,
            "total": sum(wanted),
        }
        call = calls.Case(case.name, case.dtype, arguments, (_bytes(None, sum(wanted)),))
        outcome = self._target.runner.run(call, self._target.settings)
        if outcome.status:
            raise CrashError(outcome.message or "there was no memory for the case")
        parts = np.split(outcome.outputs[0], np.cumsum(wanted)[:-1])
        return {
            port.key: numerics.from_bytes(part.tobytes(), *described)
            for port, part, described in zip(module.outputs, parts, types, strict=True)
        }


@contextmanager
def open_stages(design: Design, builds: Sequence[Build]) -> Iterator[list[Stages]]:
    contract = load(Path(builds[0].folder, "contract.json"))
    with open_targets(contract, builds) as targets:
        yield [Stages(design, target) for target in targets]
