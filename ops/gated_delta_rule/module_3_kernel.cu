#include "chunk.cuh"

__global__ void scores_kernel(int64_t chunks, sizes size, const float *queries, const float *keys,
                              const float *rates, const float *between, float *overlaps,
                              float *scores) {
  constexpr int DEPTH = 64;
  // A lane reads its own row of `columns`, so those rows start in different banks.
  __shared__ __align__(16) float q[BT][DEPTH], k[BT][DEPTH], columns[BT][DEPTH + 1];
  const int j = threadIdx.x;
  EACH_ITEM(chunk, chunks) {
    float with_keys[ROWS] = {}, with_queries[ROWS] = {};
    for (int64_t first = 0; first < size.KP; first += DEPTH) {
      __syncthreads();
      load_tile<DEPTH>(q, queries + chunk * BT * size.KP, size.KP, first);
      load_tile<DEPTH>(k, keys + chunk * BT * size.KP, size.KP, first);
      load_tile<DEPTH>(columns, keys + chunk * BT * size.KP, size.KP, first);
      __syncthreads();
#pragma unroll 16
      for (int d = 0; d < DEPTH; d++) {
        EACH_OWN_ROW(r, i) {
          with_keys[r] = fmaf(k[i][d], columns[j][d], with_keys[r]);
          with_queries[r] = fmaf(q[i][d], columns[j][d], with_queries[r]);
        }
      }
    }
    EACH_OWN_ROW(r, i) {
      const int64_t at = (chunk * BT + i) * BT + j;
      const float decay = expf(between[at]);
      overlaps[at] = j < i ? with_keys[r] * decay * rates[chunk * BT + i] : 0;
      scores[at] = j <= i ? with_queries[r] * decay : 0;
    }
  }
}

template <class T>
void module_3(ow::Stream &stream, sizes size, const float *queries, const float *keys,
              const float *rates, const float *between, float *overlaps, float *scores) {
  launch_items(stream, scores_kernel, size.B * size.H * size.N, WARPS, size, queries, keys, rates,
               between, overlaps, scores);
}
