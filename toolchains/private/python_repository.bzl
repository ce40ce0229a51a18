"""The pinned Python environment that tools/bazel makes, and the headers that come with it."""

load(":bootstrap.bzl", "BOOTSTRAP_ENVIRON", "is_hermetic", "locate")

visibility("//toolchains/...")

PYTHON_VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")

exports_files(["dlpack/dlpack/dlpack.h", "python", "cuda_tools/cuobjdump", "cuda_tools/nvdisasm"])

cc_library(name = "cute", textual_hdrs = glob(["cute/**"]), includes = ["cute"], visibility = ["//visibility:public"])

filegroup(name = "interpreter", srcs = ["python"] + {interpreter}, visibility = ["//visibility:public"])

config_setting(name = "for_tool", values = {{"features": "opwright_tool"}})

# versions.txt puts the packages' versions into the key of every action that runs Python.
py_runtime(
    name = "runtime",
    files = ["versions.txt"] + {for_tools} + select({{":for_tool": [], "//conditions:default": {for_others}}}),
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

# The pinned programs come first for all that Python starts. A program that the pinned GCC has
# linked finds its libraries here, and not on the machine. On a worker, Bazel 7 puts the folders
# among a program's runfiles in the execution root instead.
_HERMETIC_LAUNCHER = """\
#!/bin/sh
here=$(CDPATH='' cd "${{0%/*}}" && pwd) || exit
[ -d "$here/cpython" ] || here=${{here%/bazel-out/*}}/external/{name}
case $here in //*) here=${{here#/}} ;; esac
export PATH="$here/gcc/bin:$PATH" PYTHONNOUSERSITE=1
export LD_LIBRARY_PATH="$here/gcc/loaded${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
exec "$here/cpython/bin/python3.11" "$@"
"""

# The top of each py_binary, which is a shell script and, in Python, a docstring.
_HERMETIC_SHEBANG = """\
#!/bin/sh
''':'
for files in "$0.runfiles" "${{RUNFILES_DIR-}}" "${{0%.runfiles/*}}.runfiles"; do
  [ -x "$files/{name}/python" ] && exec "$files/{name}/python" -S "$0" "$@"
done
echo "$0 has no runfiles" >&2
exit 1
'''"""

def _of_host(ctx, requirements):
    python, headers = ctx.os.environ.get("OPWRIGHT_PYTHON"), ctx.os.environ.get("OPWRIGHT_HEADERS")
    if requirements or not (python and headers):
        found = locate(ctx, "python", *requirements)
        python, headers = found["python"], found["headers"]

    # A link would lose the environment, which Python finds beside the path that it was started by.
    ctx.file("python", "#!/bin/sh\nexec '%s' \"$@\"\n" % python.replace("'", "'\\''"))
    shebang = "#!/usr/bin/env python3" if " " in python else "#!" + python
    return struct(python = python, headers = headers, shebang = shebang, interpreter = [], layers = [])

def _hermetic(ctx, requirements):
    """Each folder is one input, which a sandbox links in one step."""
    ctx.getenv("OPWRIGHT_PACKAGES")
    found = locate(ctx, "hermetic_python", *requirements) | locate(ctx, "hermetic_gcc")
    headers = found.pop("headers")
    for name, folder in found.items():
        ctx.symlink(folder, name)
    ctx.file("python", _HERMETIC_LAUNCHER.format(name = ctx.name))
    return struct(
        python = "%s/cpython/bin/python3.11" % ctx.path(""),
        headers = headers,
        shebang = _HERMETIC_SHEBANG.format(name = ctx.name),
        interpreter = ["cpython"],
        layers = [name for name in found if name != "cpython"],
    )

def _show_to_actions(ctx, folder, name):
    """The sandbox has a /tmp of its own, so a link to there would lead nowhere."""
    if not str(ctx.path(folder).realpath).startswith("/tmp/"):
        ctx.symlink(folder, name)
        return
    copied = ctx.execute(["cp", "-RL", folder, name])
    if copied.return_code:
        fail("Python's headers could not be copied from %s.\n%s" % (folder, copied.stderr))

def _impl(ctx):
    requirements = [ctx.path(ctx.attr.requirements)] if ctx.attr.requirements else []
    for file in requirements:
        ctx.watch(file)
    found = (_hermetic if is_hermetic(ctx) else _of_host)(ctx, requirements)
    python, headers = found.python, found.headers
    probe = ctx.execute([python, "-I", ctx.path(ctx.attr._probe)] + PYTHON_VERSIONS)
    if probe.return_code:
        fail("The Python environment is damaged. Delete %s and run again.\n%s" % (
            ctx.path(python).dirname.realpath.dirname,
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

    ctx.file("versions.txt", facts["identity"])
    asked = ctx.getenv("OPWRIGHT_WHEEL_PYTHON")
    ctx.file("facts.bzl", "VERSION = %r\nWHEEL_VERSION = %r\nFOUND_VERSIONS = %r\nGLIBC = %r\n" % (
        facts["version"],
        asked if asked in facts["headers"] else facts["version"],
        sorted(facts["headers"]),
        "2.28" if is_hermetic(ctx) else facts["glibc"],
    ))
    ctx.file("BUILD.bazel", _BUILD.format(
        shebang = repr(found.shebang),
        interpreter = found.interpreter,
        for_tools = found.interpreter + found.layers[:1],
        for_others = found.layers[1:],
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
