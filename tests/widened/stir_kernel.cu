#include "opwright/cuda/custom.cuh"

__global__ void stir(uint32_t *x, int64_t count, ow_random seed) {
  OW_GRID_STRIDE(k, count) x[k] ^= ow_random_bits(ow_skip(seed, k));
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, ow_random seed) {
  stream.launch(stir, ow::grid_for(ow_numel(x)), static_cast<T *>(x->data), ow_numel(x), seed);
}
