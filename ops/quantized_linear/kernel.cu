// out = x dequantised(weight)^T + bias. One kernel rounds x to int8. Few rows then take dp4a, with
// a warp for each row of weights, and more take the tensor cores.
#include "thin.cuh"
#include "tiled.cuh"

template <class T, int BITS>
void multiply(ow::Stream &stream, const Product<T> &p) {
  if (p.blocks) stream.launch(round_blocks<T, BITS>, ow::grid_for(p.m * p.blocks * BLOCK), p);
  if (p.m <= THIN_ROWS) return stream.launch(multiply_thin<T, BITS>, ow::grid_for(p.n * 32), p);
  const int64_t tiles = ow_ceil_div(p.m, TILE) * ow_ceil_div(p.n, TILE);
  stream.launch(multiply_tiles<T, BITS>, ow::grid_for(tiles * THREADS, THREADS), p);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *weight,
             const ow_tensor *scales, const ow_tensor *bias, const ow_tensor *out) {
  const int64_t k = ow_size(x, -1), n = ow_size(out, -1), m = ow_numel(out) / n;
  const int64_t blocks = ow_ceil_div(k, BLOCK);
  const Product<T> p = {
      .m = m,
      .n = n,
      .k = k,
      .blocks = blocks,
      .groups = ow_size(scales, 1),
      .group_blocks = ow_ceil_div(blocks, ow_max_i64(ow_size(scales, 1), 1)),
      .x = static_cast<const T *>(x->data),
      .weight = static_cast<const uint8_t *>(weight->data),
      .is_signed = weight->dtype == ow_int8,
      .scales = scales->data,
      .scales_dtype = scales->dtype,
      .bias = bias ? static_cast<const T *>(bias->data) : nullptr,
      .out = static_cast<T *>(out->data),
      .rounded = stream.scratch<uint4>(2 * m * blocks),
      .steps = stream.scratch<float>(m * blocks),
  };
  if (weight->ndim == 2) multiply<T, 8>(stream, p);
  else multiply<T, 4>(stream, p);
}
