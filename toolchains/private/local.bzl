"""The repositories that describe this machine. WORKSPACE and MODULE.bazel both declare these."""

load(":arm_repository.bzl", "arm_repository")
load(":cuda_repository.bzl", "cuda_repository")
load(":gcc_repository.bzl", "gcc_repository")
load(":python_repository.bzl", "python_repository")
load(":workspace_repository.bzl", "workspace_repository")

visibility("//toolchains/...")

# buildifier: disable=unnamed-macro
def local_repositories(requirements):
    """Declares them all.

    Args:
      requirements: A pip requirements file with more packages, or None.
    """
    python_repository(name = "opwright_python", requirements = requirements)
    cuda_repository(name = "opwright_cuda")
    gcc_repository(name = "opwright_gcc")
    arm_repository(name = "opwright_arm")
    workspace_repository(name = "opwright_workspace")
