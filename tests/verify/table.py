"""Prints the manual's table: what verify, opcheck and allclose make of the corpus."""

import os
import signal
from collections import defaultdict

import torch

import opwright
from opwright.tabular import unpadded
from tests.verify.corpus_test import KERNELS


def by_allclose(kernel):
    """As usual: on the example, with assert_close's tolerances."""
    given = [[x.clone() if torch.is_tensor(x) else x for x in kernel.example] for _ in "ab"]
    torch.testing.assert_close(kernel.function(*given[0]), kernel.reference(*given[1]))


def by_opcheck(kernel):
    """The candidate is the kernel, and the reference the fake kernel."""
    types = ["Tensor" if torch.is_tensor(x) else type(x).__name__ for x in kernel.example]
    library = torch.library.Library("corpus", "DEF")
    library.define(f"f({', '.join(f'{t} a{k}' for k, t in enumerate(types))}) -> Tensor")
    if any(getattr(x, "requires_grad", False) for x in kernel.example):
        library.impl("f", kernel.function, "CompositeImplicitAutograd")
    else:
        library.impl("f", kernel.function, "CPU")
        torch.library.register_fake("corpus::f", kernel.reference, lib=library)
    torch.library.opcheck(torch.ops.corpus.f.default, kernel.example)


def fails(check, kernel):
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] != 0
    try:
        signal.alarm(60)
        check(kernel)
        os._exit(0)
    finally:
        os._exit(1)


def main():
    torch.set_num_threads(1)
    import torch._dynamo as _  # noqa: F401 - once, and not in each fork

    rows = defaultdict(list)
    for kernel in (kernel for kernel in KERNELS if kernel.rules):
        report = opwright.verify(kernel.function, kernel.reference, [kernel.example])
        rows[kernel.rules[0]].append(
            [1, not report.ok, fails(by_opcheck, kernel), fails(by_allclose, kernel)]
        )
    rows["all"] = [row for each in rows.values() for row in each]
    totals = ([rule, *map(str, map(sum, zip(*each, strict=True)))] for rule, each in rows.items())
    print(unpadded([["Bug", "Planted", "verify", "opcheck", "allclose"], *totals]))


if __name__ == "__main__":
    main()
