"""A CUDA library that operators can have among their `deps`."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:cuda.bzl", "HAS_CUDA", "cuda_library", "emulated_cuda_library")

visibility("//rules/...")

_BUILDS = ["gpu", "emulator", "profile"]

_BuildsInfo = provider(doc = "A CUDA library's CcInfo for each way to run it.", fields = _BUILDS)

def _library_impl(ctx):
    targets = {build: getattr(ctx.attr, build) for build in _BUILDS}

    # To a CPU kernel it is an empty library.
    return [CcInfo(), _BuildsInfo(**{build: target[CcInfo] if target else CcInfo() for build, target in targets.items()})]

_library = rule(implementation = _library_impl, attrs = {build: attr.label() for build in _BUILDS})

def _chosen_impl(ctx):
    infos = [getattr(dep[_BuildsInfo], ctx.attr.build) if _BuildsInfo in dep else dep[CcInfo] for dep in ctx.attr.deps]
    return [cc_common.merge_cc_infos(cc_infos = infos)]

_chosen = rule(implementation = _chosen_impl, attrs = {"build": attr.string(), "deps": attr.label_list(providers = [CcInfo])})

def device_deps(name, deps):
    """Declares what stands for `deps` in each build of CUDA code.

    Args:
      name: The start of the targets' names.
      deps: C libraries, and those of op_cuda_library.

    Returns:
      A list of targets by "gpu", "emulator" and "profile".
    """
    targets = {build: ["%s.%s_deps" % (name, build)] if deps else [] for build in _BUILDS}
    for build in targets if deps else []:
        _chosen(name = targets[build][0], build = build, deps = deps, tags = ["manual"], visibility = ["//visibility:private"])
    return targets

def declare_cuda_library(name, srcs, hdrs, deps, **kwargs):
    """The body of op_cuda_library.

    Args:
      name: The library.
      srcs: Its .cu files.
      hdrs: Its headers.
      deps: The libraries that it uses.
      **kwargs: Common attributes.
    """
    internal = {"tags": ["manual"], "visibility": ["//visibility:private"]}
    chosen = device_deps(name, deps)
    cc_library(name = name + ".headers", textual_hdrs = hdrs, deps = [Label("//runtime:cuda_image_headers")], **internal)

    # Headers alone give nvcc nothing to compile.
    compiled = cuda_library if srcs else cc_library
    compiled(name = name + ".gpu", srcs = srcs, deps = [name + ".headers"] + chosen["gpu"], **internal)
    emulated_cuda_library(name = name + ".emulated", srcs = srcs, deps = [name + ".headers"] + chosen["emulator"], **internal)
    emulated_cuda_library(name = name + ".profiled", srcs = srcs, deps = [name + ".headers"] + chosen["profile"], for_profile = True, **internal)
    _library(name = name, gpu = name + ".gpu" if HAS_CUDA else None, emulator = name + ".emulated", profile = name + ".profiled", **kwargs)
