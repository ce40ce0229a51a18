"""Records the calls of a generated program, and repeats them in an executable of its own."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F

from opwright.backends.generated import compilation, graph_cache
from opwright.backends.generated.runner import Runner
from opwright.compiler.library import words
from opwright.compiler.toolchain import HEADERS
from tests.compile.against_eager import compare, compiled

aten = torch.ops.aten


@dataclass
class Call:
    given: bytes
    wanted: list  # the memory of each input and output afterwards


def _memory(x):
    span = 1 + sum((n - 1) * stride for n, stride in zip(x.shape, x.stride(), strict=True))
    return x.as_strided([span if x.numel() else 0], [1]).clone()


def _bytes(memory):
    return memory.view(torch.uint8).numpy().tobytes()


def assert_same_bits(got, wanted):
    """But for those of a NaN."""
    for k, (a, b) in enumerate(zip(got, wanted, strict=True)):
        a, b = (_bytes(x.flatten().masked_fill(x.flatten().isnan(), 77)) for x in (a, b))
        assert a == b, f"tensor {k} differs"


class Recording:
    """Of a function that is one program for all of `calls`. Each is compared with eager."""

    def __init__(self, function, calls):
        self.calls, sources = [], set()

        class Recorder(Runner):
            def __call__(runner, numbers, tensors):
                before = list(map(_memory, tensors))
                results = super().__call__(numbers, tensors)
                after = list(map(_memory, [*tensors, *results]))
                blanks = map(torch.ones_like, after[len(before) :])
                parts = [words(numbers), *map(_bytes, [*before, *blanks])]
                self.calls.append(Call(b"".join(words([len(p)]) + p for p in parts), after))
                sources.add(runner.program.source)
                return results

        with (
            mock.patch.object(compilation, "Runner", Recorder),
            mock.patch.object(graph_cache, "_slot", return_value=None),
        ):
            ours = compiled(function, dynamic=True)
            for arguments in calls:
                compare(ours, function, arguments)
        (source,) = sources
        self.source, slots = re.subn(
            r"frame->workspace \+ slots\[(\d+)\]", r"slot(slots, \1)", source
        )
        assert slots

    def build(self, folder, command):
        """The compiler must print nothing."""
        (folder / "program.c").write_text(self.source)
        main, executable = Path(__file__).with_name("replay.c"), folder / "replay"
        files = [f"-I{HEADERS}", f"-I{folder}", main, "-lm", "-o", executable]
        done = subprocess.run([*command, *files], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return executable

    def check(self, *command):
        for call in self.calls:
            done = run(command, call)
            assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
            printed = torch.frombuffer(bytearray(done.stdout), dtype=torch.uint8)
            parts = printed.split([x.nbytes for x in call.wanted])
            got = [part.clone().view(x.dtype) for part, x in zip(parts, call.wanted, strict=True)]
            assert_same_bits(got, call.wanted)


def run(command, call):
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    return subprocess.run(command, input=call.given, capture_output=True, env=environment)


def _sample(x, half, wide, whole, at, cache, zeros):
    """No function of libm that rounds, since those differ from one C library to another."""
    cache[at] = x * 2
    corner, (a, b) = x[:2, :3] + 1, whole
    divisor = torch.where(b < -1, b, 7)
    return [
        # Vectors and their tails.
        F.gelu(x).erf() + x.abs().log1p().floor(),
        torch.where((x > 0) & half.signbit(), half * 3, half.bfloat16().half()),
        (wide.expm1() > 0) | (x < 0),
        x.tril(1).softmax(1),
        F.layer_norm(corner, [3]),
        (x.sum(0), wide.sum(), x.var(1), wide.sum(0), x.argmax(1), zeros.amax(1), zeros.amin(1)),
        # Views.
        F.pad(torch.cat([x[:, 1::2], x.flip(1)], 1), (2, -1, 1, 0)).roll(1, 0),
        wide.t().flatten()[1:].unfold(0, 3, 2) * 2,
        F.pad(half, (3, 2))[:, ::2] + wide[:, :1],
        # Positions that are data.
        x.index_add(0, at // 2, x).gather(1, (x * 9).long() % x.size(1)),
        x.cumsum(1),
        # Whatever C leaves undefined.
        a * b + a.abs() - (a << b) + (a >> b) + a // divisor + a % divisor,
        (a.int() * b.int() - a.short() ** 3, (a // 2).gcd(divisor // 2)),
        (x * 1e30).long().int() * 0,
        # Routines.
        (x.sort(stable=True), x.topk(2), x.median(1), x.kthvalue(2)),
        torch.linalg.lu_factor_ex(wide).LU,
        aten._fft_c2r(aten._fft_r2c(x, [1], 1, True) * 1j, [1], 1, x.size(1)),
        torch.view_as_real(aten._fft_r2c(x, [0], 1, True)).flatten(),
    ]


def _arguments(rows, columns):
    r = functools.partial(torch.randn, generator=torch.Generator().manual_seed(columns))
    edges = torch.tensor([0, 1, -1, -3, 63, 64, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)])
    x, half, wide = r(rows, columns), r(rows, columns).half(), r(rows, columns).double()
    whole, at = torch.cartesian_prod(edges, edges).t().contiguous(), torch.arange(rows).flip(0)
    return x, half, wide, whole, at, r(rows + 30, columns), r(rows, columns) * 0


@functools.cache
def sample():
    """With rows below, at and above each vector's width, and longer than a block of a sum."""
    shapes = [(5, 21), (3, 7), (4, 15), (6, 16), (9, 17), (7, 35), (11, 300), (3, 4100)]
    return Recording(_sample, [_arguments(*shape) for shape in shapes])
