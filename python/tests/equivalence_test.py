"""ANY_ORDER and ANY_LABELS make equal just what they say."""

from types import SimpleNamespace

import numpy as np
import pytest

from opwright.contract import parse
from opwright.testing.equivalence import Equivalence

CONTRACT = parse(
    {
        "format_version": 1,
        "name": "f",
        "schema": "(Tensor x, int dim) -> (Tensor a, Tensor b)",
        "shapes": {"x": "[N]", "a": "[N]", "b": "[N]"},
        "dtypes": ["int64"],
    }
)
LABELS = {"ANY_LABELS": {"a": [0]}}


@pytest.mark.parametrize(
    ("constants", "other", "is_equal"),
    [
        ({}, ([1, 0, 1, 2], [6, 5, 7, 8]), False),
        ({"ANY_ORDER": 0}, ([1, 0, 1, 2], [6, 5, 7, 8]), True),
        ({"ANY_ORDER": "dim"}, ([2, 1, 1, 0], [8, 7, 6, 5]), True),
        ({"ANY_ORDER": 0}, ([1, 0, 1, 2], [5, 6, 7, 8]), False),
        (LABELS, ([0, 9, 9, 1], [5, 6, 7, 8]), True),
        (LABELS, ([0, 9, 1, 1], [5, 6, 7, 8]), False),
        (LABELS, ([0, 9, 9, 9], [5, 6, 7, 8]), False),
        (LABELS, ([3, 1, 1, 2], [5, 6, 7, 8]), False),
        (LABELS | {"ANY_ORDER": 0}, ([4, 9, 9, 0], [8, 7, 6, 5]), True),
    ],
)
def test_results_are_equal_or_not(constants, other, is_equal):
    equivalence = Equivalence.of(CONTRACT, SimpleNamespace(**constants))
    own, given = (
        equivalence.canonical({"dim": -1}, list(map(np.array, results)))
        for results in (([0, 1, 1, 2], [5, 6, 7, 8]), other)
    )
    assert np.array_equal(own, given) == is_equal


@pytest.mark.parametrize("constants", [{"ANY_ORDER": True}, {"ANY_LABELS": {"c": []}}])
def test_a_wrong_constant_is_named(constants):
    with pytest.raises(ValueError, match=next(iter(constants))):
        Equivalence.of(CONTRACT, SimpleNamespace(**constants))
