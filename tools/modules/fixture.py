"""The `module` fixture of a module_K_test.py."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from opwright.modules import kernel_check, references
from opwright.modules.model import Module
from opwright.modules.stages import Stages
from opwright.modules.subject import Subject
from tools.modules.built import Built


@dataclass(frozen=True)
class ModuleUnderTest:
    """Its kernels, on every ISA, under the sanitizers and in the CUDA emulator."""

    subject: Subject
    module: Module
    targets: Sequence[Stages]

    def check(self) -> None:
        """Holds them to the module's reference, on each verification case."""
        compared = 0
        for case in self.subject.cases:
            values = self.subject.before(self.module, case)
            for where, errors in kernel_check.own_errors(
                self.subject, self.module, values, case, self.targets
            ):
                for port, error in errors.items():
                    compared += int(np.prod(case.shape_of(port)))
                    assert error.is_small, (
                        f"at {where}, {port.name} is off by {error.absolute:.3g}, which is "
                        f"{error.ratio:.3g} times what is allowed"
                    )
        assert compared, "no element was compared: add a verification shape that is not empty"
        kernel_check.check_conditioning(self.subject, self.module)

    def results(self, **changes: Any) -> Iterator[dict[str, Any]]:
        """The inputs and the kernel's outputs by name, for each case and target.

        Each of `changes` is a function from an input to what replaces it.
        """
        for case in self.subject.cases:
            values = self.subject.before(self.module, case)
            given = references.arguments_of(self.module, values)
            changed = {name: change(given[name]) for name, change in changes.items()}
            values = kernel_check.with_inputs(self.subject, self.module, values, case, changed)
            for stages in self.targets:
                if stages.supports(case):
                    made = stages.run(self.module, values, case)
                    named = {name: value for (_, name), value in made.items()}
                    yield references.arguments_of(self.module, values) | named


@pytest.fixture(scope="session")
def module() -> Iterator[ModuleUnderTest]:
    built = Built.of_environment()
    own = built.subject.design.module(int(os.environ["OPWRIGHT_MODULE"]))
    if own not in built.subject.having("kernel.c", "reference.py"):
        pytest.fail(f"{own}, or one before it, lacks a kernel or a reference", pytrace=False)
    with built.targets(["native", "sanitized", "emulated"]) as targets:
        yield ModuleUnderTest(built.subject, own, targets)
