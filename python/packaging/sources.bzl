"""Gathers source files into one folder, where they lie as they do in the repository."""

load(":links.bzl", "link_into_folder")

def _impl(ctx):
    paths = {"%s/%s" % (file.owner.package, file.owner.name): file for file in ctx.files.srcs}
    return link_into_folder(ctx, {path.removeprefix(ctx.attr.root + "/"): file for path, file in paths.items()})

source_tree = rule(
    implementation = _impl,
    attrs = {
        "path": attr.string(mandatory = True, doc = "The folder, within the package."),
        "root": attr.string(mandatory = True, doc = "The repository's folder that it stands for."),
        "srcs": attr.label_list(allow_files = True),
    },
)
