"""Lets a repository rule have what tools/bazel installs, when Bazel was started without it."""

visibility("//toolchains/...")

BOOTSTRAP_ENVIRON = ["OPWRIGHT_RULES", "OPWRIGHT_TOOLS", "XDG_CACHE_HOME"]

def is_hermetic(ctx):
    """Whether this is --config=hermetic. If so, the repository is made again when a pin changes.

    Args:
      ctx: The repository's context.

    Returns:
      That.
    """
    if ctx.getenv("OPWRIGHT_HERMETIC") != "1":
        return False
    root = ctx.path(Label("//tools:bazel")).dirname.dirname
    ctx.watch(root.get_child("tools/bootstrap/hermetic.py"))
    ctx.watch_tree(root.get_child("toolchains/requirements"))
    return True

def locate(ctx, *arguments):
    """Installs something unless it is there, and says where. See tools/bootstrap/locate.py.

    Args:
      ctx: The repository's context.
      *arguments: What to install.

    Returns:
      Its paths, by name.
    """
    done = ctx.execute(["sh", ctx.path(Label("//tools:bazel")), "--locate"] + list(arguments), timeout = 3600)
    if done.return_code:
        fail(done.stderr)
    return json.decode(done.stdout)
