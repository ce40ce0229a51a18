#include "opwright/cuda/rowwise.cuh"

// One row, shared by a group of threads. docs/cuda.md lists the vocabulary.
OW_KERNEL void kernel(const auto &row, auto x, auto out) {
  // TODO(mkop): reduce with row.sum or row.max, then write each element.
  row.each([&](auto i) { out.store(i, x(i) * 0 + 42); });
}
