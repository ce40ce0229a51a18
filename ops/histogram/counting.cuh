// The histogram of each channel. A block counts its part in shared memory, with a thread for each
// level.
#ifndef OPS_HISTOGRAM_COUNTING_CUH_
#define OPS_HISTOGRAM_COUNTING_CUH_

#include "ops/histogram/parts.cuh"

constexpr int LEVELS = 256;

struct CountLevels {
  static constexpr int BLOCKS = 2;
  ImageParts<uint8_t> parts;
  ow::Tables<int64_t> totals;  // [C, LEVELS]

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ unsigned counts[4][LEVELS];
    const int channels = parts.x.channels;
    OW_BLOCK_STRIDE(part, block, parts.count()) {
      for (int c = 0; c < channels; c++) counts[c][threadIdx.x] = 0;
      __syncthreads();
      parts.for_each_run(part, [&](const Pixels<uint8_t> &run, int64_t, int count) {
#pragma unroll
        for (int c = 0; c < 4; c++) {
          if (c >= channels) continue;
#pragma unroll
          for (int k = 0; k < parts.N; k++) {
            if (k < count) atomicAdd(&counts[c][run.of[c][k]], 1);
          }
        }
      });
      __syncthreads();
      for (int c = 0; c < channels; c++)
        atomicAdd(as_atomic(totals(part / parts.each, c, threadIdx.x)), counts[c][threadIdx.x]);
    }
  }
};

#endif
