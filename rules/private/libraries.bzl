"""An operator's C, CUDA and Python libraries."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")
load("//python/packaging:sources.bzl", "source_tree")
load("//toolchains:c.bzl", "COPTS", "isa_libraries", "relocatable_binary")
load("//toolchains:cuda.bzl", "HAS_CUDA", "cuda_library", "emulated_cuda_library")
load("//toolchains:folder.bzl", "folder")
load(":cuda_library.bzl", "device_deps")
load(":generate.bzl", "op_sources", "op_stamp")

visibility("//rules/...")

_PRIVATE = ["//visibility:private"]

# Built only when something needs them.
_INTERNAL = {"tags": ["manual"], "visibility": _PRIVATE}

def _shared_library(name, *deps):
    relocatable_binary(
        name = name,
        needs_runtime = True,
        linkshared = True,
        deps = deps,
        **_INTERNAL
    )

# buildifier: disable=unnamed-macro
def declare_sources(op, tags = []):
    files = ["%s.%s" % (op.name, end) for end in ["h", "op.c", "scratch.c", "md"] + [dtype + ".c" for dtype in op.dtypes]]
    files += [op.name + ".launch.cu", op.name + ".cuda.c"] if op.has_cuda else []
    op_sources(
        name = op.name + ".sources",
        contract = op.json,
        kernel = op.kernel,
        cuda_kernel = op.cuda_kernel,
        tags = tags,
        visibility = [Label("//docs:__pkg__"), Label("//rules/tests:__pkg__")],
        json = op.generated("contract.json"),
        outs = [op.generated(file) for file in files + ["binding.py", "binding.pyi"]],
    )

def declare_c(op, tags = []):
    """Declares :NAME, and the shared library that Python and the tests load.

    Args:
      op: From operator_layout.
      tags: Tags for :NAME.
    """
    cc_library(
        name = op.name + ".header",
        hdrs = [op.generated(op.name + ".h")],
        includes = [op.generated("").rstrip("/")],
        deps = [Label("//runtime:headers")],
        **_INTERNAL
    )
    kernels = isa_libraries(
        name = op.name,
        srcs = [op.generated("%s.%s.c" % (op.name, dtype)) for dtype in op.dtypes],
        textual_hdrs = op.cpu_sources + op.cpu_wiring,
        deps = op.cpu_headers + op.deps * int(op.has_cpu),
    )
    cc_library(
        name = op.name + ".code",
        srcs = [op.generated(op.name + ".op.c")],
        copts = COPTS,
        alwayslink = True,
        linkstatic = True,
        deps = [op.name + ".header"] + kernels,
        **_INTERNAL
    )
    cc_library(name = op.name, deps = [op.name + ".header", op.name + ".code", Label("//runtime")], tags = tags, visibility = op.visibility)
    cc_library(
        name = op.name + ".scratch",
        srcs = [op.generated(op.name + ".scratch.c")] if op.scratch else [],
        textual_hdrs = op.cpu_sources + op.cpu_wiring + op.scratch,
        copts = COPTS + ["-Wno-unused-function"],
        local_defines = ["OW_ISA=none"] + ["OW_SCRATCH_FILE='\"%s\"'" % op.path(file) for file in op.scratch],
        alwayslink = True,
        linkstatic = True,
        deps = op.cpu_headers + op.deps * len(op.scratch),
        **_INTERNAL
    )
    _shared_library(op.name + ".cpu.so", op.name + ".code", op.name + ".scratch")

# buildifier: disable=unnamed-macro
def declare_cuda(op, allow_spills, tags = []):
    """Declares :cuda, and the shared libraries of the real and the emulated kernel.

    Args:
      op: From operator_layout.
      allow_spills: Whether the kernel may spill registers. If not, nvcc reports spills for the gate.
      tags: Tags for :cuda.
    """
    sources = {
        "srcs": [op.generated(op.name + ".launch.cu")],
        "hdrs": op.cuda_sources + op.cuda_wiring,
    }
    deps = device_deps(op.name, op.deps)
    cuda_library(name = op.name + ".launch", allow_spills = allow_spills, deps = op.cuda_headers + deps["gpu"], **(sources | _INTERNAL))
    emulated_cuda_library(name = op.name + ".emulated", deps = op.cuda_headers + deps["emulator"], **(sources | _INTERNAL))
    emulated_cuda_library(name = op.name + ".profiled", deps = op.cuda_headers + deps["profile"], for_profile = True, **(sources | _INTERNAL))
    cc_library(
        name = op.target("cuda"),
        srcs = [op.generated(op.name + ".cuda.c")],
        copts = COPTS,
        linkstatic = True,
        tags = tags,
        visibility = op.visibility,
        deps = [op.name, op.name + ".launch"],
    )
    _shared_library(op.name + ".cuda.so", op.name + ".launch")
    _shared_library(op.name + ".emulated.so", op.name + ".emulated")
    _shared_library(op.name + ".profiled.so", op.name + ".profiled")

# buildifier: disable=unnamed-macro
def declare_python(op, companions):
    """Declares :py. Its folder is what opwright.registry finds on the import path.

    Args:
      op: From operator_layout.
      companions: The :py of the operators that this one calls.
    """
    files = {op.generated(file): file for file in ["contract.json", "binding.py", "binding.pyi"]} | op.data
    files |= {op.name + ".cpu.so": "cpu.so", op.name + ".stamp": "build.json"}
    op_stamp(
        name = op.name + ".stamp",
        cpu = [op.generated("%s.%s.c" % (op.name, part)) for part in ["op"] + op.dtypes],
        cuda = [op.generated(op.name + ending) for ending in [".launch.cu", ".cuda.c"] if op.has_cuda],
        own = {file: None for file in op.cpu_sources + op.cpu_wiring + op.cuda_sources + op.cuda_wiring}.keys(),
        runtime = [Label("//runtime")] + op.cpu_headers + op.cuda_headers,
        deps = op.deps,
        listing = op.name + ".uses.json",
        tags = ["manual"],
        visibility = [Label("//tools/gate/optimise/tests:__pkg__")],
    )
    if op.has_cuda and HAS_CUDA:
        files[op.name + ".cuda.so"] = "cuda.so"
    folder(name = op.name + ".python", path = op.python_folder, files = files, **_INTERNAL)

    # An exported model takes these along.
    source_tree(name = op.name + ".exportable", path = op.python_folder + "/source", root = op.path(""), deps = [op.name + ".code"], others = op.deps, **_INTERNAL)
    py_library(
        name = op.target("py"),
        data = [op.name + ".python", op.name + ".exportable"],
        imports = [op.name + ".python"],
        visibility = op.visibility,
        deps = [Label("//python:opwright")] + companions,
    )
