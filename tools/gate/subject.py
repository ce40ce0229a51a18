"""An operator as the gate gets it: the files that rules/private/gate.bzl lists in a manifest."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opwright.contract import Contract, load
from tools import catalogue


@dataclass(frozen=True)
class Subject:
    phase: str
    targets: dict[str, bool]  # whether each exists
    generated: str  # the folder of the generated sources
    catalogue: str
    # The author's files.
    cpu_sources: list[str]
    cuda_sources: list[str]
    reference: str
    peers: str
    baselines: str
    # Folders for opwright.testing, by variant: "native", "sanitized", "emulated" and "python".
    builds: dict[str, str]
    # To compile the kernels again, for coverage and for mutants.
    compiler: str
    includes: list[str]
    emulated_copts: list[str]
    emulated_wrapper: str
    defines: list[str]
    libraries: dict[str, list[str]]  # the files and flags of `deps`, by "cpu" and "emulated"
    nvtx_recorder: str
    nvcc_logs: list[str]  # what nvcc printed; none without it, or with rules_cuda
    # Of an operator in modules: the fields of tools.modules.built.Built.
    modules: dict[str, Any] | None = None

    @staticmethod
    def load(manifest: Path) -> "Subject":
        return Subject(**json.loads(manifest.read_bytes()))

    @functools.cached_property
    def contract(self) -> Contract:
        return load(Path(self.generated, "contract.json"))

    @property
    def release_note(self) -> str | None:
        """None if the operator is not in the catalogue. A package has one entry."""
        return catalogue.read(Path(self.catalogue)).get(self.contract.package.rpartition("/")[2])

    def build(self, variant: str) -> Path:
        return Path(self.builds[variant])
