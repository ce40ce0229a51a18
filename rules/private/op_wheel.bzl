"""The Python package in a wheel of operators."""

load("//python/packaging:wheel.bzl", "WheelFilesInfo")

visibility("//rules/...")

_FOR_CALLS = ["binding.py", "binding.pyi", "contract.json", "cpu.so", "cuda.so"]

# What `selftest`, `bench`, exports and fusion need.
_SOURCES = ["build.json", "peers.py", "reference.py", "shared.py", "source"]
WORKSPACE_OPS = Label("@opwright_workspace//:ops")

def _shipped(dep, names):
    """Its operators' files, each with its path under _ops/."""
    files = dep[DefaultInfo].default_runfiles.files.to_list()
    placed = [(file.short_path.partition("/_opwright_ops/")[2], file) for file in files]
    found = [(path, file) for path, file in placed if path and path.split("/")[1] in names]
    if not found and dep.label == WORKSPACE_OPS:
        fail("ops/catalogue.bzl lists no operator for op_wheel.\n  Fix: add one with mkop, or name some in `deps`.")
    if not found:
        fail("op_wheel's `deps` has", dep.label, "with no operator's Python binding.\n  Fix: give an operator's :py, or a py_library of them.")
    return found

def _operators(ctx):
    operators = {}
    for path, file in [pair for dep in ctx.attr.deps for pair in _shipped(dep, _FOR_CALLS + _SOURCES * int(ctx.attr.sources))]:
        if operators.setdefault(path, file) != file:
            fail("%s and %s each have an operator %s, and a wheel has one namespace.\n  Fix: rename one, or build two wheels." % (
                operators[path].owner.package,
                file.owner.package,
                path.partition("/")[0],
            ))
    return operators

def _package_impl(ctx):
    operators = _operators(ctx)
    job = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(job, json.encode(json.decode(ctx.attr.job) | {
        "operators": sorted({path.partition("/")[0]: None for path in operators}),
    }))
    written = {
        path: ctx.actions.declare_file("%s/%s" % (ctx.label.name, path))
        for path in ["__init__.py", "ops.py", "py.typed", "_ops/manifest.json"]
    }
    project = ctx.actions.declare_file(ctx.label.name + "/pyproject.toml")
    ctx.actions.run(
        executable = ctx.executable._generator,
        arguments = [file.path for file in [job, project] + written.values()],
        inputs = [job],
        outputs = [project] + written.values(),
        mnemonic = "OpPackage",
    )
    files = written | {"_ops/" + path: file for path, file in operators.items()}
    return [
        DefaultInfo(files = depset([project])),
        WheelFilesInfo(files = {"%s/%s" % (ctx.attr.package, path): file for path, file in files.items()}),
    ]

op_package = rule(
    implementation = _package_impl,
    doc = "The files of a user's Python package. Its default output is the wheel's pyproject.toml.",
    attrs = {
        "package": attr.string(),
        "job": attr.string(doc = "What tools/generate/package.py needs, as JSON."),
        "sources": attr.bool(),
        "deps": attr.label_list(allow_empty = False),
        "_generator": attr.label(default = "//tools/generate:package", executable = True, cfg = "exec"),
    },
)
