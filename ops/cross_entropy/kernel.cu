#include "opwright/cuda/custom.cuh"

template <class T>
__global__ void kernel(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor out,
                       int64_t count) {
  // TODO(mkop): compute out from x. docs/cuda.md lists the vocabulary.
  OW_GRID_STRIDE(k, count) { *ow::element<T>(out, k) = ow::narrow<T>(42); }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *out) {
  stream.launch(kernel<T>, ow::grid_for(ow_numel(out)), *x, *out, ow_numel(out));
}
