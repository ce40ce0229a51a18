"""Measures the peak memory of a process's first call. memory.py runs this once for each."""

import ctypes
import functools
import gc
import json
import pickle
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from opwright import _cuda_driver
from opwright.bench import machine
from opwright.bench.inputs import Inputs
from opwright.bench.peers import Call, Peers
from opwright.bench.timing import TURNS, cuda_timer, host_timer
from opwright.contract.model import BenchCase
from opwright.registry import Entry

_TIMING_SECONDS = 1.0  # no further call is timed after this long
_POOL_USED_HIGH = 8  # CU_MEMPOOL_ATTR_USED_MEM_HIGH


@dataclass(frozen=True)
class Request:
    entry: Entry
    case: BenchCase
    dtype: str
    device: str
    peer: str | None  # None for the operator itself
    data: Mapping[str, Any]  # what `bench_data` chose


@dataclass(frozen=True)
class Footprint:
    extra_bytes: int  # at the peak, beyond the inputs and the results
    result_bytes: int
    seconds: float


def resident() -> dict[str, int]:
    rows = (line.split() for line in Path("/proc/self/status").read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1] == "kB"}


def host_growth(call: Call) -> tuple[Any, int]:
    """The call's results, and how far the resident set rose, less the code that it paged in."""
    gc.collect()
    machine.release_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = resident()
    results = call()
    after = resident()
    return results, after["VmHWM"] - before["VmRSS"] - (after["RssFile"] - before["RssFile"])


def _pool_high_water(device: int) -> int:
    """The most that the device's default pool has had in use, as by a kernel's cudaMallocAsync."""
    pool, high = ctypes.c_void_p(), ctypes.c_uint64()
    _cuda_driver.call("cuDeviceGetMemPool", ctypes.byref(pool), _cuda_driver.handle_of(device))
    _cuda_driver.call("cuMemPoolGetAttribute", pool, _POOL_USED_HIGH, ctypes.byref(high))
    return high.value


def _cuda_growth(call: Call) -> tuple[Any, int]:
    """The same, by the high-water marks of torch's allocator and of the driver's pool.

    The tensors are torch's, so a kernel's scratch comes from torch's allocator.
    """
    import torch

    device = torch.cuda.current_device()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated() + _pool_high_water(device)
    results = call()
    torch.cuda.synchronize()
    return results, torch.cuda.max_memory_allocated() + _pool_high_water(device) - before


def _bytes_of(results: Any) -> int:
    if isinstance(results, tuple | list):
        return sum(map(_bytes_of, results))
    return int(getattr(results, "nbytes", 0))  # a peer may give None for a result


def _seconds(timer: Callable[[int], float]) -> float:
    samples, deadline = [timer(1)], time.monotonic() + _TIMING_SECONDS
    while len(samples) < TURNS and (len(samples) < 2 or time.monotonic() < deadline):
        samples.append(timer(1))
    return float(f"{statistics.median(samples[1:]):.4g}")  # the first pays for page faults


def _call(request: Request) -> Call | None:
    inputs = Inputs(request.entry, request.dtype, request.device)
    arguments = inputs.random(request.case)
    inputs.overwrite(arguments, request.data)
    if request.peer:
        return Peers(request.entry, arguments, request.dtype, request.device).prepare(request.peer)
    return functools.partial(request.entry.timed_function, **arguments)


def _measure(request: Request) -> Footprint | None:
    if not (call := _call(request)):
        return None
    on_cuda = request.device == "cuda"
    results, growth = (_cuda_growth if on_cuda else host_growth)(call)
    size = _bytes_of(results)
    del results
    machine.keep_freed_memory()
    return Footprint(
        max(0, growth - size), size, _seconds((cuda_timer if on_cuda else host_timer)(call))
    )


if __name__ == "__main__":
    footprint = _measure(pickle.load(sys.stdin.buffer))
    print(f"\n{json.dumps(footprint and asdict(footprint))}")
