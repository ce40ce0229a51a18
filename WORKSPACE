workspace(name = "opwright")

load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
load("//toolchains:repositories.bzl", "opwright_toolchains")

opwright_toolchains()

# v0.3.0. Fetched only under --config=rules_cuda.
git_repository(
    name = "rules_cuda",
    commit = "e10b718bc8d37abcb4c18d721806ef8ad74aa324",
    remote = "https://github.com/bazel-contrib/rules_cuda.git",
)

load("@bazel_skylib//:workspace.bzl", "bazel_skylib_workspace")

bazel_skylib_workspace()

load("@opwright_cuda//:workspace.bzl", "cuda_toolchains")

cuda_toolchains()
