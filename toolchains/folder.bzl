"""Gathers files into one folder under fixed names, from any variant of the build."""

visibility("//...")

_VARIANT = str(Label("//toolchains:variant"))
_PLATFORMS = "//command_line_option:platforms"
_HOST = "//command_line_option:host_platform"
_STRIP = "//command_line_option:strip"

def _moved(settings, variant, platforms):
    if variant == settings[_VARIANT]:
        return {}

    # Stripped, a sanitized build's reports would name no source lines. Starlark cannot read --strip,
    # so the other variants get its default.
    strip = "never" if variant == "sanitized" else "sometimes"
    return {_VARIANT: variant, _PLATFORMS: platforms, _STRIP: strip}

def _to_variant_impl(settings, attr):
    if attr.variant == "arm":
        return _moved(settings, "cross", [str(Label("//toolchains:linux_aarch64"))])
    return _moved(settings, attr.variant, settings[_PLATFORMS])

# For an attribute of a rule that has the attribute `variant`.
to_variant = transition(
    implementation = _to_variant_impl,
    inputs = [_VARIANT, _PLATFORMS],
    outputs = [_VARIANT, _PLATFORMS, _STRIP],
)

def _to_native_impl(settings, _attr):
    platforms = [settings[_HOST]] if settings[_VARIANT] == "cross" else settings[_PLATFORMS]
    return _moved(settings, "native", platforms)

# For a rule whose outputs are the same in every variant, so that it runs once.
to_native = transition(
    implementation = _to_native_impl,
    inputs = [_VARIANT, _PLATFORMS, _HOST],
    outputs = [_VARIANT, _PLATFORMS, _STRIP],
)

def link_into_folder(ctx, files):
    """Links files into the rule's `path`.

    Args:
      ctx: The rule's context.
      files: Pairs of a name within that folder, and a file.

    Returns:
      The rule's providers.
    """
    links = []
    for name, file in files:
        links.append(ctx.actions.declare_file("%s/%s" % (ctx.attr.path or ctx.label.name, name)))
        ctx.actions.symlink(output = links[-1], target_file = file)
    return [DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links))]

def _impl(ctx):
    named = ctx.attr.built.items() + ctx.attr.files.items()
    return link_into_folder(ctx, [(name, target.files.to_list()[0]) for target, name in named])

folder = rule(
    implementation = _impl,
    attrs = {
        "path": attr.string(doc = "The folder, within the package. By default the target's name."),
        "variant": attr.string(default = "native", values = ["native", "sanitized", "arm"]),
        "built": attr.label_keyed_string_dict(cfg = to_variant, doc = "Binaries of that variant."),
        "files": attr.label_keyed_string_dict(allow_files = True, doc = "Files that all variants share."),
    },
)
