"""The harness's own arithmetic: a fault here would let a wrong kernel through."""

import numpy as np
import pytest
import torch

from opwright.testing.numerics import differs, from_bytes, quantise, to_stored, ulp_errors


def test_bfloat16_rounds_as_torch_does():
    bits = np.random.default_rng(0).integers(0, 2**32, 100_000, dtype=np.uint32)
    bits[::2] = bits[::2] & 0xFFFF0000 | 0x8000  # ties
    values = bits.view(np.float32)[~np.isnan(bits.view(np.float32))]
    wanted = torch.from_numpy(values).bfloat16().double().numpy()
    assert not differs(quantise(values, "bfloat16"), wanted).any()
    assert not differs(
        from_bytes(to_stored(wanted, "bfloat16").tobytes(), "bfloat16", wanted.shape), wanted
    ).any()


def test_bfloat16_is_rounded_once():
    assert quantise(1 + 2**-8 + 2**-40, "bfloat16") == 1 + 2**-7


def test_zeros_differ_by_sign_and_nans_do_not():
    assert differs(np.array([0.0, np.nan, np.nan]), np.array([-0.0, -np.nan, 1])).tolist() == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("got", "exact", "magnitude", "error"),
    [
        (1 + 2**-10, 1, 0, 1),
        (1 + 2**-10, 1, 4, 0.25),
        (2**-23, 0, 0, 2),
        (np.inf, 65520, 0, 0.5),
        (np.inf, 1e9, 0, 0),
        (65504, np.inf, 0, np.inf),
        (np.nan, 1, 0, np.inf),
        (1, np.nan, np.nan, np.inf),
        (np.nan, np.nan, 0, 0),
        (2, 1, np.inf, 1024),
    ],
)
def test_errors_in_float16(got, exact, magnitude, error):
    assert (
        ulp_errors(np.array([got], float), np.array([exact], float), "float16", magnitude) == error
    )


def test_a_magnitude_excuses_only_float32s_error_in_a_half_type():
    exact, magnitude = np.array([1.0]), 1024.0
    one_unit_off = ulp_errors(exact + 2**-7, exact, "bfloat16", magnitude, wide_ulps=4)
    assert one_unit_off == 2**-7 / (2**-7 + 8 * 2**-13)
