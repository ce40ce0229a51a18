"""Linear algebra past OpInfo's samples: larger matrices, changing sizes, gradients, errors."""

import pytest
import torch
from torch import linalg

from tests.compile.against_eager import check, compare, compiled


def _matrices(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_sizes_that_change():
    def function(a, b):
        definite = a @ a.mT + torch.eye(a.size(-1))
        return (
            (linalg.solve(a, b), linalg.inv(a), linalg.slogdet(a), linalg.lu(b)),
            (linalg.cholesky(definite), linalg.solve_triangular(definite, b, upper=True)),
            (linalg.qr(b), linalg.svdvals(b), linalg.pinv(b), linalg.eigvalsh(definite)),
            linalg.matrix_exp(a),
        )

    ours = compiled(function, dynamic=True)
    for batch, n, k in [(2, 7, 3), (3, 41, 19)]:
        compare(ours, function, [_matrices(batch, n, n), _matrices(batch, n, k)])


def test_gradients():
    def function(a, b):
        return linalg.solve(a, b), linalg.det(a), linalg.cholesky(a @ a.mT)

    check(function, _matrices(5, 5).requires_grad_(), _matrices(5, 2).requires_grad_())


def test_a_singular_matrix_raises_as_in_eager():
    def function(a, b):
        return linalg.inv(a), linalg.cholesky(b)

    ours, good = compiled(function), torch.eye(3).repeat(2, 1, 1)
    bad = good * torch.tensor([1.0, 0.0])[:, None, None]
    for arguments, problem in [((bad, good), "singular"), ((good, bad), "not positive-definite")]:
        with pytest.raises(linalg.LinAlgError, match=rf"Batch element 1.*{problem}"):
            ours(*arguments)
    compare(ours, function, [good, good.clone()])
