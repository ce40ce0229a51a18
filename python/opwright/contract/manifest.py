"""The manifest of a wheel that op_wheel built: its operators, and the runtime that they need."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import opwright

PATH = "_ops/manifest.json"  # within the wheel's package
ENTRY_POINTS = "opwright.operators"  # the group in which such a wheel names its package
# Of the manifest, the folders beside it, and all that their binding.py calls in opwright.
FORMAT_VERSION = 1
ABI_VERSION = 2  # as in opwright/op.h


@dataclass(frozen=True)
class Runtime:
    """By default, this one. Releases that differ only in their last number are interchangeable."""

    format_version: int = FORMAT_VERSION
    release: str = ".".join(opwright.__version__.split(".")[:2])
    abi: int = ABI_VERSION

    def __str__(self) -> str:
        return (
            f"opwright {self.release} (runtime ABI {self.abi}, wheel format {self.format_version})"
        )


class IncompatibleError(Exception):
    """Its argument is the Runtime that the wheel was built for."""


@dataclass(frozen=True)
class Manifest:
    namespace: str
    operators: list[str]
    runtime: Runtime = field(default_factory=Runtime)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @staticmethod
    def load(path: Path) -> "Manifest":
        record = json.loads(path.read_bytes())
        # Every format keeps these three, so that any release can say why it refuses a wheel.
        needed = Runtime(*(record["runtime"][key] for key in ("format_version", "release", "abi")))
        if needed != Runtime():
            raise IncompatibleError(needed)
        return Manifest(record["namespace"], record["operators"])
