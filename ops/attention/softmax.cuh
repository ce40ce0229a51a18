// A tile of scores, and the online softmax over such tiles.
#ifndef OPS_ATTENTION_SOFTMAX_CUH_
#define OPS_ATTENTION_SOFTMAX_CUH_

#include "tiles.cuh"

// The scores of the block's own rows, which are queries or else keys, with -inf for removed pairs.
// If that is all of them, it reads no tile and returns false. The whole block must call it.
template <bool owns_queries, class T>
OW_DEVICE bool score(Scores &scores, const Problem &p, const Rows &mask, Tile<T> &own,
                     int64_t own_first, Tile<T> &other, int64_t first) {
  Scores bias;
  if constexpr (owns_queries) {
    UNROLLED(r, THREAD_ROWS) {
      const Bias<T> of(p, mask, own_first + own_row(r));
      UNROLLED(c, THREAD_COLUMNS) bias[r][c] = of(first + score_column(c));
    }
  } else {
    UNROLLED(c, THREAD_COLUMNS) {
      const Bias<T> of(p, mask, first + score_column(c));
      UNROLLED(r, THREAD_ROWS) bias[r][c] = of(own_first + own_row(r));
    }
  }
  bool any = false;
  EACH_SCORE(r, c) any |= bias[r][c] != -INFINITY;
  if (!__syncthreads_or(any)) return false;
  dot(scores, own, own_first, other, first);
  EACH_SCORE(r, c) {
    scores[r][c] = bias[r][c] == -INFINITY ? -INFINITY : fmaf(scores[r][c], p.scale, bias[r][c]);
  }
  return true;
}

// One query's. The peak starts above -inf, so that a masked prefix gives no inf - inf.
struct Softmax {
  float peak = -FLT_MAX;
  float total = 0;  // of e^(score - peak); this lane's part until finish()

  // Gives the weights under the new peak, and returns the factor for what was summed before.
  // The whole warp must call this, and finish().
  OW_DEVICE float update(float (&weights)[THREAD_COLUMNS], const float (&scores)[THREAD_COLUMNS]) {
    const float before = peak;
    UNROLLED(c, THREAD_COLUMNS) peak = fmaxf(peak, scores[c]);
    peak = ow::warp_reduce(peak, ow::Max(), ROW_LANES);
    const float rescale = expf(before - peak);
    total *= rescale;
    UNROLLED(c, THREAD_COLUMNS) total += weights[c] = expf(scores[c] - peak);
    return rescale;
  }

  OW_DEVICE void finish() { total = ow::warp_reduce(total, ow::Sum(), ROW_LANES); }

  // A query with no key left gives zeros.
  OW_DEVICE float inverse() const { return total == 0 ? 0 : 1 / total; }
};

#endif
