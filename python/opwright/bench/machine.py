"""The machine that a benchmark runs on."""

import ctypes
import platform
import sys
from pathlib import Path

from opwright import runtime
from opwright._native import core
from opwright.bench.artifact import Sku
from opwright.bench.timing import cuda_timer, host_timer, take_turns
from opwright.registry import Entry

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


def _processor() -> str:
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    facts = {
        key.strip(): value.strip()
        for key, _, value in (line.partition(":") for line in first.splitlines())
    }
    # Virtual machines often hide the model's name, but not its numbers.
    numbers = [
        facts[key] for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in facts
    ]
    return f"{facts.get('model name', platform.machine())} ({'/'.join(numbers)})"


def cpu_sku() -> Sku:
    return Sku("cpu", _processor(), runtime.isa(), runtime.num_threads(), core.compiler)


def sku(entry: Entry, device: str) -> Sku:
    if device == "cpu":
        return cpu_sku()
    import torch

    major, minor = torch.cuda.get_device_capability()
    return Sku(
        device, torch.cuda.get_device_name(), f"sm_{major}{minor}", 1, entry.build_facts["nvcc"]
    )


def peak_flops(device: str) -> float:
    """In float32: of multiply-adds in registers on all threads, or of a GPU's matrix product."""
    if device == "cpu":
        flops, timer = core.multiply_adds(), host_timer(core.multiply_adds)
    else:
        import torch

        matrix = torch.randn(8192, 8192, device=device)
        flops, timer = 2 * len(matrix) ** 3, cuda_timer(lambda: matrix @ matrix)
    return float(f"{flops / min(take_turns({'peak': timer})['peak']):.4g}")


def peer_versions() -> dict[str, str]:
    return {
        name: str(sys.modules[name].__version__)
        for name in ("torch", "cv2", "PIL")
        if hasattr(sys.modules.get(name), "__version__")
    }


def keep_freed_memory() -> None:
    """Otherwise glibc may hand each large result back to the system, and a call's time is its page
    faults.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def trim_memory() -> None:
    """Hands freed memory back to the system, once."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def release_freed_memory() -> None:
    """Now and from now on, so that the resident set is the memory in use."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):
        libc.mallopt(_M_MMAP_THRESHOLD, 2**16)
        libc.malloc_trim(0)
