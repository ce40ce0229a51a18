"""What the tools need to know of the workspace that Bazel runs in, which need not be Opwright's, and of the machine."""

load(":processor.bzl", "runnable_isas", "worker_isa")

visibility("//toolchains/...")

# buildifier: disable=canonical-repository
_BUILD = """\
load("@rules_python//python:defs.bzl", "py_library")
load(":catalogue.bzl", "CATALOGUE")

exports_files(["catalogue.bzl", "command.txt"])

py_library(
    name = "ops",
    visibility = ["//visibility:public"],
    deps = ["@@//ops/%s:py" % name for name in CATALOGUE],
)
"""

def _find(ctx, path):
    found = ctx.workspace_root.get_child(path)
    ctx.watch(found)
    return found if found.exists else None

def _boot(ctx):
    """Stands for the machine where tools/bazel does not name it. A new server reads it again."""
    if ctx.getenv("OPWRIGHT_BAZEL"):
        return None
    return ctx.execute(["cat", "/proc/sys/kernel/random/boot_id"]).stdout.strip() or "unknown"

def _impl(ctx):
    catalogue = _find(ctx, "ops/catalogue.bzl")
    if catalogue:
        ctx.symlink(catalogue, "catalogue.bzl")
    else:
        ctx.file("catalogue.bzl", "CATALOGUE = {}\n")
    ctx.file("command.txt", "tools/bazel" if _find(ctx, "tools/bazel") else ctx.getenv("OPWRIGHT_BAZEL", "bazel"))
    ctx.file("facts.bzl", "BOOT = %r\nRUNNABLE_ISAS = %r\nWORKER_ISA = %r\n" % (_boot(ctx), runnable_isas(ctx), worker_isa(ctx)))
    ctx.file("BUILD.bazel", _BUILD)

workspace_repository = repository_rule(implementation = _impl, local = True)
