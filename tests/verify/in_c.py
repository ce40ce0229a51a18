"""Kernels in a compiled library, which get only pointers."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import torch

from tests.verify.corpus import collector

KERNELS = []
add = collector(KERNELS)

with tempfile.TemporaryDirectory() as folder:
    source = Path(__file__).with_name("kernels.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", f"{folder}/k.so"], check=True)
    LIBRARY = ctypes.CDLL(f"{folder}/k.so")


def launch(name, inputs, shape, *numbers):
    out = torch.empty(shape)
    pointers = (ctypes.c_void_p(x.data_ptr()) for x in (*inputs, out))
    LIBRARY[name](*pointers, *map(ctypes.c_int64, numbers))
    return out


def relu(x, bug=0):
    return launch("relu", [x.contiguous()], x.shape, x.numel(), bug)


def row_sum(x, bug=0):
    return launch("row_sum", [x.contiguous()], x.shape[:1], *x.shape, bug)


def matmul(a, b, bug=0):
    sizes = *a.shape, b.shape[1]
    return launch("matmul", [a.contiguous(), b.contiguous()], sizes[::2], *sizes, bug)


for right in (relu, row_sum, matmul):
    add(right.__name__)(right)


@add("relu", "unwritten")
def leaves_the_tail(x):
    return relu(x, 1)


@add("relu", "bounds")
def writes_a_whole_last_vector(x):
    return relu(x, 2)


@add("relu", "unwritten")
def counts_in_16_bits(x):
    return relu(x, 3)


@add("relu", "values", "crashes")
def ignores_strides(x):
    return launch("relu", [x], x.shape, x.numel(), 0)


@add("row_sum", "unwritten", "values")
def adds_to_what_was_there(x):
    return row_sum(x, 1)


@add("row_sum", "crashes")
def reads_a_whole_last_vector(x):
    return row_sum(x, 2)


@add("matmul", "values", "crashes")
def takes_every_matrix_as_square(a, b):
    return matmul(a, b, 1)
