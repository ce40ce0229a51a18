"""Puts files into a folder of the package."""

def link_into_folder(ctx, files):
    """Links each of `files`, by its name, into the rule's `path`.

    Args:
      ctx: The rule's context.
      files: The files, by their names within that folder.

    Returns:
      The rule's providers.
    """
    links = []
    for name, file in files.items():
        links.append(ctx.actions.declare_file("%s/%s" % (ctx.attr.path, name)))
        ctx.actions.symlink(output = links[-1], target_file = file)
    return [DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links))]
