"""The generated test matrix. Bazel's tests, the gate and `opwright selftest` all run this."""
