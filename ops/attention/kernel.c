// out = softmax(q k^T * scale + mask) v, by flash attention: the scores exist a tile of keys at a
// time. An online softmax keeps each query's peak score, and rescales its sums when that rises:
//
//   rescale = e^(old peak - peak)       weights = e^(scores - peak)
//   total = total * rescale + sum(weights)       sums = sums * rescale + weights v
//
// After the last tile, out = sums / total. There are two schedules:
//
//   prefill.h  Many queries. Threads take panels of them, and both products are small GEMMs.
//   decode.h   Few queries. Threads take splits of the keys, whose results are then merged.
#include "decode.h"
#include "prefill.h"

// The two round differently, so the choice depends on the sizes alone.
enum { FEW_POSITIONS = 2, FEW_QUERIES = 12 };

OW_KERNEL void kernel(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v, bool causal,
                      const ow_value *scale, const ow_tensor *mask, const ow_tensor *out) {
  const problem p = problem_of(q, k, v, causal, scale, mask);
  if (ow_size(q, -2) <= FEW_POSITIONS || p.queries <= FEW_QUERIES) decode(&p, out);
  else prefill(&p, out);
}
