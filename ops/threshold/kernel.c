// Each channel has a rule, from the given level or from its histogram. A row is taken as plain
// elements, and each lane follows the rule of its channel.
#include "levels.h"
#include "ops/histogram/counting.h"

#define OW_IS_LIGHT

typedef struct {
  int channels;  // that were counted
  uint32_t counts[4][LEVELS];
} statistic;

OW_KERNEL void measure(ow_band band, ow_image x, int64_t level, int mode, int64_t value, int method,
                       statistic *part) {
  if (method == METHOD_FIXED) return;
  count_levels(rows_of(band, x), part->counts + x.first_channel);
  part->channels += x.channels;
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  add_counts(total->counts, later->counts, later->channels);
}

// A rule in each lane.
typedef struct {
  ow_vec level, keep_above, fill_above, keep_rest, fill_rest;
} rules;

OW_KERNEL void set_lanes(rules *all, ow_mask lanes, rule own) {
  all->level |= (ow_vec)lanes & own.level;
  all->keep_above |= (ow_vec)lanes & own.above.keep;
  all->fill_above |= (ow_vec)lanes & own.above.fill;
  all->keep_rest |= (ow_vec)lanes & own.rest.keep;
  all->fill_rest |= (ow_vec)lanes & own.rest.fill;
}

OW_KERNEL void apply(ow_t *to, const ow_t *from, ow_index i, const rules *r) {
  const ow_vec v = ow_load(from, i);
  const ow_vec above = (v & r->keep_above) | r->fill_above,
               rest = (v & r->keep_rest) | r->fill_rest;
  ow_store(to, i, ow_select(v > r->level, above, rest));
}

// Vector k of a block follows `block[k * step]`. The step is a constant: with 0, the one rule stays
// in registers.
OW_KERNEL void apply_to_band(ow_band band, ow_image x, ow_image out, const rules *block, int step) {
  ow_join_rows(&band, &x, 1, &out, 1);
  const int64_t length = x.width * x.channels;
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_t *from = ow_image_row(x, y);
    ow_t *to = ow_image_row(out, y);
    if (length < PERIOD) {
      OW_UNROLLED(k, VECTORS) {
        const int left = length - k * OW_LANES;
        if (left > 0)
          apply(to, from, (ow_index){k * OW_LANES, ow_min_i64(left, OW_LANES)}, &block[k * step]);
      }
      continue;
    }
    FOR_BLOCKS(at, to, length, x.channels) {
      ow_read_ahead(from + at, PERIOD), ow_read_ahead(to + at, PERIOD);
      OW_UNROLLED(k, VECTORS) {
        apply(to, from, (ow_index){at + k * OW_LANES, OW_LANES}, &block[k * step]);
      }
    }
  }
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, int64_t level, int mode,
                      int64_t value, int method, ow_image out) {
  rules block[VECTORS] = {0};
  for (int c = 0; c < x.channels; c++) {
    if (method != METHOD_FIXED) level = chosen_level(total->counts[x.first_channel + c], method);
    const rule own = rule_of(mode, level, value);
    OW_UNROLLED(k, VECTORS) set_lanes(&block[k], channel_of_lanes(k, x.channels) == (int8_t)c, own);
  }
  if (method == METHOD_FIXED || x.channels != 3) apply_to_band(band, x, out, block, 0);
  else apply_to_band(band, x, out, block, 1);
}
