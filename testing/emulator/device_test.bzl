"""Tests of device code that are programs of their own."""

load("//testing/harness:c_test.bzl", "c_test")
load("//toolchains:c.bzl", "LINKOPTS")
load("//toolchains:cuda.bzl", "cuda_library", "emulated_cuda_library")
load("//toolchains:workers.bzl", "NEEDS_GPU")

visibility("//...")

def device_test(name, hdrs = [], on_gpu = True):
    """Runs NAME.cu in the emulator, in each order of threads, and under --config=gpu on a GPU.

    Args:
      name: The file, without its ending. The tests are NAME_forward_test and so on.
      hdrs: Files that it includes.
      on_gpu: False if it needs the emulator.
    """
    sources = {"srcs": [name + ".cu"], "hdrs": hdrs, "deps": ["//runtime:cuda_headers"]}
    emulated_cuda_library(name = name + "_emulated", **sources)
    for order in ["forward", "reverse"]:
        c_test(
            name = "%s_%s_test" % (name, order),
            size = "small",
            env = {"ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0", "OPWRIGHT_SCHEDULE": order},
            linkopts = LINKOPTS,
            linkstatic = True,
            deps = [name + "_emulated", "//runtime", "//testing/emulator"],
        )
    if not on_gpu:
        return
    cuda_library(name = name + "_compiled", **sources)
    c_test(
        name = name + "_gpu_test",
        size = "small",
        exec_properties = NEEDS_GPU,
        tags = ["external"],
        target_compatible_with = select({
            "//toolchains:with_gpu": [],
            "//conditions:default": ["@platforms//:incompatible"],
        }),
        deps = [name + "_compiled", "//runtime"],
    )
