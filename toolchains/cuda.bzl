"""The one seam through which all CUDA code is compiled."""

load("@opwright_cuda//:facts.bzl", "NVCC", "upstream_cuda_library")
load("@opwright_workspace//:facts.bzl", "RUNNABLE_ISAS")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//toolchains/private:nvcc.bzl", "nvcc_objects")
load(":c.bzl", "ARITHMETIC_COPTS", "SANITIZER_COPTS", "TRACING_COPTS")

visibility("//...")

HAS_CUDA = NVCC != None
HAS_NVCC_LOGS = HAS_CUDA and not upstream_cuda_library
NEEDS_CUDA = [] if HAS_CUDA else [Label("@platforms//:incompatible")]

# As on the CPU, nothing is fused unless the source says so. nvcc always optimises device code in
# full: -O is for the host code, which only launches it.
_COPTS = ["-std=c++20", "-O1", "--fmad=false", "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off"]

# Which kernels spill depends on nvcc's version, so only the gate makes that an error.
_REPORT_SPILLS = ["-Xptxas=--warn-on-spills"]

# For the emulator, in every variant, after ARITHMETIC_COPTS.
_FOR_EMULATOR = ["-std=c++20", "-include", "cuda_runtime.h", "-no-integrated-cpp"] + TRACING_COPTS + (
    # Otherwise each fmaf and each conversion of a half is a call.
    ["-mfma", "-mf16c"] if "avx2" in RUNNABLE_ISAS else []
)

# Checks in line compile a tenth slower and run a quarter faster.
EMULATED_COPTS = _FOR_EMULATOR + SANITIZER_COPTS + ["--param=asan-instrumentation-with-call-threshold=7000"]

# GCC would split a copy of a float4 into its members, which nvcc keeps as one access.
_PROFILED_COPTS = _FOR_EMULATOR + ["-O1", "-g1", "-fno-tree-sra", "-U_FORTIFY_SOURCE", "-DOW_PROFILED"]

_PYTHON = Label("@opwright_python//:python")
_WRAPPER = Label("//testing/emulator:compiler/wrapper.py")

def cuda_library(name, srcs, hdrs = [], deps = [], allow_spills = False, **kwargs):
    """Compiles .cu files for sm_80 and sm_90. Without a CUDA toolkit the target is skipped.

    Args:
      name: The library, which C targets can depend on. With HAS_NVCC_LOGS, NAME.logs is what nvcc printed.
      srcs: The .cu files.
      hdrs: Files that they include.
      deps: C libraries.
      allow_spills: Whether a kernel may spill registers. If not, nvcc warns of each spill.
      **kwargs: Common attributes.
    """
    copts = _COPTS + ([] if allow_spills else _REPORT_SPILLS)
    if upstream_cuda_library:
        cc_library(name = name + ".includes", textual_hdrs = hdrs, deps = deps, **kwargs)
        upstream_cuda_library(
            name = name,
            srcs = srcs,
            copts = copts,
            deps = [name + ".includes"],
            alwayslink = True,
            **kwargs
        )
        return
    nvcc_objects(
        name = name + ".objects",
        srcs = srcs,
        hdrs = hdrs,
        copts = copts,
        deps = deps,
        nvcc = NVCC or "",
        target_compatible_with = NEEDS_CUDA,
        **kwargs
    )
    native.filegroup(name = name + ".logs", srcs = [name + ".objects"], output_group = "logs", **kwargs)
    cc_library(
        name = name,
        srcs = [name + ".objects"],
        deps = deps + [Label("@opwright_cuda//:runtime")],
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def emulated_cuda_library(name, srcs, hdrs = [], deps = [], for_profile = False, **kwargs):
    """Compiles the same .cu files for the CPU, against testing/emulator.

    Args:
      name: The library. It leaves the emulator's functions to be found at load time.
      srcs: The .cu files.
      hdrs: Files that they include.
      deps: C libraries.
      for_profile: Whether it is for counting accesses, and not for checking them.
      **kwargs: Common attributes.
    """
    units = ["%s.%d.cc" % (name, k) for k in range(len(srcs))]
    for source, unit in zip(srcs, units):
        native.genrule(name = unit + ".source", srcs = [source], outs = [unit], cmd = "echo '#include \"$<\"' > $@", **kwargs)

    # The genrule names the sources from there, which is on the path of the main repository alone.
    from_execroot = ["-iquote", "."] if native.repo_name() else []
    cc_library(
        name = name,
        srcs = units,
        textual_hdrs = srcs + hdrs,
        additional_compiler_inputs = [_PYTHON, Label("@opwright_python//:interpreter"), _WRAPPER, Label("//testing/emulator:compiler")],
        copts = ARITHMETIC_COPTS + (_PROFILED_COPTS if for_profile else EMULATED_COPTS) + from_execroot + [
            "-wrapper",
            "$(execpath %s),-BES,$(execpath %s)" % (_PYTHON, _WRAPPER),
            "-Wall",
            "-Wno-misleading-indentation",
            "-Wno-unknown-pragmas",
            "-fvisibility=hidden",
        ],
        deps = deps + [Label("//testing/emulator:headers")],
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )
