#include "opwright/cuda/custom.cuh"

template <class T>
__global__ void copy(const __grid_constant__ ow_tensor x, const __grid_constant__ ow_tensor out,
                     int64_t count) {
  OW_GRID_STRIDE(k, count) { *ow::element<T>(out, k) = *ow::element<T>(x, k); }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *out) {
  stream.launch(copy<T>, ow::grid_for(ow_numel(x)), *x, *out, ow_numel(x));
}
