"""What the matrix cannot build: rows over 2 GiB apart, and arguments that `requires` refuses."""

import numpy as np
import pytest

from opwright import ops


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_rows_beyond_offsets_of_32_bits(interpolation: str) -> None:
    # The pages between the rows are never touched.
    apart = np.zeros((4, 2**30 + 64, 1), np.uint8)[:, :40]
    apart[...] = np.random.default_rng(0).integers(1, 256, apart.shape)
    wide, dense = (
        ops.warp_affine(x, (1, 0, 5.5, 0, 1.25, 0.25), (3, 16), interpolation, inverse=True)
        for x in (apart, apart.copy())
    )
    np.testing.assert_array_equal(wide, dense)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e19])
@pytest.mark.parametrize("place", range(6))
def test_a_matrix_must_be_finite(place: int, bad: float) -> None:
    matrix = [bad if k == place else 1.0 for k in range(6)]
    with pytest.raises(ValueError, match="must be finite"):
        ops.warp_affine(np.zeros((2, 2, 1), np.uint8), matrix, (2, 2))


@pytest.mark.parametrize("channel", range(4))
def test_integers_have_no_nan(channel: int) -> None:
    value = [np.nan if c == channel else 0.0 for c in range(4)]
    with pytest.raises(ValueError, match="NaN"):
        ops.warp_affine(np.zeros((2, 2, 4), np.uint8), (1, 0, 0, 0, 1, 0), (2, 2), value=value)


@pytest.mark.parametrize(
    "matrix", [(0, 0, 0, 0, 0, 0), (1, 2, 5, 2, 4, 7), (1e-160, 0, 1, 0, 1e-160, 0)]
)
def test_a_singular_matrix_is_refused(matrix: tuple[float, ...]) -> None:
    with pytest.raises(ValueError, match="singular"):
        ops.warp_affine(np.zeros((2, 2, 1), np.uint8), matrix, (2, 2))


@pytest.mark.parametrize("border", ["wrap", "reflect", "reflect101"])
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("place", range(6))
def test_a_repeated_image_is_not_sampled_beyond_the_clamp(
    place: int, inverse: bool, border: str
) -> None:
    def warp(entry: float) -> None:
        to_source = np.array([[1, 0.5, 0], [0.25, 1, 0], [0, 0, 1]])
        to_source.flat[place] = entry
        matrix = to_source if inverse else np.linalg.inv(to_source)
        x = np.zeros((3, 3, 1), np.uint8)
        ops.warp_affine(x, matrix[:2], (3, 5), border=border, inverse=inverse)

    farthest = (4, 2, 1)[place % 3]  # the last column, the last row, and the origin's factor
    warp(-0.99 * 2**30 / farthest)
    with pytest.raises(ValueError, match=r"within 2\^30"):
        warp(-1.01 * 2**30 / farthest)
