"""What a test asks of a remote worker. See docs/remote_execution.md."""

load("@opwright_workspace//:facts.bzl", "WORKER_ISA")
load(":isas.bzl", "ISAS")

visibility("//...")

# For `exec_properties`, which are part of a result's key. An execution platform cannot hold them:
# Bazel 7 would send them with every compilation too.
NEEDS_ISA = {"test.opwright-isa": WORKER_ISA} if WORKER_ISA else {}
NEEDS_GPU = {"test.opwright-gpu": "cuda"}

NEEDED_FEATURES = ISAS[WORKER_ISA].features if WORKER_ISA else []
