"""The files of Opwright's own wheel."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":wheel.bzl", "WheelFilesInfo")

def _path_in_wheel(file):
    for marker, folder in [("/_opwright_ops/", "opwright/_ops/"), ("python/opwright/", "opwright/")]:
        if marker in file.short_path:
            return folder + file.short_path.partition(marker)[2]
    fail("%s has no place in the wheel" % file.short_path)

def _impl(ctx):
    if not ctx.file.core:
        python = ctx.attr.python[BuildSettingInfo].value
        fail(("Python %s with its headers was not found. Put python%s on PATH, or install it with " +
              "pyenv or uv. Found: %s.") % (python, python, ", ".join(ctx.attr.found)))
    files = {
        _path_in_wheel(file): file
        for dep in ctx.attr.deps
        for file in dep[DefaultInfo].default_runfiles.files.to_list()
        if not file.dirname.endswith(".dist-info")
    }
    return [WheelFilesInfo(files = files | {"opwright/_core.so": ctx.file.core})]

package_files = rule(
    implementation = _impl,
    attrs = {
        "python": attr.label(doc = "The flag that names the Python version."),
        "found": attr.string_list(doc = "The versions that this machine has."),
        "core": attr.label(allow_single_file = True, doc = "The binding for that version, if it is among them."),
        "deps": attr.label_list(doc = "Their runfiles are the package."),
    },
)
