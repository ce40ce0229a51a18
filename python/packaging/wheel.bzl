"""Packs files into a wheel that is the same on every build, and whose tag auditwheel confirms."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

visibility("//...")

WheelFilesInfo = provider(
    doc = "Files for a wheel.",
    fields = {"files": "A dict from the path in the wheel to the File."},
)

def _contents(ctx):
    placed = [(path, file) for part in ctx.attr.contents for path, file in part[WheelFilesInfo].files.items()]
    for target, path in ctx.attr.files.items():
        files = target.files.to_list()
        if path.endswith("/"):
            placed += [(path + file.basename, file) for file in files]
        elif len(files) == 1:
            placed.append((path, files[0]))
        else:
            fail("%s has %d files, so its place %r must be a folder: end it with /." % (target.label, len(files), path))
    contents = {}
    for path, file in placed:
        if [part for part in path.split("/") if part in ("", ".", "..")]:
            fail("%r is not a path inside the wheel. Give one such as package/file.py." % path)
        if contents.setdefault(path, file) != file:
            fail("%s and %s are both at %s in the wheel. Move one." % (contents[path].short_path, file.short_path, path))
    return contents

def _run(ctx, tool, mnemonic, job, inputs, output):
    listing = ctx.actions.declare_file("%s.%s.json" % (ctx.label.name, mnemonic.lower()))
    ctx.actions.write(listing, json.encode(job))
    ctx.actions.run(
        executable = tool,
        arguments = [listing.path, output.path],
        inputs = inputs + [listing],
        outputs = [output],
        mnemonic = mnemonic,
    )

def _paths(files):
    return {path: file.path for path, file in files.items()}

def _escaped_name(distribution):
    words = distribution.lower().replace("-", " ").replace("_", " ").replace(".", " ").split(" ")
    if not words[0] or not words[-1] or not "".join(words).isalnum() or " " in distribution:
        fail("%r is not a distribution's name. Use letters and digits, with - _ or . between them." % distribution)
    return "_".join([word for word in words if word])

def _impl(ctx):
    if not ctx.attr.version.replace(".", "").replace("+", "").replace("!", "").isalnum():
        fail("%r is not a version in normal form. Give one such as 1.2.0 or 1.2rc1." % ctx.attr.version)
    contents = _contents(ctx)

    # The audit is slow, so it has only the files that may be binaries for inputs.
    binaries = {path: file for path, file in contents.items() if not file.extension or ".so." in path + "."}
    audited = ctx.actions.declare_file(ctx.label.name + ".policy")
    audit = {"files": _paths(binaries), "provided": ctx.attr.provided_libraries}
    _run(ctx, ctx.executable._audit, "WheelAudit", audit, binaries.values(), audited)

    is_arm = ctx.target_platform_has_constraint(ctx.attr._aarch64[platform_common.ConstraintValueInfo])
    wheel = ctx.actions.declare_file("%s-%s-%s-%s_%s.whl" % (
        _escaped_name(ctx.attr.distribution),
        ctx.attr.version,
        ctx.attr.python_tag,
        ctx.attr._policy[BuildSettingInfo].value,
        "aarch64" if is_arm else "x86_64",
    ))
    job = {
        "distribution": ctx.attr.distribution,
        "version": ctx.attr.version,
        "project": json.decode(ctx.attr.project),
        "pyproject": ctx.file.pyproject and ctx.file.pyproject.path,
        "readme": ctx.file.readme and ctx.file.readme.path,
        "license_files": {file.short_path.removeprefix("../%s/" % file.owner.workspace_name): file.path for file in ctx.files.license_files},
        "files": _paths(contents),
        "binaries": binaries.keys(),
        "stubs": ctx.attr.stubs,
        "audited": audited.path,
        "policy_flag": ("@opwright" if ctx.attr._policy.label.workspace_name else "") + "//python:policy",
    }
    inputs = contents.values() + ctx.files.pyproject + ctx.files.readme + ctx.files.license_files + [audited]
    _run(ctx, ctx.executable._pack, "Wheel", job, inputs, wheel)
    return [
        DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel])),
        OutputGroupInfo(policy = depset([audited])),
    ]

wheel = rule(
    implementation = _impl,
    doc = "A wheel for Linux. Its output group `policy` is a file that names the oldest policy that its binaries meet.",
    attrs = {
        "distribution": attr.string(mandatory = True, doc = "The name that pip knows it by."),
        "version": attr.string(mandatory = True),
        "pyproject": attr.label(allow_single_file = True, doc = "A pyproject.toml, whose [project] table is the metadata."),
        "project": attr.string(default = "{}", doc = "Keys of that table, as JSON. They replace those of `pyproject`."),
        "readme": attr.label(allow_single_file = True, doc = "The long description."),
        "license_files": attr.label_list(allow_files = True),
        "python_tag": attr.string(default = "py3-none", doc = "The Python and ABI tags."),
        "contents": attr.label_list(providers = [WheelFilesInfo]),
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "More files, and the path of each. One that ends in / is a folder."),
        "stubs": attr.string(doc = "The path at which the operators' binding.pyi files are joined into one."),
        "provided_libraries": attr.string_list(doc = "The sonames of libraries that a required distribution loads."),
        "_policy": attr.label(default = "//python:policy"),
        "_aarch64": attr.label(default = "@platforms//cpu:aarch64"),
        "_audit": attr.label(default = ":audit", executable = True, cfg = "exec"),
        "_pack": attr.label(default = ":pack", executable = True, cfg = "exec"),
    },
)

def likely_policy(glibc):
    """The policy that binaries linked on this machine should meet. A wheel is named before they exist.

    Args:
      glibc: The machine's version of it, such as "2.36", or "" if it has another C library.

    Returns:
      A platform tag without its processor.
    """
    if not glibc:
        return "linux"
    minor = int(glibc.split(".")[1])

    # glibc 2.34 gave dlopen and the threads new symbol versions. The next that our code meets is 2.38's strtol.
    return "manylinux_2_%d" % (34 if 34 <= minor and minor < 38 else minor)
