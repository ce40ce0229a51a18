"""The local CUDA toolkit, if there is one; or the pinned one of --config=hermetic."""

load(":bootstrap.bzl", "BOOTSTRAP_ENVIRON", "is_hermetic", "locate")

visibility("//toolchains/...")

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

exports_files(["version.txt"])

filegroup(name = "files", srcs = {files}, visibility = ["//visibility:public"])

cc_library(
    name = "runtime",
    srcs = glob(["libcudart_static.a"], allow_empty = True),
    linkopts = ["-ldl", "-lpthread", "-lrt"],
    visibility = ["//visibility:public"],
)
"""

# A load statement is eager, so the ones that fetch rules_cuda are written only when it is wanted.
_UPSTREAM_WORKSPACE = """\
load("@rules_cuda//cuda:repositories.bzl", "rules_cuda_dependencies", "rules_cuda_toolchains")

def cuda_toolchains():
    rules_cuda_dependencies()
    rules_cuda_toolchains(register_toolchains = True)
"""
_UPSTREAM_RULE = """\
load("@rules_cuda//cuda:defs.bzl", "cuda_library")

upstream_cuda_library = cuda_library
"""

_OLDEST_RELEASE = 13

def _find_nvcc(ctx):
    if ctx.os.environ.get("OPWRIGHT_CUDA") == "0":
        return None
    if is_hermetic(ctx):
        ctx.symlink(locate(ctx, "hermetic_cuda")["cuda"], "toolkit")
        return ctx.path("toolkit/bin/nvcc")
    home = ctx.os.environ.get("CUDA_HOME")
    for nvcc in [home and ctx.path(home + "/bin/nvcc"), ctx.which("nvcc"), ctx.path("/usr/local/cuda/bin/nvcc")]:
        if nvcc and nvcc.exists:
            return nvcc
    return None

def _usable(ctx, nvcc):
    """`nvcc`, or None with a message if it cannot compile the kernels."""
    release = ctx.execute([nvcc, "--version"]).stdout.partition("release ")[2].partition(",")[0]
    major = release.partition(".")[0]
    if major.isdigit() and int(major) >= _OLDEST_RELEASE:
        return nvcc

    # buildifier: disable=print
    print("Building without CUDA: %s %s; supported: CUDA %d or later. Point CUDA_HOME at such a toolkit, or set OPWRIGHT_CUDA=0." % (
        nvcc,
        "is too old, of CUDA " + release if major.isdigit() else "gives no release for --version",
        _OLDEST_RELEASE,
    ))
    return None

def _find_runtime(ctx, nvcc):
    if is_hermetic(ctx):
        return ctx.path("toolkit/lib/libcudart_static.a")

    # What is on PATH may be a wrapper, so ask nvcc where it lives.
    plan = ctx.execute([nvcc, "--dryrun", "-c", "-x", "cu", "/dev/null"]).stderr
    for top in [line[len("#$ TOP="):] for line in plan.splitlines() if line.startswith("#$ TOP=")] + ["/usr"]:
        for folder in ["lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"]:
            library = ctx.path("%s/%s/libcudart_static.a" % (top, folder))
            if library.exists:
                return library
    fail("%s has no libcudart_static.a. Install it, or set OPWRIGHT_CUDA=0 to build without CUDA." % nvcc)

def _impl(ctx):
    found = _find_nvcc(ctx)
    nvcc = found and _usable(ctx, found)
    upstream = nvcc and ctx.os.environ.get("OPWRIGHT_RULES_CUDA") == "1"
    if nvcc:
        ctx.symlink(_find_runtime(ctx, nvcc), "libcudart_static.a")
    ctx.file("version.txt", ctx.execute([nvcc, "--version"]).stdout if nvcc else "")
    is_pinned = nvcc and is_hermetic(ctx)
    ctx.file("BUILD.bazel", _BUILD.format(files = ["toolkit"] if is_pinned else []))
    ctx.file("workspace.bzl", _UPSTREAM_WORKSPACE if upstream else "def cuda_toolchains():\n    pass\n")
    ctx.file("facts.bzl", "%sNVCC = %r\n" % (
        _UPSTREAM_RULE if upstream else "upstream_cuda_library = None\n",
        "external/%s/toolkit/bin/nvcc" % ctx.name if is_pinned else nvcc and str(nvcc),
    ))

cuda_repository = repository_rule(
    implementation = _impl,
    environ = ["CUDA_HOME", "OPWRIGHT_CUDA", "OPWRIGHT_RULES_CUDA", "PATH"] + BOOTSTRAP_ENVIRON,
    local = True,
)
