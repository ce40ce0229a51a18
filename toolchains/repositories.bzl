"""Finds this machine's Python, CUDA toolkit and AArch64 cross compiler."""

load("//toolchains/private:arm_repository.bzl", "arm_repository")
load("//toolchains/private:cuda_repository.bzl", "cuda_repository")
load("//toolchains/private:python_repository.bzl", "python_repository")

def opwright_toolchains(name = "opwright"):
    """Declares the repositories that op_library needs, and registers their toolchains.

    Args:
      name: Unused.
    """
    python_repository(name = "opwright_python")
    cuda_repository(name = "opwright_cuda")
    arm_repository(name = "opwright_arm")
    native.register_toolchains("@opwright_python//:all", "@opwright_arm//:all")
