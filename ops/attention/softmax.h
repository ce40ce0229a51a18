// What turns products into weights: the mask's bias, and the exponential.
#ifndef OPS_ATTENTION_SOFTMAX_H_
#define OPS_ATTENTION_SOFTMAX_H_

#include <float.h>

#include "rows.h"

// A peak starts here and not at -inf, so that a masked prefix gives no inf - inf.
#define LOWEST _Generic((ow_real)0, float: -FLT_MAX, double: -DBL_MAX)

// e^x for x <= 0, without ow_exp's branch: a result below the normal range is zero. The clamp gives
// the one power of two whose exponent field is empty.
OW_INLINE ow_vec exp_nonpositive(ow_vec x) {
  typedef OW_VECTOR(__typeof__(_Generic((ow_real)0, float: (uint32_t)0, double: (uint64_t)0))) bits;
  enum { MANTISSA = _Generic((ow_real)0, float: FLT_MANT_DIG, double: DBL_MANT_DIG) - 1 };
  ow_vec power, clamped = ow_greater(ow_splat(_Generic((ow_real)0, float: -88, double: -709)), x);
  const ow_vec rest = OW_BY_PRECISION(ow_exp_reduced, x)(clamped, &power);
  return rest * (ow_vec)(((bits)power << MANTISSA) + (bits)ow_splat(1));
}

// A bias of -inf removes a key even if its score is NaN.
OW_INLINE ow_vec biased(ow_vec score, ow_vec bias) {
  return ow_select(bias == -INFINITY, bias, score + bias);
}

OW_INLINE ow_vec load_flags(const uint8_t *row, int64_t step, ow_index i) {
  ow_mask flags = (ow_vec){} != 0;
  if (__builtin_expect(step == 1 && i.count == OW_LANES, true)) {
    OW_UNROLLED(l, OW_LANES) flags[l] = row[i.offset + l];
  } else {
    for (int l = 0; l < i.count; l++) flags[l] = row[(i.offset + l) * step];
  }
  return ow_select(flags == 0, ow_splat(-INFINITY), ow_splat(0));
}

// What is known of the rows of bias read so far.
typedef struct {
  int64_t count;    // all later keys are removed
  bool is_nonzero;  // whether any bias is not zero
} mask_summary;

// Reads a row of the mask, for `count` keys from `first`, as what to add to the scores.
static void read_bias(ow_real *bias, const ow_tensor *mask, const void *row, int64_t first,
                      int64_t count, mask_summary *summary) {
  const int64_t step = stride_of(mask, -1);
  const bool is_bool = mask->dtype == ow_bool8;
  const void *start = (const char *)row + first * step * mask->itemsize;
  // The next tile's part.
  prefetch((const char *)start + count * mask->itemsize, count * mask->itemsize);
  ow_mask nonzero = (ow_vec){} != 0;
  OW_FOR(i, ow_row_of(count), ({
           const ow_vec x = is_bool ? load_flags(start, step, i) : load_strided(start, step, i);
           nonzero |= x != 0;
           put(bias + i.offset, x);
         }));
  summary->is_nonzero |= ow_any((ow_vi32)nonzero);
  // The last vector's padding must not count as keys that are kept.
  for (int64_t j = count; j % OW_LANES; j++) bias[j] = -INFINITY;
  for (int64_t at = ow_round_up(count, OW_LANES); at > summary->count; at -= OW_LANES) {
    if (ow_any((ow_vi32)(get(bias + at - OW_LANES) != -INFINITY))) {
      summary->count = ow_min_i64(at, count);
    }
  }
}

#endif
