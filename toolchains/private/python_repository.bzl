"""The pinned Python environment that tools/bazel makes, and the headers that come with it."""

load(":bootstrap.bzl", "BOOTSTRAP_ENVIRON", "locate")

visibility("//toolchains/...")

PYTHON_VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")

exports_files(["dlpack/dlpack/dlpack.h", "python", "cuda_tools/cuobjdump", "cuda_tools/nvdisasm"])

cc_library(name = "cute", textual_hdrs = glob(["cute/**"]), includes = ["cute"], visibility = ["//visibility:public"])

# versions.txt puts the packages' versions into the key of every action that runs Python.
py_runtime(
    name = "runtime",
    files = ["versions.txt"],
    interpreter = "python",
    python_version = "PY3",
    stub_shebang = {shebang},
)

py_runtime_pair(name = "pair", py3_runtime = ":runtime")

toolchain(
    name = "toolchain",
    toolchain = ":pair",
    toolchain_type = "@bazel_tools//tools/python:toolchain_type",
)

[
    cc_library(name = name, hdrs = glob([name + "/**/*.h"]), includes = [name], visibility = ["//visibility:public"])
    for name in {libraries}
]
"""

def _environment(ctx):
    python, headers = ctx.os.environ.get("OPWRIGHT_PYTHON"), ctx.os.environ.get("OPWRIGHT_HEADERS")
    more = [ctx.path(ctx.attr.requirements)] if ctx.attr.requirements else []
    for file in more:
        ctx.watch(file)
    if python and headers and not more:
        return python, headers
    found = locate(ctx, "python", *more)
    return found["python"], found["headers"]

def _show_to_actions(ctx, folder, name):
    """The sandbox has a /tmp of its own, so a link to there would lead nowhere."""
    if not str(ctx.path(folder).realpath).startswith("/tmp/"):
        ctx.symlink(folder, name)
        return
    copied = ctx.execute(["cp", "-RL", folder, name])
    if copied.return_code:
        fail("Python's headers could not be copied from %s.\n%s" % (folder, copied.stderr))

def _impl(ctx):
    python, headers = _environment(ctx)
    probe = ctx.execute([python, "-I", ctx.path(ctx.attr._probe)] + PYTHON_VERSIONS)
    if probe.return_code:
        fail("The Python environment is damaged. Delete %s and run again.\n%s" % (
            ctx.path(python).dirname.dirname,
            probe.stderr,
        ))
    facts = json.decode(probe.stdout)

    ctx.symlink(headers + "/tvm_ffi/include/dlpack", "dlpack/dlpack")
    ctx.symlink(headers + "/nvidia/cu13/include/nvtx3", "nvtx/nvtx3")
    ctx.symlink(headers + "/cutlass_library/source/include", "cute")
    ctx.symlink(headers + "/nvidia/cu13/bin", "cuda_tools")
    ctx.symlink(facts["pybind11"], "pybind11")
    for version, folder in facts["headers"].items():
        _show_to_actions(ctx, folder, "headers_" + version)

    # A link would lose the environment, which Python finds beside the path that it was started by.
    ctx.file("python", "#!/bin/sh\nexec '%s' \"$@\"\n" % python.replace("'", "'\\''"))
    ctx.file("versions.txt", facts["identity"])
    ctx.file("facts.bzl", "VERSION = %r\nFOUND_VERSIONS = %r\nGLIBC = %r\n" % (facts["version"], sorted(facts["headers"]), facts["glibc"]))
    ctx.file("BUILD.bazel", _BUILD.format(
        shebang = repr("#!/usr/bin/env python3" if " " in python else "#!" + python),
        libraries = ["dlpack", "nvtx", "pybind11"] + ["headers_" + version for version in facts["headers"]],
    ))

python_repository = repository_rule(
    implementation = _impl,
    attrs = {
        "requirements": attr.label(doc = "A pip requirements file, with packages to add."),
        "_probe": attr.label(default = ":probe_python.py"),
    },
    environ = ["OPWRIGHT_PYTHON", "OPWRIGHT_HEADERS", "PATH", "PYENV_ROOT"] + BOOTSTRAP_ENVIRON,
    local = True,
)
