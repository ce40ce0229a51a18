"""What the emulator counts for a call. testing/emulator/profile.cc says how."""

import json
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from opwright.contract import Contract
from opwright.contract.resolve import memory_order
from opwright.testing.case import Case
from opwright.testing.runner import Build, Runner, Settings

MULTIPROCESSORS = 132  # of an H100
SECTOR_BYTES = 32
_SECONDS = 3600
# An access in one of these belongs to the line that called it.
_ACCESSORS = ("/values.cuh:", "/mma.cuh:", "/row.cuh:", "/words.cuh:", "testing/emulator/include/")


@dataclass(frozen=True)
class Counts:
    requests: int = 0  # instructions of a warp
    lanes: int = 0  # that took part in them
    bytes: int = 0  # once for each request, however many lanes want them
    wide_bytes: int = 0  # in accesses of 16
    sectors: int = 0  # that the requests touch
    moved: int = 0  # sectors that the caches do not hold
    needed: int = 0  # sectors of the tensors, once for reading and once for writing
    conflicts: int = 0  # turns of shared memory beyond the fewest

    @staticmethod
    def total(parts: Iterable["Counts"]) -> "Counts":
        return Counts(*map(sum, zip(*map(astuple, parts), strict=True)))

    @property
    def fetched_per_used(self) -> float:
        return SECTOR_BYTES * self.sectors / max(self.bytes, 1)

    @property
    def moved_per_needed(self) -> float:
        return self.moved / max(self.needed, 1)

    @property
    def wide_share(self) -> float:
        return self.wide_bytes / max(self.bytes, 1)

    @property
    def idle_share(self) -> float:
        return 1 - self.lanes / (32 * self.requests) if self.requests else 0


@dataclass(frozen=True, order=True)
class Access:
    file: str
    line: int
    is_shared: bool
    is_write: bool


@dataclass(frozen=True)
class Launch:
    symbol: str  # empty for a copy or a fill
    blocks: int
    threads: int
    shared_bytes: int
    lines: dict[Access, Counts]

    def total(self, is_shared: bool = False) -> Counts:
        return Counts.total(c for access, c in self.lines.items() if access.is_shared == is_shared)


def _place(frames: Sequence[str]) -> tuple[str, int]:
    own = (f for f in frames if not f.startswith("/usr/") and not any(a in f for a in _ACCESSORS))
    file, _, line = next(own, ":0").rpartition(":")
    return os.path.normpath(file), int(line)


def read_launches(path: Path) -> list[Launch]:
    launches = []
    for launch in map(json.loads, path.read_text(errors="replace").splitlines()):
        sites = defaultdict(list)
        for site in launch["sites"]:
            access = Access(
                *_place(site["frames"]), bool(site["is_shared"]), bool(site["is_write"])
            )
            sites[access].append(Counts(*(site[field.name] for field in fields(Counts))))
        lines = {access: Counts.total(sites[access]) for access in sorted(sites)}
        blocks, threads = launch["blocks"], launch["threads"]
        launches.append(Launch(launch["kernel"], blocks, threads, launch["shared_bytes"], lines))
    return launches


def _as_allocated(contract: Contract, case: Case) -> Case:
    """With each result in the order of memory that a call from Python gives it."""
    outputs = list(case.outputs)
    for k, (result, out) in enumerate(zip(contract.outputs, outputs, strict=True)):
        if contract.kind == "elementwise":
            model = next((t for t in case.tensors.values() if t.shape == out.shape), None)
        else:
            model = case.tensors.get(contract.model_of(result) or "")
        if model and len(model.shape) == len(out.shape):
            order = memory_order(model.shape, model.placement.strides)
            strides = {
                d: math.prod(out.shape[e] for e in order[at + 1 :]) for at, d in enumerate(order)
            }
            placed = replace(out.placement, strides=tuple(strides[d] for d in sorted(strides)))
            outputs[k] = replace(out, placement=placed)
    return replace(case, outputs=tuple(outputs))


def count(contract: Contract, folder: Path, case: Case) -> list[Launch]:
    """`folder` has the operator's build for profiles."""
    with tempfile.NamedTemporaryFile() as record:
        build = Build(folder, folder, True, (), {"OPWRIGHT_PROFILE": record.name}, _SECONDS)
        with closing(Runner(contract, build)) as runner:
            outcome = runner.run(_as_allocated(contract, case), Settings())
        if outcome.status:
            raise ValueError(f"{contract.name} refused {case.id}: {outcome.message}")
        return read_launches(Path(record.name))


def busy_share(launches: Sequence[Launch]) -> float:
    """Of the multiprocessors, in the kernel that moves the most."""
    kernels = [launch for launch in launches if launch.symbol]
    largest = max(kernels, key=lambda launch: launch.total().bytes, default=None)
    return min(largest.blocks / MULTIPROCESSORS, 1) if largest else 1
