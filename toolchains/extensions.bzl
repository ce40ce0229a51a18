"""Opwright's setup under Bzlmod. Opwright's MODULE.bazel uses it, so another module need not."""

load("//toolchains/private:local.bzl", "local_repositories")

def _impl(ctx):
    files = [tag.requirements for module in ctx.modules if module.is_root for tag in module.tags.python]
    if len(files) > 1:
        fail("MODULE.bazel has %d `python` tags, and there is one environment. Merge their files." % len(files))
    local_repositories(files[0] if files else None)

_python = tag_class(
    doc = "Adds to the Python environment. Only the root module's tag counts.",
    attrs = {"requirements": attr.label(mandatory = True, doc = "A pip requirements file.")},
)

toolchains = module_extension(
    implementation = _impl,
    doc = "The pinned Python environment, and this machine's CUDA toolkit and AArch64 cross compiler.",
    tag_classes = {"python": _python},
)
