#include "chunk.cuh"

// A null row is all padding.
template <class T>
OW_DEVICE void widen_row(float *to, int64_t width, const T *from, int64_t length, float factor) {
#pragma unroll 4
  for (int64_t e = threadIdx.x; e < width; e += WIDTH) {
    to[e] = from && e < length ? ow::widen(from[e]) * factor : 0;
  }
}

template <class T>
__global__ void chunks_kernel(int64_t items, sizes size, float scale, const T *q, const T *k,
                              const T *v, const float *beta, float *queries, float *keys,
                              float *values, float *rates) {
  EACH_ITEM(item, items) {
    const int64_t row = item * WARPS + threadIdx.y;
    int64_t head = row;
    const int64_t token = ow::take_digit(head, size.N * BT), at = token_at(size, head, token);
    const bool exists = token < size.S;
    widen_row(queries + row * size.KP, size.KP, exists ? q + at * size.K : nullptr, size.K, scale);
    widen_row(keys + row * size.KP, size.KP, exists ? k + at * size.K : nullptr, size.K, 1);
    widen_row(values + row * size.VP, size.VP, exists ? v + at * size.V : nullptr, size.V, 1);
    if (!threadIdx.x) rates[row] = exists ? beta[at] : 0;
  }
}

template <class T>
void module_2(ow::Stream &stream, sizes size, const T *q, const T *k, const T *v, const float *beta,
              float *queries, float *keys, float *values, float *rates) {
  launch_items(stream, chunks_kernel<T>, size.B * size.H * size.N * ROWS, WARPS, size,
               float(1 / sqrt(size.K)), q, k, v, beta, queries, keys, values, rates);
}
