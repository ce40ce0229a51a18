// The online softmax over tiles of scores. LANES neighbouring lanes share a query.
#ifndef OPS_ATTENTION_SOFTMAX_CUH_
#define OPS_ATTENTION_SOFTMAX_CUH_

#include <float.h>

#include "problem.cuh"

// e^x for results of type T. In a half type, the product's rounding is far below the result's.
template <class T>
OW_DEVICE float power(float x) {
  return sizeof(T) == 2 ? exp2f(x * float(M_LOG2E)) : expf(x);
}

// One query's. The peak starts above -inf, so that a masked prefix gives no inf - inf.
struct Softmax {
  float peak = -FLT_MAX;
  float total = 0;  // of e^(score - peak); this lane's part until finish()

  // Gives the weights under the new peak, and returns the factor for what was summed before.
  // The whole warp must call this, and finish().
  template <class T, int LANES, int N>
  OW_DEVICE float update(float (&weights)[N], const float (&scores)[N]) {
    const float before = peak;
    UNROLLED(c, N) peak = fmaxf(peak, scores[c]);
    peak = ow::warp_reduce(peak, ow::Max(), LANES);
    const float rescale = power<T>(before - peak);
    float added = 0;
    UNROLLED(c, N) added += weights[c] = power<T>(scores[c] - peak);
    total = fmaf(total, rescale, added);
    return rescale;
  }

  OW_DEVICE void finish(int lanes) { total = ow::warp_reduce(total, ow::Sum(), lanes); }

  // A query with no key left gives zeros.
  OW_DEVICE float inverse() const { return total == 0 ? 0 : 1 / total; }
};

#endif
