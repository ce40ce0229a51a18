"""A source hash covers the runtime's files that the operator uses, and no others."""

import json
from pathlib import Path

import pytest

from tools.generate.stamp import source_hash
from tools.generate.uses import used_files


@pytest.mark.parametrize(
    ("op", "device", "used", "unused"),
    [
        (
            "softmax",
            "cpu",
            "softmax/kernel.c math/exp.h loops.h call/rowwise.c base/parallel.c base/pool.c",
            "gemm/ conv/ math/gelu.h math/log.h call/image.c .cu backward_ image/kernels",
        ),
        (
            "softmax",
            "cuda",
            "softmax/kernel.cu cuda/rowwise.cuh",
            "gemm softmax/kernel.c$ image.cuh",
        ),
        ("add", "cpu", "call/elementwise.c simd/avx2.h simd/neon.h", "math/exp.h call/rowwise.c"),
        ("matmul", "cpu", "gemm/gemm.c kernels/blocked.h kernels/thin.h gemm/tile.h", "conv/"),
        ("matmul", "cuda", "cuda/gemm.cuh", "gemm/kernels/"),
        ("conv2d", "cpu", "conv/convolution.c conv/kernels/convolve.h", "conv/kernels/packed.c"),
        ("resize", "cpu", "resample/weights.h call/image.c call/list.c", "gemm/ stencil rowwise"),
    ],
)
def test_in_the_catalogue(op, device, used, unused):
    files = [f"{f}$" for f in json.loads(Path(f"ops/{op}/{op}.uses.json").read_text())[device]]
    assert [part for part in used.split() if not any(part in file for file in files)] == []
    assert [file for file in files if any(part in file for part in unused.split())] == []


RUNTIME = {
    "include/lib/all.h": '#include "lib/near.h"\n#include "lib/far.h"\n#include "lib/idle.h"\n',
    "include/lib/near.h": "// ow_idle\nOW_INLINE int F(ow_near)(int x) {\n  return ow_far(x);\n}\n",
    "include/lib/far.h": "OW_API int ow_far(int x);\nOW_API int ow_other(void);\n",
    "include/lib/idle.h": "#define ow_idle() ow_other()\n",
    "far.c": "#define RUN(isa) ow_engine_##isa\nint ow_far(int x) { return RUN(avx2)(x); }\n",
    "kernels/engine.c": '#define ENTRY ow_engine_\n#include "engine.h"\n',
    "kernels/engine.h": "int OW_PASTE(ENTRY, OW_ISA)(int x) { return x; }\n",
    "other.c": "OW_INLINE int x(void) { return 0; }\nint ow_other(void) { return 0; }\n",
}


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("ow_near_f32(1)", "all.h near.h far.h far.c engine.c engine.h"),
        ("ow_idle()", "all.h idle.h far.h other.c"),
        ('"ow_far"', ""),
    ],
)
def test_calls_are_followed_through_macros_and_pasted_names(tmp_path, call, names):
    files = RUNTIME | {"op/kernel.c": f"#include <lib/all.h>\nint kernel() {{ return {call}; }}"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    used = used_files([tmp_path / "op/kernel.c"], [], [tmp_path / name for name in RUNTIME])
    assert {path.name for path in used} == {"kernel.c", *names.split()}


def test_a_hash_follows_the_text_and_not_the_checkout(tmp_path):
    hashes = []
    for folder, text in {"a": b"x;\n", "b": b"x;\r\n", "c": b"y;\n"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kernel.c").write_bytes(text)
        hashes.append(source_hash([tmp_path / folder / "kernel.c"]))
    assert hashes[0] == hashes[1] != hashes[2]
