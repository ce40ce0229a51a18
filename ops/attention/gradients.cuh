// What the backward kernels have in common, with and without the tensor cores.
#ifndef OPS_ATTENTION_GRADIENTS_CUH_
#define OPS_ATTENTION_GRADIENTS_CUH_

#include "softmax.cuh"

// What the first kernel finds for each query.
struct alignas(16) RowStats {
  float peak, inverse, delta;

  // Turns a score into its weight, and the weight's gradient into the score's.
  template <class T>
  OW_DEVICE void differentiate(float &score, float &grad) const {
    const bool removed = score == -INFINITY;
    score = removed ? 0 : power<T>(score - peak) * inverse;
    grad = removed ? 0 : score * (grad - delta);
  }
};

// Finds those over tiles of a query's scores, and of its weights' gradients. The whole warp must
// call both functions.
template <class T, int LANES>
struct StatsSum {
  Softmax softmax;
  float delta = 0;

  template <int N>
  OW_DEVICE void add(const float (&scores)[N], const float (&grads)[N]) {
    float weights[N], added = 0;
    const float rescale = softmax.update<T, LANES>(weights, scores);
    UNROLLED(c, N) if (scores[c] != -INFINITY) added = fmaf(weights[c], grads[c], added);
    delta = fmaf(delta, rescale, added);
  }

  OW_DEVICE RowStats finish() {
    softmax.finish(LANES);
    return {softmax.peak, softmax.inverse(),
            ow::warp_reduce(delta, ow::Sum(), LANES) * softmax.inverse()};
  }
};

struct Gradients {
  Operand given, q, k, v;
  RowStats *row_stats;

  // A query beyond the tensor has only removed scores, so any stats will do.
  OW_DEVICE RowStats stats_of(int64_t group, int64_t query) const {
    return row_stats[group * q.rows + min(query, q.rows - 1)];
  }
};

#endif
