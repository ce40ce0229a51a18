"""What the author of a .cu file is told: on which line, and what to use in place of what."""

import os
import re
import subprocess
import sys

import pytest

EMULATOR = os.path.abspath("testing/emulator")


def errors_of(tmp_path, source, encoding="utf-8"):
    (tmp_path / "own.cu").write_bytes(source.encode(encoding))
    command = ["gcc", "-x", "c++", "-std=c++20", "-O1", "-S", "-no-integrated-cpp"]
    command += ["-wrapper", f"{sys.executable},-BES,{EMULATOR}/compiler/wrapper.py"]
    command += ["-isystem", f"{EMULATOR}/include", "-include", "cuda_runtime.h", "own.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr


LINES = """\
// caf\xe9 <<<
template <class T>
__global__ void __launch_bounds__(
    256) fill(T *out,
              const char *text) {
  extern __shared__
      float tile[];
  out[0] = tile[in_kernel];
}
void host(float *out) {
  fill<<<1,
         in_launch,
         sizeof(NULL)>>>(out,
      R"(>>>
      )" + in_arguments);
  after_all();
}
"""


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\n", "cp1252")]
)
def test_an_error_has_the_authors_line(tmp_path, ending, encoding):
    errors = errors_of(tmp_path, LINES.replace("\n", ending), encoding)
    found = re.findall(r"^own\.cu:(\d+):\d+: error: \W(\w+)\W was not declared", errors, re.M)
    assert {name: int(line) for line, name in found} == {
        "in_kernel": 8,
        "in_launch": 12,
        "in_arguments": 15,
        "after_all": 16,
    }
    assert "lacks" not in errors


def test_a_malformed_launch_is_left_to_the_compiler(tmp_path):
    assert "own.cu:2:" in errors_of(
        tmp_path, "__global__ void k() {}\nvoid f() { k<<<1, 1>>(); }\n"
    )


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (
            '__global__ void k(float *x) {\nasm("ex2.approx.f32 %0, %0;" : "+f"(*x)); }',
            "PTX.*mma.cuh",
        ),
        ("\n#include <cublas_v2.h>", "`cublas_v2.h`.*ow::gemm"),
        ("\n#include <cub/block/block_load.cuh>", "this part of CUB.*BlockScan"),
        ("#include <cub/cub.cuh>\nauto x = cub::DeviceReduce::Sum;", "device-wide.*BlockReduce"),
        ("\n__global__ void k(cudaTextureObject_t t) {}", "textures.*__ldg"),
        ("\nvoid f() { cudaStreamWaitEvent(0, 0); }", "between streams.*caller's stream"),
        ("\n__global__ void k() { __fadd_rd(1, 2); }", "`__fadd_rd`.*OW_EMULATED"),
    ],
)
def test_what_is_lacking_is_named_with_what_to_use(tmp_path, source, advice):
    assert re.search(rf"^own\.cu:2: note: .*{advice}", errors_of(tmp_path, source), re.M)


def test_ptx_that_no_kernel_reaches_and_the_hosts_assembly_compile(tmp_path):
    source = """
        __device__ inline void unused() { asm volatile("bar.sync 0;"); }
        __global__ void k() { asm volatile("" ::: "memory"); }
    """
    assert not errors_of(tmp_path, source)
