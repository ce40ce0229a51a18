"""What of CUDA the emulator lacks, and what to use in its place."""

import re
from collections.abc import Iterator

_GUARD = "or keep it behind `#ifndef OW_EMULATED`, with plain CUDA in the `#else`"
# By a pattern for the name of a header, function or type.
_LACKING = {
    "inline_ptx": ("inline PTX", f"Use an intrinsic or opwright/cuda/mma.cuh, {_GUARD}."),
    r"cublas.*|cudnn.*|cutlass/.*|cute/.*": (
        "cuBLAS, cuDNN and CUTLASS",
        f"Use ow::gemm, nvcuda::wmma or opwright/cuda/mma.cuh, {_GUARD}.",
    ),
    r"thrust/.*|cub/device/.*|Device[A-Z]\w+": (
        "Thrust and CUB's device-wide algorithms",
        "Write a kernel around cub::BlockReduce or cub::BlockScan.",
    ),
    r"cub/.*|(Block|Warp)[A-Z]\w+": (
        "this part of CUB",
        "It has WarpReduce, WarpScan, BlockReduce and BlockScan. Use those, and plain loads and "
        "stores.",
    ),
    r"curand.*": ("cuRAND", "Give the operator a `seed`, and use ow_random_uniform."),
    r"(torch|ATen|c10)/.*": (
        "torch's headers",
        "Leave out the binding: op_library writes it. Call the launcher from `enqueue`.",
    ),
    r"tex\dD\w*|surf\dD\w*|cuda\w*(Texture|Surface|Array|ChannelFormat|ResourceDesc)\w*": (
        "textures and surfaces",
        "Read through a pointer, with __ldg.",
    ),
    r"cuda/(barrier|pipeline)|cuda_awbarrier.*|.*memcpy_async(\.h)?": (
        "cuda::barrier, cuda::pipeline and memcpy_async",
        "Use cuda_pipeline.h, or ow::copy_async in opwright/cuda/mma.cuh.",
    ),
    r"cuda/(std/)?atomic": ("cuda::atomic", "Use atomicAdd and its kin, with __threadfence."),
    r"cuda_fp[468]\.h": ("CUDA's narrow floats", "Use ow_e4m3 and ow_e5m2, with ow::widen."),
    r"coalesced_\w+|(labeled|binary)_partition": (
        "coalesced groups",
        "Use tiled_partition, or a mask from __ballot_sync.",
    ),
    r"this_cluster|cluster_group|__cluster_dims__": (
        "clusters, which sm_80 lacks too",
        "Use a cooperative launch, and this_grid().sync().",
    ),
    r"cudaStreamWaitEvent|cudaLaunchHostFunc|cudaStreamAddCallback": (
        "waits between streams, and host callbacks",
        "Queue all of a call's work on the caller's stream.",
    ),
    r"cudaMallocManaged|__managed__|cudaMallocPitch|cudaMalloc3D": (
        "managed and pitched allocations",
        "Use cudaMalloc, or `stream.scratch`.",
    ),
    r"cudaLaunch(Cooperative)?Kernel": (
        "launches with an array of arguments",
        "Use <<<...>>> or cudaLaunchKernelEx.",
    ),
    r"cu[A-Z]\w+|CU\w+": ("the driver API", "Use the runtime API."),
    r"cuda\w+(\.h)?|cuda/.*|__\w+": (
        "this, if it is CUDA's",
        f"Use what docs/cuda.md lists, {_GUARD}.",
    ),
}
_QUOTED = r"[\u2018']([\w:]+)[\u2019']"
_MISSING = re.compile(
    r"^(\S+:\d+):\d+: (?:fatal error: (\S+): No such file"
    rf"|error: (?:{_QUOTED} (?:was not|has not been|does not name|is not a member|in namespace)"
    rf"|(?:there are no arguments|call) to {_QUOTED}))",
    re.M,
)


def advice(diagnostics: str) -> Iterator[str]:
    """A line for each name that GCC misses and that looks like CUDA's."""
    seen = set()
    for place, *names in _MISSING.findall(diagnostics):
        name = "".join(names).rpartition("::")[2]
        found = next((text for key, text in _LACKING.items() if re.fullmatch(key, name)), None)
        if found and name not in seen:
            seen.add(name)
            which = "" if name == "inline_ptx" else f"`{name}`: "
            yield f"{place}: note: {which}the emulator lacks {found[0]}. {found[1]}\n"
