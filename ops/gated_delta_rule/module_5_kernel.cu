#include "chunk.cuh"

// A block carries a strip of one head's columns through every chunk. The state lies in
// `final_state`, where each element is read and written by one thread alone.
__global__ void __launch_bounds__(WIDTH *WARPS)
    scan_kernel(int64_t items, sizes size, const float *queries, const float *keys,
                const float *values, const float *since_start, const float *between,
                const float *solver, const float *state, float *recalled, float *updates,
                float *final_state) {
  constexpr int DEPTH = 64, SHARE = DEPTH / WARPS;
  __shared__ __align__(16) float q[BT][DEPTH], k[BT][DEPTH], tile[DEPTH][WIDTH], solve[BT][BT],
      rows[BT][WIDTH];
  const int lane = threadIdx.x, own = threadIdx.y * SHARE;
  EACH_ITEM(item, items) {
    int64_t head = item;
    const int64_t column = take_column(head, size.VP), start = head * size.K * size.V + column;
    const auto holds = [&](int64_t row) { return row < size.K && column < size.V; };
    for (int64_t first = own; first < size.K; first += DEPTH) {
      for (int64_t r = first; r < first + SHARE; r++) {
        if (holds(r)) final_state[start + r * size.V] = state ? state[start + r * size.V] : 0;
      }
    }
    for (int64_t chunk = head * size.N; chunk < (head + 1) * size.N; chunk++) {
      const int64_t at = chunk * BT * size.VP + column;
      float read[ROWS] = {}, predicted[ROWS] = {}, written[ROWS] = {};
      for (int64_t first = 0; first < size.KP; first += DEPTH) {
        __syncthreads();
        load_tile<DEPTH>(q, queries + chunk * BT * size.KP, size.KP, first);
        load_tile<DEPTH>(k, keys + chunk * BT * size.KP, size.KP, first);
#pragma unroll
        for (int s = own, n = 0; n < SHARE; n++, s++) {
          tile[s][lane] = holds(first + s) ? final_state[start + (first + s) * size.V] : 0;
        }
        __syncthreads();
        multiply_add(read, q, tile);
        multiply_add(predicted, k, tile);
      }
      __syncthreads();
      load_tile<BT>(solve, solver + chunk * BT * BT, BT, 0);
      EACH_OWN_ROW(r, t) {
        const float decay = expf(since_start[chunk * BT + t]);
        rows[t][lane] = column < size.VP ? fmaf(-decay, predicted[r], values[at + t * size.VP]) : 0;
        if (column < size.VP) recalled[at + t * size.VP] = read[r] * decay;
      }
      __syncthreads();
      multiply_add(written, solve, rows);
      __syncthreads();
      EACH_OWN_ROW(r, t) {
        rows[t][lane] = written[r] * expf(between[(chunk * BT + BT - 1) * BT + t]);
        if (column < size.VP) updates[at + t * size.VP] = written[r];
      }
      const float decay = expf(since_start[chunk * BT + BT - 1]);
      for (int64_t first = 0; first < size.KP; first += DEPTH) {
        __syncthreads();
        load_tile<DEPTH>(k, keys + chunk * BT * size.KP, size.KP, first);
        float before[SHARE], sums[SHARE] = {};
#pragma unroll
        for (int s = 0; s < SHARE; s++) {
          before[s] = holds(first + own + s) ? final_state[start + (first + own + s) * size.V] : 0;
        }
        __syncthreads();
#pragma unroll 8
        for (int t = 0; t < BT; t++) {
#pragma unroll
          for (int s = 0; s < SHARE; s++) sums[s] = fmaf(k[t][own + s], rows[t][lane], sums[s]);
        }
#pragma unroll
        for (int s = 0; s < SHARE; s++) {
          if (holds(first + own + s))
            final_state[start + (first + own + s) * size.V] = fmaf(before[s], decay, sums[s]);
        }
      }
    }
  }
}

template <class T>
void module_5(ow::Stream &stream, sizes size, const float *queries, const float *keys,
              const float *values, const float *since_start, const float *between,
              const float *solver, const float *state, float *recalled, float *updates,
              float *final_state) {
  launch_items(stream, scan_kernel, size.B * size.H * ow_ceil_div(size.VP, WIDTH), WARPS, size,
               queries, keys, values, since_start, between, solver, state, recalled, updates,
               final_state);
}
