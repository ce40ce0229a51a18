"""What the matrix cannot build: rows over 2 GiB apart, and arguments that `requires` refuses."""

from typing import Any

import numpy as np
import pytest

from opwright import ops

IDENTITY = (1, 0, 0, 0, 1, 0)


@pytest.mark.parametrize("interpolation", ["nearest", "bicubic"])
def test_rows_beyond_offsets_of_32_bits(interpolation: str) -> None:
    # The pages between the rows are never touched.
    apart = np.zeros((5, 2**30 + 64, 1), np.uint8)[:, :40]
    apart[...] = np.random.default_rng(0).integers(1, 256, apart.shape)
    wide, dense = (
        ops.transform(x, (1, 0.1, 5.5, 0.3, 1, 0.25), (3, 16), interpolation)
        for x in (apart, apart.copy())
    )
    np.testing.assert_array_equal(wide, dense)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"coefficients": (*IDENTITY, 0, 0, 1)}, "6 numbers"),
        ({"coefficients": (*IDENTITY, 0, np.nan)}, "must be finite"),
        ({"window": (0, 0)}, r"\(top, left, height, width\)"),
        ({"window": (1, 0, 3, 5)}, "rows must lie inside"),
        ({"window": (0, -1, 3, 5)}, "columns must lie inside"),
        ({"window": (0, 0, 3, 0)}, "columns must lie inside"),
        ({"fill": np.nan}, "NaN"),
        ({"alpha": True}, "2 or 4 channels"),
    ],
)
def test_bad_arguments_are_refused(changed: dict[str, Any], message: str) -> None:
    arguments = {"coefficients": IDENTITY, "size": (3, 5), **changed}
    with pytest.raises(ValueError, match=message):
        ops.transform(np.zeros((2, 2, 3), np.uint8), **arguments)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_a_position_of_zero_over_zero_is_the_fill(interpolation: str) -> None:
    x, singular = np.ones((2, 2), np.uint8), (0, 0, 0, 0, 0, 0, -2, 0)
    assert ops.transform(x, singular, (1, 2), interpolation, fill=9).tolist() == [[9, 1]]
