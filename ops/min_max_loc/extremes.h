// The least and the greatest value of each channel. NaN is passed over.
#ifndef OPS_MIN_MAX_LOC_EXTREMES_H_
#define OPS_MIN_MAX_LOC_EXTREMES_H_

#include "ops/histogram/bands.h"
#include "opwright/image/arithmetic.h"
#include "opwright/image/order.h"

// `low` is above `high` if there was no number.
typedef struct {
  ow_t low, high;
} range;

// `kept` is never NaN.
#if OW_FLOATING
static const range NO_RANGE = {INFINITY, -INFINITY};
#ifdef OW_TARGET_AVX512
OW_KERNEL ow_vec lower(ow_vec v, ow_vec kept) { return _mm512_min_ps(v, kept); }
#else
OW_KERNEL ow_vec lower(ow_vec v, ow_vec kept) { return ow_px_lesser_f32(v, kept); }
#endif
OW_KERNEL ow_vec higher(ow_vec v, ow_vec kept) { return ow_greater_f32(v, kept); }
#else
static const range NO_RANGE = {(ow_t)-1, 0};
OW_KERNEL ow_vec lower(ow_vec v, ow_vec kept) { return ow_lower(v, kept); }
OW_KERNEL ow_vec higher(ow_vec v, ow_vec kept) { return ow_higher(v, kept); }
#endif

OW_KERNEL range widened(range kept, range other) {
  return (range){other.low < kept.low ? other.low : kept.low,
                 other.high > kept.high ? other.high : kept.high};
}

OW_KERNEL range range_of_lanes(ow_vec low, ow_vec high) {
  ow_vi32 words;
  OW_UNROLLED(k, OW_LANES_F32) words[k] = k;
  OW_UNROLLED(level, __builtin_ctz(OW_LANES_F32)) {
    low = lower((ow_vec)__builtin_shuffle((ow_vi32)low, words ^ 1 << level), low);
    high = higher((ow_vec)__builtin_shuffle((ow_vi32)high, words ^ 1 << level), high);
  }
  range found = NO_RANGE;
  OW_UNROLLED(k, OW_LANES / OW_LANES_F32) found = widened(found, (range){low[k], high[k]});
  return found;
}

// Sets one of `ranges` for each channel of `x`, which is interleaved.
OW_OUTLINE void find_ranges(ow_image x, range *ranges) {
  const int64_t length = x.width * x.channels;
  ow_vec lows[VECTORS], highs[VECTORS];
  OW_UNROLLED(k, VECTORS) lows[k] = ow_splat(NO_RANGE.low), highs[k] = ow_splat(NO_RANGE.high);
  ow_t short_row[PERIOD];
  for (int64_t y = 0; y < x.height; y++) {
    const ow_t *row = ow_image_row(x, y);
    if (length < PERIOD) {  // it is repeated to fill a block
      memcpy(short_row, row, length * sizeof *row);
      for (int64_t n = length; n < PERIOD; n *= 2)
        memcpy(short_row + n, short_row, ow_min_i64(n, PERIOD - n) * sizeof *row);
      row = short_row;
    }
    FOR_BLOCKS(at, row, ow_max_i64(length, PERIOD), x.channels) {
      ow_read_ahead(row + at, PERIOD * sizeof *row);
      OW_UNROLLED(k, VECTORS) {
        const ow_vec v = ow_load(row, ((ow_index){at + k * OW_LANES, OW_LANES}));
        lows[k] = lower(v, lows[k]), highs[k] = higher(v, highs[k]);
      }
    }
  }
  for (int c = 0; c < x.channels; c++) {
    ow_vec low = ow_splat(NO_RANGE.low), high = ow_splat(NO_RANGE.high);
    OW_UNROLLED(k, VECTORS) {
      const ow_mask is_own = channel_of_lanes(k, x.channels) == (int8_t)c;
      low = ow_select(is_own, lower(lows[k], low), low);
      high = ow_select(is_own, higher(highs[k], high), high);
    }
    ranges[c] = range_of_lanes(low, high);
  }
}

#endif
