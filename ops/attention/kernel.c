// softmax(q k^T * scale + mask) v, a tile of scores at a time.
#include "decode.h"
#include "prefill.h"

// The two paths round differently, so the choice depends on the sizes alone.
enum { FEW_POSITIONS = 2, FEW_QUERIES = 12 };

OW_KERNEL void kernel(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v, bool causal,
                      const ow_value *scale, const ow_tensor *mask, const ow_tensor *out) {
  const problem p = problem_of(q, k, v, causal, scale, mask);
  if (ow_size(q, -2) <= FEW_POSITIONS || p.queries <= FEW_QUERIES) decode(&p, out);
  else prefill(&p, out);
}
