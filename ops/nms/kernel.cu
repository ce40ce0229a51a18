// Each box counts those with a higher score, which sorts them. A bit for each pair then says
// whether the earlier box suppresses the later, and one block walks through those bits, 32 boxes at
// a time.
#include "opwright/cuda/custom.cuh"

using ow_vec = float;
#include "overlap.h"

__global__ void sort_by_score(const float *scores, int64_t n, int64_t *order) {
  OW_GRID_STRIDE(k, n) {
    const uint32_t own = ow::order_of(scores[k]);
    int64_t rank = 0;
    for (int64_t j = 0; j < n; j++)
      rank += j < k ? ow::order_of(scores[j]) >= own : ow::order_of(scores[j]) > own;
    order[rank] = k;
  }
}

__global__ void compare(const box *boxes, const int64_t *order, int64_t n, int64_t words,
                        double threshold, uint32_t *suppresses) {
  OW_GRID_STRIDE(index, n * words) {
    int64_t word = index;
    const int64_t k = ow::take_digit(word, n);
    const box own = boxes[order[k]];
    uint32_t bits = 0;
    for (int64_t j = max(32 * word, k + 1); j < min(32 * word + 32, n); j++)
      bits |= uint32_t(overlap_of(own, boxes[order[j]]) > threshold) << j % 32;
    suppresses[k * words + word] = bits;
  }
}

__global__ void walk(const uint32_t *suppresses, const int64_t *order, int64_t n, int64_t words,
                     uint32_t *gone, int64_t *out, int64_t *total) {
  int64_t count = 0;
  for (int64_t word = 0; word < words; word++) {
    uint32_t bits = gone[word];
    for (int64_t k = 32 * word; k < min(32 * word + 32, n); k++) {
      if (bits >> k % 32 & 1) continue;
      bits |= suppresses[k * words + word];
      for (int64_t later = word + 1 + threadIdx.x; later < words; later += blockDim.x)
        gone[later] |= suppresses[k * words + later];
      if (threadIdx.x == 0) out[count] = order[k];
      count++;
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) *total = count;
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *boxes, const ow_tensor *scores, double threshold,
             const ow_tensor *out, int64_t *count) {
  const int64_t n = ow_size(boxes, 0), words = ow_ceil_div(n, 32);
  int64_t *order = stream.scratch<int64_t>(n);
  uint32_t *suppresses = stream.scratch<uint32_t>(n * words);
  stream.launch(sort_by_score, ow::grid_for(n, 64), static_cast<const T *>(scores->data), n, order);
  stream.launch(compare, ow::grid_for(n * words), static_cast<const box *>(boxes->data), order, n,
                words, threshold, suppresses);
  const unsigned threads = ow_min_i64(ow_round_up(words, 32), 256);
  stream.launch(walk, {dim3(1), dim3(threads)}, suppresses, order, n, words,
                stream.zeros<uint32_t>(words), static_cast<int64_t *>(out->data), count);
}
