"""Kernels in Triton. Nothing here asks for its interpreter."""

import torch
import triton
import triton.language as tl

from tests.verify.corpus import collector

KERNELS = []
add = collector(KERNELS)


@triton.autotune([triton.Config({"block": 1024}), triton.Config({"block": 256})], key=["n"])
@triton.jit
def _add(a, b, out, n, bug: tl.constexpr, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    total = tl.load(a + at, at < n) + tl.load(b + at, at < n)
    tl.store(out + at, total, at <= n if bug else at < n)


@triton.jit
def _softmax(x, out, stride, n, padding: tl.constexpr, block: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * stride + at, at < n, other=padding)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * n + at, weights / tl.sum(weights, 0), at < n)


@triton.jit
def _matmul(a, b, c, m, depth, n, bug: tl.constexpr, block: tl.constexpr):
    rows = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    columns = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    total = tl.zeros((block, block), tl.float32)
    for start in range(0, depth, block):
        k = start + tl.arange(0, block)
        left = tl.load(a + rows * depth + k[None, :], (rows < m) & (k[None, :] < depth), other=0)
        right = tl.load(b + k[:, None] * n + columns, (k[:, None] < depth) & (columns < n), other=0)
        product = tl.dot(left, right, input_precision="ieee")
        total = product if bug else total + product
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


def launch_add(a, b, bug=False):
    out, n = a.new_empty(a.shape), a.numel()
    _add[lambda meta: (triton.cdiv(n, meta["block"]),)](a, b, out, n, bug)
    return out


@add("add")
def triton_add(a, b):
    return launch_add(a.contiguous(), b.contiguous())


@add("softmax")
def triton_softmax(x, padding=float("-inf"), most=1 << 20):
    x, n = x.contiguous(), x.shape[1]
    out = torch.empty_like(x)
    _softmax[(len(x),)](x, out, n, n, padding, min(triton.next_power_of_2(n), most))
    return out


@add("matmul")
def triton_matmul(a, b, bug=False):
    (m, depth), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    grid = triton.cdiv(m, 64), triton.cdiv(n, 64)
    _matmul[grid](a.contiguous(), b.contiguous(), c, m, depth, n, bug, 64)
    return c


@add("add", "bounds", "crashes")
def stores_one_too_many(a, b):
    return launch_add(a.contiguous(), b.contiguous(), bug=True)


@add("add", "values", "crashes")
def takes_all_as_contiguous(a, b):
    return launch_add(a, b)


@add("softmax", "values")
def pads_with_zeros(x):
    return triton_softmax(x, padding=0.0)


@add("softmax", "values", "unwritten")
def has_one_block_for_a_row(x):
    return triton_softmax(x, most=1024)


@add("matmul", "values")
def keeps_only_the_last_block(a, b):
    return triton_matmul(a, b, bug=True)
