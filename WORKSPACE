workspace(name = "opwright")

load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")

# Where GitHub is out of reach, tools/bazel overrides these three with Debian's builds.
http_archive(
    name = "bazel_skylib",
    sha256 = "9f38886a40548c6e96c106b752f242130ee11aaa068a56ba7e56f4511f33e4f2",
    url = "https://github.com/bazelbuild/bazel-skylib/releases/download/1.6.1/bazel-skylib-1.6.1.tar.gz",
)

http_archive(
    name = "rules_cc",
    sha256 = "2037875b9a4456dce4a79d112a8ae885bbc4aad968e6587dca6e64f3a0900cdf",
    strip_prefix = "rules_cc-0.0.9",
    url = "https://github.com/bazelbuild/rules_cc/releases/download/0.0.9/rules_cc-0.0.9.tar.gz",
)

http_archive(
    name = "rules_python",
    integrity = "sha256-pWQP3dS+sD6MH95e1xYMC6a9R359BIZhwwwGk2om/WM=",
    strip_prefix = "rules_python-0.22.1",
    url = "https://github.com/bazelbuild/rules_python/releases/download/0.22.1/rules_python-0.22.1.tar.gz",
)

# v0.3.0. Fetched only under --config=rules_cuda.
git_repository(
    name = "rules_cuda",
    commit = "e10b718bc8d37abcb4c18d721806ef8ad74aa324",
    remote = "https://github.com/bazel-contrib/rules_cuda.git",
)

load("@bazel_skylib//:workspace.bzl", "bazel_skylib_workspace")

bazel_skylib_workspace()

load("//toolchains:repositories.bzl", "opwright_toolchains")

opwright_toolchains()

load("@opwright_cuda//:workspace.bzl", "cuda_toolchains")

cuda_toolchains()
