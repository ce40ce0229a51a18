"""Flips bits at random."""

from opwright.testing.tensors import random_bits


def reference(x, seed):
    return x ^ random_bits(seed, x.shape).astype(x.dtype)
