#include "chunk.cuh"

template <class T>
__global__ void output_kernel(int64_t items, sizes size, const float *scores, const float *updates,
                              const float *recalled, T *output) {
  __shared__ __align__(16) float weights[BT][BT], rows[BT][WIDTH];
  EACH_ITEM(item, items) {
    int64_t chunk = item;
    const int64_t column = take_column(chunk, size.VP);
    __syncthreads();
    load_tile<BT>(weights, scores + chunk * BT * BT, BT, 0);
    load_tile<WIDTH>(rows, updates + chunk * BT * size.VP, size.VP, column - threadIdx.x);
    __syncthreads();
    float sums[ROWS] = {};
    multiply_add(sums, weights, rows);
    int64_t head = chunk;
    const int64_t first = ow::take_digit(head, size.N) * BT, start = token_at(size, head, first);
    EACH_OWN_ROW(r, t) {
      if (first + t < size.S && column < size.V) {
        output[(start + t * size.H) * size.V + column] =
            ow::narrow<T>(recalled[(chunk * BT + t) * size.VP + column] + sums[r]);
      }
    }
  }
}

template <class T>
void module_6(ow::Stream &stream, sizes size, const float *scores, const float *updates,
              const float *recalled, T *output) {
  launch_items(stream, output_kernel<T>, size.B * size.H * size.N * ow_ceil_div(size.VP, WIDTH),
               WARPS, size, scores, updates, recalled, output);
}
