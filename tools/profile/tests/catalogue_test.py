"""A benchmark case for each way in which kernels reach memory. //ops:profile has all."""

from pathlib import Path

import pytest

from opwright.contract import load
from opwright.testing import large
from opwright.testing.builder import CaseBuilder
from opwright.testing.oracle import Oracle
from tools.profile import counts


def launches_of(name, case):
    (folder,) = Path("ops").glob(f"*/{name}.for_profile")
    contract = load(folder / "contract.json")
    trials = large.benchmarks(CaseBuilder(contract, Oracle(contract, folder)), whole=True)
    return counts.count(contract, folder, next(t for t in trials if t.name == case).build())


@pytest.mark.parametrize(
    ("name", "case", "fills_the_card"),
    [
        ("softmax", "bfloat16/bench/1", True),  # a few long rows
        ("cross_entropy", "float16/bench/3", True),  # and these are not aligned
        ("rms_norm_backward", "float16/bench/0", False),  # a result that is summed over rows
        ("argmax", "bfloat16/bench/1", True),
        ("argmax", "float32/bench/2", False),  # across rows
        ("dropout", "float32/bench/1", True),  # not in the logical order
        ("crop", "uint8/bench/0", True),
    ],
)
def test_a_memory_bound_case_moves_little_more_than_it_must(name, case, fills_the_card):
    launches = launches_of(name, case)
    total = counts.Counts.total(launch.total() for launch in launches)
    assert 1 <= total.moved_per_needed <= 1.1
    assert total.wide_share >= 0.9
    assert counts.busy_share(launches) >= 0.9 or not fills_the_card


@pytest.mark.parametrize("name", ["matmul", "attention"])
def test_the_tensor_cores_tiles_have_no_bank_conflicts(name):
    lines = [
        (access, own)
        for launch in launches_of(name, "float16/bench/0")
        for access, own in launch.lines.items()
        if access.is_shared and own.wide_share == 1
    ]
    _, busiest = max(lines, key=lambda line: line[1].bytes)
    assert (busiest.conflicts, busiest.idle_share) == (0, 0)
