"""Zeros under a mask."""


def reference(x, mask):
    return x * ~mask
