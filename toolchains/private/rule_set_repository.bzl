"""One of Bazel's rule sets: upstream's release, or Debian's build where GitHub is out of reach."""

load(":bootstrap.bzl", "BOOTSTRAP_ENVIRON", "locate")

visibility("//toolchains/...")

def _impl(ctx):
    folder = locate(ctx, "rule_sets").get(ctx.name)
    if not folder:
        ctx.download_and_extract(ctx.attr.url, integrity = ctx.attr.integrity, stripPrefix = ctx.attr.strip_prefix)
        return
    for entry in ctx.path(folder).readdir():
        ctx.symlink(entry, entry.basename)

rule_set_repository = repository_rule(
    implementation = _impl,
    attrs = {
        "url": attr.string(mandatory = True),
        "integrity": attr.string(mandatory = True),
        "strip_prefix": attr.string(),
    },
    environ = BOOTSTRAP_ENVIRON,
)
