"""Opwright's setup in a WORKSPACE file."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load("//toolchains/private:local.bzl", "local_repositories")
load("//toolchains/private:rule_set_repository.bzl", "rule_set_repository")

_RELEASES = "https://github.com/bazelbuild/%s/releases/download/%s"
_RULE_SETS = {
    "bazel_skylib": {
        "integrity": "sha256-nziIakBUjG6WwQa3UvJCEw7hGqoGila6flb0UR8z5PI=",
        "url": _RELEASES % ("bazel-skylib", "1.6.1/bazel-skylib-1.6.1.tar.gz"),
    },
    "rules_cc": {
        "integrity": "sha256-fiofbF3ZCObojXyAJXyZ0U4W+phbVjQih/3bajLENbU=",
        "strip_prefix": "rules_cc-0.0.11",
        "url": _RELEASES % ("rules_cc", "0.0.11/rules_cc-0.0.11.tar.gz"),
    },
    "rules_license": {
        "integrity": "sha256-RTHezLkTY5ww5cdRKgVNXYdWmNrrddjPkPKEN1/nw2A=",
        "url": _RELEASES % ("rules_license", "0.0.7/rules_license-0.0.7.tar.gz"),
    },
    "rules_python": {
        "integrity": "sha256-pWQP3dS+sD6MH95e1xYMC6a9R359BIZhwwwGk2om/WM=",
        "strip_prefix": "rules_python-0.22.1",
        "url": _RELEASES % ("rules_python", "0.22.1/rules_python-0.22.1.tar.gz"),
    },
}

def opwright_toolchains(name = "opwright", requirements = None):
    """Declares the repositories that op_library needs, and registers their toolchains.

    They are Bazel's rule sets, unless WORKSPACE has declared them already; the pinned Python
    environment; this machine's CUDA toolkit and AArch64 cross compiler, if it has them; and the
    pinned compilers of --config=hermetic.

    Args:
      name: Unused.
      requirements: A pip requirements file, such as "//:requirements.txt", with the packages that
        references and peers need beyond those that Opwright pins.
    """
    for rule_set, release in _RULE_SETS.items():
        maybe(rule_set_repository, name = rule_set, **release)
    local_repositories(requirements)
    native.register_toolchains("@opwright_python//:all", "@opwright_arm//:all", "@opwright_gcc//:all")
