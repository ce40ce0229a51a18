"""An operator in modules as Bazel hands it to a test or a program."""

import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from opwright.contract import load
from opwright.modules.stages import Stages, open_stages
from opwright.modules.subject import Subject
from opwright.testing.runner import Build
from tools import workspace

_ON_CUDA = ("emulated", "gpu")


@dataclass(frozen=True)
class Built:
    """The fields that rules/private/modules.bzl writes."""

    file: str
    contract: str
    stages: Mapping[str, str]  # folders of NAME_stages: "native", "sanitized", "emulated", "gpu"
    generated: str = ""  # the folder of its sources, which only the gate has

    @staticmethod
    def of_environment() -> "Built":
        return Built(**json.loads(os.environ["OPWRIGHT_MODULES"]))

    @functools.cached_property
    def subject(self) -> Subject:
        return Subject.load(Path(self.file), load(Path(self.contract)))

    def has(self, variant: str) -> bool:
        return variant in self.stages and Path(self.stages[variant]).exists()

    @contextmanager
    def targets(self, variants: Sequence[str]) -> Iterator[list[Stages]]:
        """Of those variants that exist."""
        folders = {name: Path(self.stages[name]) for name in variants if self.has(name)}
        builds = [Build(folder, folder, name in _ON_CUDA) for name, folder in folders.items()]
        with open_stages(self.subject.design, builds) as targets:
            yield targets


def memory_command(subject: Subject) -> str:
    return f"{workspace.run_command('//tools:modules')} memory {subject.path}"
