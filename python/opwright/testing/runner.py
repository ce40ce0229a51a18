"""The other end of testing/runner: runs cases in a process of their own, in guarded memory."""

import os
import select
import signal
import struct
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.contract.schema import Param
from opwright.testing import numerics
from opwright.testing.case import Case, Tensor

NO_ROOM = -1  # the status of a case whose tensors could not be allocated
ERRORS: dict[int, type[Exception]] = {1: TypeError, 2: ValueError, 3: MemoryError, 4: RuntimeError}
_ELEMENTS_CHANGED, _GAPS_CHANGED = 1, 2
_COMPLEX64 = (5, 64)
# The quarantine outlasts a case. With a larger one, most memory would be fresh pages.
ASAN_OPTIONS = (
    "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1:"
    "quarantine_size_mb=32"
)


class CrashError(Exception):
    """The runner died or hung. The message is what it printed."""


@dataclass(frozen=True)
class Build:
    """One build of an operator, and how to start it."""

    folder: Path  # cpu.so and cuda.so
    libraries: Path  # runner, libopwright.so and device.so
    on_cuda: bool = False
    prefix: Sequence[str] = ()  # such as qemu
    environment: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 120  # seconds for one case


@dataclass(frozen=True)
class Settings:
    isa: str = "baseline"
    threads: int = 1
    poison: int = 0xFF
    in_graph: bool = False
    checks_workers: bool = False  # for races, if the runner can


@dataclass(frozen=True)
class Outcome:
    status: int
    message: str
    results: list[Tensor]
    stored: list[bytes]  # each result's elements, as far as its count
    changed: list[str]  # tensors whose elements changed
    overrun: list[str]  # tensors whose surroundings changed

    @cached_property
    def outputs(self) -> list[np.ndarray]:
        pairs = zip(self.stored, self.results, strict=True)
        return [numerics.from_bytes(data, out.dtype, out.shape) for data, out in pairs]


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def _counted(data: bytes) -> bytes:
    return _integers(len(data)) + data


def _encode_tensor(tensor: Tensor) -> bytes:
    known = DTYPES.get(tensor.dtype)
    kind = (known.code, known.bits) if known else _COMPLEX64
    elements = (
        b"" if tensor.values is None else numerics.to_stored(tensor.values, tensor.dtype).tobytes()
    )
    header = _integers(-1, *kind, tensor.claimed_device, tensor.placement.offset)
    return header + b"".join(
        map(_counted, [_integers(*tensor.shape), _integers(*tensor.placement.strides), elements])
    )


def _encode_attribute(param: Param, value: Any) -> bytes:
    if param.type == "str":
        return _counted(value.encode())
    code = "d" if param.type.startswith("float") else "q"
    if param.type.endswith("[]"):
        return _counted(struct.pack(f"<{len(value)}{code}", *value))
    return struct.pack(f"<{code}", value)


class _Request:
    """A case as the runner reads it."""

    def __init__(self, contract: Contract, case: Case) -> None:
        self.tensors: list[tuple[str, Tensor]] = []  # in the order of the reply
        parts = [_integers(len(case.members))]
        for member in case.members:
            for param in contract.params:
                value = member.arguments[param.name]
                parts.append(_integers(value is None))
                if value is not None and param.is_tensor:
                    parts.append(self._tensor(param.name, value))
                elif value is not None:
                    parts.append(_encode_attribute(param, value))
            results = zip(contract.outputs, member.outputs, strict=True)
            parts += [self._tensor(result.name, out, is_result=True) for result, out in results]
        self.data = b"".join(parts)

    def _tensor(self, name: str, value: Tensor, is_result: bool = False) -> bytes:
        for number, (_, earlier) in enumerate(self.tensors):
            if earlier is value:
                if is_result:  # and so it may change
                    self.tensors[number] = (name, value)
                return _integers(number)
        self.tensors.append((name, value))
        return _encode_tensor(value)


def _cut_to_count(
    contract: Contract, outputs: list[Tensor], stored: list[bytes]
) -> tuple[list[Tensor], list[bytes]]:
    (count,) = struct.unpack("<q", stored[-1])
    results, kept = outputs[:-1], stored[:-1]
    for k, out in enumerate(results):
        if not contract.is_counted(contract.results[k]):
            continue
        if not 0 <= count <= out.shape[0]:
            raise CrashError(f"its count is {count}, and the result has room for {out.shape[0]}")
        results[k] = replace(out, shape=(count, *out.shape[1:]))
        kept[k] = kept[k][: len(kept[k]) // max(out.shape[0], 1) * count]
    return results, kept


# A case is sent to many targets, and encoded once.
_REQUESTS: weakref.WeakKeyDictionary[Case, _Request] = weakref.WeakKeyDictionary()


class Runner:
    def __init__(self, contract: Contract, build: Build) -> None:
        self.contract, self.build = contract, build
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def _start(self) -> None:
        build = self.build
        folder, libraries = build.folder.absolute(), build.libraries.absolute()
        command = [*build.prefix, libraries / "runner", self.contract.name, folder / "cpu.so"]
        command += [libraries / "device.so", folder / "cuda.so"] if build.on_cuda else []
        search = os.pathsep.join(filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")]))
        sanitizers = {
            "ASAN_OPTIONS": ASAN_OPTIONS,
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self._process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={
                **os.environ,
                **sanitizers,
                **build.environment,
                "LD_LIBRARY_PATH": search,
            },
        )
        self.isas = self._read_counted().decode().split(", ")
        self.device_name = self._read_counted().decode()
        self.can_check_workers = bool(self._read_integer())

    def close(self) -> None:
        """Lets the process exit by itself, which is when gcov writes its counts."""
        if self._process:
            self._process.communicate()
            self._log.close()
            self._process = None

    def _crashed(self, hung: bool = False) -> CrashError:
        assert self._process
        if hung:
            self._process.kill()
        code = self._process.wait()
        self._log.seek(0)
        printed = (
            self._log.read().decode(errors="replace").split("Shadow bytes")[0].strip().splitlines()
        )
        self.close()
        if hung:
            return CrashError(f"no answer within {self.build.timeout:g} s")
        reason = (
            f"killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        )
        if code == -signal.SIGSEGV:
            reason += ", as a read or write outside a tensor is"
        return CrashError("\n".join([reason, *(line[:200] for line in printed[:14])]))

    def _read(self, size: int) -> bytes:
        assert self._process
        assert self._process.stdout
        data = self._process.stdout.read(size)
        if len(data) < size:
            raise self._crashed()
        return data

    def _read_integer(self) -> int:
        return int.from_bytes(self._read(8), "little", signed=True)

    def _read_counted(self) -> bytes:
        return self._read(self._read_integer())

    def _send(self, *parts: bytes) -> None:
        if not self._process:
            self._start()
        assert self._process
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.writelines(parts)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._crashed() from None
        if not select.select([self._process.stdout], [], [], self.build.timeout)[0]:
            raise self._crashed(hung=True)

    def run(self, case: Case, settings: Settings) -> Outcome:
        return self._run([case], settings, rounds=0)[0]

    def run_together(self, cases: Sequence[Case], settings: Settings, rounds: int) -> list[Outcome]:
        """On the CPU, each on a new thread. A call fails if its rounds' results differ."""
        return self._run(cases, settings, rounds)

    def _run(self, cases: Sequence[Case], settings: Settings, rounds: int) -> list[Outcome]:
        for case in cases:
            if case not in _REQUESTS:
                _REQUESTS[case] = _Request(self.contract, case)
        numbers = (settings.threads, settings.poison, settings.in_graph, settings.checks_workers)
        self._send(
            _counted(settings.isa.encode()),
            _integers(*numbers, rounds, len(cases)),
            *(_REQUESTS[case].data for case in cases),
        )
        return [self._read_outcome(case) for case in cases]

    def _read_outcome(self, case: Case) -> Outcome:
        status, message = self._read_integer(), self._read_counted().decode(errors="replace")
        replies = {
            id(value): (name, self._read_integer(), self._read_counted())
            for name, value in _REQUESTS[case].tensors
        }
        results = [] if status else [out for member in case.members for out in member.outputs]
        stored = [replies[id(out)][2] for out in results]
        if results and self.contract.counted:
            results, stored = _cut_to_count(self.contract, results, stored)
        return Outcome(
            status,
            message,
            results,
            stored,
            [name for name, changes, _ in replies.values() if changes & _ELEMENTS_CHANGED],
            [name for name, changes, _ in replies.values() if changes & _GAPS_CHANGED],
        )
