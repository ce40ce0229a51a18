"""The emulator reports each fault of races.cu in either order of threads, and none of the twins."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("sanitized") / "races"
GLOBAL, SHARED = "a data race in global memory", "a data race in shared memory"
UNWRITTEN, HOST = "a read of shared memory before any write", "a host pointer on the device, to the"
EARLY = "a read before an asynchronous copy has landed"
FAULTS = {
    "plain_add_between_blocks": f"{GLOBAL}.*`count_plainly`.*Blocks run in any order",
    "plain_add_of_zero": GLOBAL,
    "volatile_add": GLOBAL,
    "plain_histogram": f"{SHARED}, on byte \\d+ of `histogram::own`",
    "histogram_read_early": f"{SHARED}.*atomically writes",
    "broadcast_without_barrier": f"{SHARED}.*`broadcast::value`",
    "reuse_without_barrier": f"{SHARED}.*the dynamic shared memory",
    "swap_without_wait": f"{SHARED}.*__syncwarp",
    "swap_after_shuffle": SHARED,
    "swap_across_halves": SHARED,
    "swap_across_warps": f"{SHARED}.*Put __syncthreads",
    "overwrite_without_wait": GLOBAL,
    "overlapping_halves": GLOBAL,
    "byte_under_word": GLOBAL,
    "overlapping_memsets": GLOBAL,
    "last_block_without_fence": GLOBAL,
    "last_block_with_block_fence": GLOBAL,
    "last_block_without_barrier": GLOBAL,
    "lock_without_fence": GLOBAL,
    "slot_by_reading": GLOBAL,
    "plain_add_to_variable": f"{GLOBAL}.*`launches`",
    "kernels_on_two_streams": f"{GLOBAL}.*different streams",
    "fill_on_another_stream": f"{GLOBAL}.*a copy or a fill writes",
    "unwritten_static": f"{UNWRITTEN}, on byte 252 of `read_shared::fixed`",
    "unwritten_dynamic": f"{UNWRITTEN}, on byte 252 of the dynamic",
    "unwritten_under_atomic": UNWRITTEN,
    "host_stack": f"{HOST} host's stack.*`look_up`",
    "host_stack_after_return": f"{HOST} host's stack",
    "host_heap": f"{HOST} host's heap",
    "host_variable": f"{HOST} host's variable `host_variable`",
    "host_constant": f"{HOST} host's variable `host_constant`",
    "host_local_constant": f"{HOST} host's variable `.*table`",
    "another_threads_local": "another thread's local variable",
    "overrun_of_shared": "global-buffer-overflow",
    "overrun_of_local": "stack-buffer-overflow",
    "copy_without_commit": EARLY,
    "copy_without_wait": EARLY,
    "copy_with_wait_for_older": EARLY,
    "copy_without_barrier": f"{SHARED}|{UNWRITTEN}",
    "copy_over_readers": f"{SHARED}|{EARLY}",
    "copy_misaligned": "not aligned",
    "matrices_from_global": "ldmatrix.*shared memory",
    "mma_in_half_a_warp": "all 32 lanes",
    "storage_reused_at_once": f"{SHARED}.*`reduce_twice::storage`",
    "grid_without_barrier": GLOBAL,
    "grid_barrier_of_one_block": "not all blocks reach the grid's barrier",
    "grid_barrier_in_plain_launch": "not cooperative",
    "overrun_of_dynamic": "out of bounds of the dynamic shared memory",
    "overrun_of_scratch": "out of bounds",
}


def run(*arguments, order="forward", symbolize=0):
    options = f"detect_leaks=0:detect_stack_use_after_return=0:{symbolize=}"
    environment = {**os.environ, "ASAN_OPTIONS": options, "OPWRIGHT_SCHEDULE": order}
    return subprocess.run([PROGRAM, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("order", ["forward", "reverse"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported(name, order):
    done = run(name, order=order)
    assert done.returncode == 1
    assert re.search(FAULTS[name], done.stderr, re.DOTALL), done.stderr


@pytest.mark.parametrize("order", ["forward", "reverse"])
@pytest.mark.parametrize("name", sorted(set(run().stdout.split()) - set(FAULTS)) or ["no twins"])
def test_a_right_twin_is_silent(name, order):
    done = run(name, order=order)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_report_names_both_threads_and_their_lines():
    lines = Path(__file__).with_name("races.cu").read_text().splitlines()
    found = re.findall(
        r"thread \((\d+), 0, 0\) of block \(0, 0, 0\) of the kernel `broadcast` (\w+) at "
        r"testing/emulator/tests/races.cu:(\d+)",
        run("broadcast_without_barrier", symbolize=1).stderr,
    )
    assert [(thread, verb, lines[int(line) - 1].strip()) for thread, verb, line in found] == [
        ("0", "writes", "if (threadIdx.x == 0) value = blockIdx.x;"),
        ("1", "reads", "out[blockIdx.x * THREADS + threadIdx.x] = value;"),
    ]
