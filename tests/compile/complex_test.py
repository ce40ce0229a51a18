"""Complex tensors and Fourier transforms."""

import numpy as np
import pytest
import torch
from torch import fft

from tests.compile.against_eager import EXACT, check, compare, compiled, compiled_once

# One for each radix, real ones that are odd and even, Bluestein's, and long ones of each kind.
LENGTHS = (8, 30, 31, 37, 74, 77, 400, 1009, 4099, 5005, 8198, 16384)


def randn(*shape, dtype=torch.complex64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


def _transforms(x, z, library=fft):
    n = x.shape[1]
    ends = library.rfft(x), library.irfft(z[:, : n // 2 + 1], n)
    return library.fft(z), library.ifft(z), *ends


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_every_kind_of_length_is_within_a_few_ulp(dtype):
    def inputs(rows, n):
        return randn(rows, n, dtype=dtype).real.contiguous(), randn(rows, n, dtype=dtype)

    ours = compiled_once(_transforms, inputs(5, 12))
    for n in LENGTHS:
        x, z = inputs(19 if n < 2000 else 2, n)
        exact = _transforms(
            x.numpy().astype(np.longdouble), z.numpy().astype(np.clongdouble), np.fft
        )
        for got, wanted in zip(ours(x, z), exact, strict=True):
            error = np.linalg.norm(got.numpy() - wanted) / np.linalg.norm(wanted)
            assert error < 4 * torch.finfo(dtype).eps, n


def test_the_shortest_transforms():
    def function(*signals):
        return [_transforms(z.imag, z) for z in signals]

    check(function, randn(3, 1), randn(1, 2), randn(2, 3), layouts=False)


def test_a_transform_does_not_depend_on_its_batch():
    ours = compiled_once(lambda x: fft.rfft(x), (torch.ones(4, 74),))
    x = randn(17, 74, dtype=torch.float32)
    x[3, 5] = torch.nan
    whole = ours(x)
    assert whole.isnan().any(1).nonzero().tolist() == [[3]]
    assert torch.equal(whole[15:], ours(x[15:].clone()))


def test_several_dimensions_and_their_gradients():
    def function(x, z):
        return (
            fft.fftn(x, dim=(0, 2), norm="ortho"),
            fft.rfft2(x, (8, 21), (2, 0), "forward"),
            fft.irfftn(z, (5, 7, 10), norm="ortho"),
            fft.fftshift(fft.ifft(z, dim=1)) * 1j,
            fft.hfft(z, dim=0, norm="ortho"),
        )

    x, z = randn(6, 5, 19, dtype=torch.float64), randn(4, 7, 3, dtype=torch.complex128)
    check(function, x.requires_grad_(), z.requires_grad_(), layouts=False)


def test_a_spectrogram():
    def function(wave):
        spectrum = torch.stft(wave, 400, 160, window=torch.hann_window(400), return_complex=True)
        return spectrum, (spectrum[..., :-1].abs() ** 2).log10()

    check(function, randn(2, 4000, dtype=torch.float32), layouts=False, rtol=1e-4, atol=1e-4)


def test_arithmetic_and_its_gradients():
    def function(z, w, x):
        return (
            torch.add(z, w, alpha=2 - 1j) * x - 3j,
            (1 - z) / w.conj() + x / z,
            z**2 + z**-0.5 + z**w + 2**z,
            z.exp() + z.log() + z.sqrt() + z.tanh() + z.sigmoid() + z.asinh(),
            z.log1p() + z.expm1() + z.log2() + z.exp2() + z.sgn(),
            z.abs() + z.angle() + z.real * w.imag,
            torch.polar(x.abs(), x) + torch.complex(x, x.flip(0)),
            z @ w.mH + z.sum(1) + z.mean(),
            torch.where(x > 0, z, w)[[2, 0]].cumsum(1),
            torch.linalg.vector_norm(z, dim=0),
        )

    z, w, x = randn(3, 5), randn(4, 5)[1:].clone(), randn(5, dtype=torch.float32)
    check(function, z, w, x, rtol=1e-5, atol=1e-5)
    check(
        function,
        *(v.to(torch.promote_types(v.dtype, torch.float64)).requires_grad_() for v in (z, w, x)),
    )


def test_conversions_and_tests():
    def function(z, x):
        tests = z == x, z != 1j, z.isnan(), z.isinf(), z.bool(), ~torch.logical_and(z, x)
        return (
            *tests,
            x.cdouble(),
            z.cdouble(),
            torch.cat([z, x]),
            torch.full_like(z, 2j),
            torch.ones_like(z),
        )

    z = torch.tensor([0, 1j, 2, complex("nan"), complex(1, torch.inf)])
    check(function, z, torch.tensor([0.0, 0, 2, 1, 1]), **EXACT)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_no_square_overflows_or_underflows(dtype):
    limits = torch.finfo(dtype)
    sizes = torch.tensor([limits.max / 4, limits.tiny * 4, 1], dtype=dtype)
    z = torch.complex(sizes, -sizes / 3)
    check(lambda z: (z.abs(), z / z.conj(), z.sgn()), z, rtol=8 * limits.eps, atol=0)
    odd = torch.tensor([complex(torch.nan, torch.inf), 0, limits.tiny / 8], dtype=z.dtype)
    check(lambda z: (z.abs(), (1 + z[2:]) / z[1:2]), odd, **EXACT)


def test_views_and_writes():
    def function(z, x):
        z[1:, ::2] *= 1j
        x.add_(z.imag[..., None])
        rotated = torch.view_as_real(torch.view_as_complex(x * 2) * z).flatten(1)
        return rotated, (z + 1).as_strided((2, 2), (1, 3)) * 2, z.T

    check(function, randn(3, 5), randn(3, 5, 2, dtype=torch.float32))


def test_a_result_can_be_changed_in_place():
    z = randn(4).requires_grad_()
    compiled(lambda z: z * 2)(z).mul_(1j).real.sum().backward()
    assert z.grad.tolist() == [-2j] * 4


def test_memory_that_is_read_as_another_type():
    def function(x, z):
        bits = (x + 1).view(torch.int32).as_strided((3,), (2,)) + 1
        parts = torch.view_as_real(z * 2).as_strided((3,), (3,)) + 1
        return (
            bits,
            parts,
            (z * 3).conj().as_strided((2,), (2,)) + 1,
            (z + 1).view(torch.float32) * 2,
        )

    check(function, torch.arange(6.0), randn(4), **EXACT)


def test_what_has_no_lowering_falls_back():
    def function(z):
        return (z * 2).prod(), torch.linalg.inv(z), z.nonzero()

    torch._dynamo.reset()
    with pytest.warns(match="prod.*no lowering for complex numbers"):
        compare(torch.compile(function, backend="opwright"), function, (randn(3, 3),))
