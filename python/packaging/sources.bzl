"""Gathers source files into one folder, where they lie as they do in the repository."""

def _impl(ctx):
    links = []
    for file in ctx.files.srcs:
        name = "%s/%s" % (file.owner.package, file.owner.name)
        links.append(ctx.actions.declare_file("%s/%s" % (ctx.attr.path, name.removeprefix(ctx.attr.root + "/"))))
        ctx.actions.symlink(output = links[-1], target_file = file)
    return [DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links))]

source_tree = rule(
    implementation = _impl,
    attrs = {
        "path": attr.string(mandatory = True, doc = "The folder, within the package."),
        "root": attr.string(mandatory = True, doc = "The repository's folder that it stands for."),
        "srcs": attr.label_list(allow_files = True),
    },
)
