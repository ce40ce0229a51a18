"""Drafted calls meet the contract, and keep the size under test wherever they can."""

import numpy as np
import pytest

from opwright.contract import parse
from opwright.testing import sizes
from opwright.testing.drafting import Drafter, checked
from opwright.testing.recipe import Recipe

LENGTHS = (1, 2, 3, 5, 9, 17, 33, 64, 257, 1024, 4096, 65_537)


def contract_of(requires, arguments="", shapes=None, **more):
    return parse(
        {
            "format_version": 1,
            "name": "op",
            "build_file": "ops/op/BUILD.bazel",
            "schema": f"(Tensor x, Tensor w{arguments}) -> Tensor",
            "dtypes": ["float32"],
            "shapes": {"x": "[M, K]", "w": "[N, K]", "return": "[M, N]"} | (shapes or {}),
            "requires": [[condition, "it must hold"] for condition in requires],
            **more,
        }
    )


def drafted(contract, focus):
    drafter = Drafter(contract)
    for k, length in enumerate(LENGTHS * 2):
        recipe = Recipe("float32", length, others=3 + k % 7, focus=focus)
        yield length, drafter.draft(np.random.default_rng(k), recipe, str(k), {})


CONTRACTS = {
    "a divisor": contract_of(["K % 32 == 0"]),
    "large divisors": contract_of(["K % 256 == 0", "N % 2048 == 0"]),
    "two divisors": contract_of(["K % 32 == 0", "K % 24 == 0"]),
    "a remainder": contract_of(["K % 100 == 37", "not M % 2 == 0"]),
    "a size as divisor": contract_of(["N > 0 and M % N == 0"]),
    "a default as divisor": contract_of(["group > 0 and K % group == 0"], ", int group=128"),
    "a choice of groups": contract_of(["group in (32, 64, 128)", "K % group == 0"], ", int group"),
    "a product": contract_of(["K == 3 * M * N"]),
    "an order": contract_of(["M < N <= K or K < 3"]),
    "a least size": contract_of(["min(M, K) >= 700"]),
    "a count": contract_of(["1 <= k <= K"], ", int k=40", {"return": "[M, k]"}),
    "a window": contract_of(
        ["step >= 1"],
        ", int[2] window=9, int step=2",
        {"return": "[M, OUT]"},
        define=[["OUT", "(K - window[0] * window[1]) // max(step, 1) + 1"]],
    ),
    "floats": contract_of(["0 <= p < 1", "low is None or low < p"], ", float p, float? low=None"),
    "a list": contract_of(["len(s) == 3", "all(v % 2 == 1 and v <= K for v in s)"], ", int[] s"),
}


@pytest.mark.parametrize("focus", "MKN")
@pytest.mark.parametrize("name", CONTRACTS)
def test_every_size_takes_small_medium_and_large_values(name, focus):
    contract = CONTRACTS[name]
    calls = [call for _, call in drafted(contract, focus)]
    assert all(checked(contract, call) for call in calls)
    taken = {sizes.measure(contract, call)[focus] for call in calls}
    assert len(taken) >= 4
    assert max(taken) > 65_535


def test_a_size_that_is_allowed_stays_and_another_moves():
    for name in ("a size as divisor", "a product"):
        contract = CONTRACTS[name]
        for length, call in drafted(contract, "N"):
            assert sizes.measure(contract, call)["N"] == length


def test_small_sizes_become_several_multiples():
    contract = CONTRACTS["a divisor"]
    widths = {length: call.shapes["x"][1] for length, call in drafted(contract, "K")}
    assert [widths[length] for length in (1, 2, 3, 64, 257, 65_537)] == [
        32,
        64,
        96,
        64,
        288,
        65_568,
    ]


def test_a_listed_size_takes_each_of_its_values():
    contract = contract_of(["K in (64, 80, 1000)"])
    assert {call.shapes["x"][1] for _, call in drafted(contract, "K")} == {64, 80, 1000}


def test_what_cannot_be_met_is_not_passed_off_as_valid():
    contract = contract_of(["K % 2 == 0", "K % 4 == 1"])
    assert not any(checked(contract, call) for _, call in drafted(contract, "K"))
