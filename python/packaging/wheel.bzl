"""Packs the package and its operators into a wheel."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

def _path_in_wheel(file):
    for marker, folder in [("/_opwright_ops/", "opwright/_ops/"), ("python/opwright/", "opwright/"), ("python/opwright-", "opwright-")]:
        if marker in file.short_path:
            return folder + file.short_path.partition(marker)[2]
    fail("%s has no place in the wheel" % file.short_path)

def _impl(ctx):
    python = ctx.attr.python[BuildSettingInfo].value
    if not ctx.file.core:
        fail(("Python %s with its headers was not found. Put python%s on PATH, or install it with " +
              "pyenv or uv. Found: %s.") % (python, python, ", ".join(ctx.attr.found)))
    files = {_path_in_wheel(file): file for dep in ctx.attr.deps for file in dep[DefaultInfo].default_runfiles.files.to_list()}
    files["opwright/_core.so"] = ctx.file.core
    tag = "cp{0}-cp{0}-linux_{1}".format(python.replace(".", ""), ctx.attr.cpu)
    wheel = ctx.actions.declare_file("opwright-%s-%s.whl" % (ctx.attr.version, tag))
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, json.encode({path: file.path for path, file in files.items()}))
    ctx.actions.run(
        executable = ctx.executable._pack,
        arguments = [wheel.path, listing.path, ctx.file.readme.path],
        inputs = files.values() + [listing, ctx.file.readme],
        outputs = [wheel],
        mnemonic = "Wheel",
    )
    return [DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel]))]

wheel = rule(
    implementation = _impl,
    attrs = {
        "version": attr.string(),
        "cpu": attr.string(),
        "python": attr.label(doc = "The flag that names the Python version."),
        "found": attr.string_list(doc = "The versions that this machine has."),
        "core": attr.label(allow_single_file = True, doc = "The binding for that version, if it is among them."),
        "deps": attr.label_list(),
        "readme": attr.label(allow_single_file = True),
        "_pack": attr.label(default = ":pack", executable = True, cfg = "exec"),
    },
)
