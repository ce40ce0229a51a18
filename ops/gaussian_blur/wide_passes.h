// uint16 and float32: down into a line of sums, then across it. Each sum starts at the centre, and
// adds the two taps at each distance before it weighs them. CUDA keeps to that order.
#ifndef OPS_GAUSSIAN_BLUR_WIDE_PASSES_H_
#define OPS_GAUSSIAN_BLUR_WIDE_PASSES_H_

#include "opwright/image/stencil.h"
#include "sums.h"
#include "weights.h"

// The rows that a strip's window spans stay in the second-level cache.
enum { VECTORS = 4, BLOCK = VECTORS * LANES, WINDOW_BYTES = 192 * 1024 };

typedef struct {
  int above, side;
  bool in_doubles;  // whether the line is
  sum_t down[MOST_RADIUS + 1], across[MOST_RADIUS + 1];
  double across_doubles[MOST_RADIUS + 1];
} wide_plan;

static bool is_in_256ths(const kernel_1d *g) {
  int all = 0;
  for (int j = 0; j <= g->radius; j++) all |= (int)g->at[j];
  return all % 256 == 0;
}

static const wide_plan *plan_wide(const kernel_1d *down, const kernel_1d *across) {
  wide_plan *plan = ow_scratch(wide_plan, 1);
  plan->above = down->radius, plan->side = across->radius;
  plan->in_doubles = !OW_FLOATING && !(is_in_256ths(down) && is_in_256ths(across));
  const int unit = OW_FLOATING || plan->in_doubles ? 1 : 256;
  for (int j = 0; j <= down->radius; j++) plan->down[j] = down->at[j] / unit;
  for (int j = 0; j <= across->radius; j++)
    plan->across[j] = (plan->across_doubles[j] = across->at[j]) / unit;
  return plan;
}

// Sets `vectors` sums, where tap(j, v) is vector v at distance j.
#define SUM_TAPS(totals, vectors, radius, weights, tap, add_weighted)          \
  OW_UNROLLED(v, vectors) totals[v] = tap(0, v) * weights[0];                  \
  _Pragma("GCC unroll 2") for (int j = 1; j <= (radius); j++) {                \
    OW_UNROLLED(v, vectors) {                                                  \
      totals[v] = add_weighted(tap(-j, v) + tap(j, v), weights[j], totals[v]); \
    }                                                                          \
  }

// Some vectors of `count` elements each, from `at` on. rows[0] is the middle row.
OW_KERNEL void sum_down(int64_t at, int vectors, int count, int radius, void *line,
                        void *const *rows, const wide_plan *plan) {
#define PIXELS(j, v) load_pixels((ow_t *)rows[j] + at + v * LANES, count)
  sums totals[VECTORS];
  SUM_TAPS(totals, vectors, radius, plan->down, PIXELS, weigh);
  OW_UNROLLED(v, vectors) {
    if (!OW_FLOATING && plan->in_doubles) store_doubles((double *)line + at + v * LANES, totals[v]);
    else ow_store_lanes((sum_t *)line + at + v * LANES, LANES, sizeof(sum_t), (ow_vu8)totals[v]);
  }
}

OW_KERNEL void sum_across(int64_t at, int vectors, int count, int radius, ow_t *to,
                          const sum_t *line, int64_t channels, const wide_plan *plan) {
#define SUMS(j, v) (sums) ow_load_lanes(line + at + j * channels + v * LANES, LANES, sizeof *line)
  sums totals[VECTORS];
  SUM_TAPS(totals, vectors, radius, plan->across, SUMS, weigh);
  OW_UNROLLED(v, vectors) store_pixels(to + at + v * LANES, count, totals[v]);
}

OW_KERNEL void sum_doubles(int64_t at, int vectors, int count, int radius, ow_t *to,
                           const double *line, int64_t channels, const wide_plan *plan) {
#define DOUBLES(j, v) ow_load_f64(line + at + j * channels + v * LANES / 2, LANES / 2)
#define WEIGH_EXACTLY(taps, weight, so_far) ((taps) * weight + so_far)
  ow_vf64 totals[2 * VECTORS];
  SUM_TAPS(totals, 2 * vectors, radius, plan->across_doubles, DOUBLES, WEIGH_EXACTLY);
  OW_UNROLLED(v, vectors) {
    round_doubles(to + at + v * LANES, count, totals[2 * v], totals[2 * v + 1]);
  }
}

OW_KERNEL void prefetch(const ow_t *row, int64_t at) {
#pragma GCC unroll 4
  for (int byte = 0; byte < BLOCK * sizeof(ow_t); byte += 64)
    ow_row_prefetch(row, at * sizeof(ow_t) + byte);
}

// Calls a sum for the elements from `begin` to `end`, and fetches those of the row `upcoming`. The
// last block overlaps the one before.
#define FOR_BLOCKS(sum, begin, end, radius, upcoming, ...)                  \
  if (end - begin >= BLOCK)                                                 \
    OW_UNROLL_FOR(                                                          \
        r, radius, 1, 2, for (int64_t at = begin; at < end; at += BLOCK) {  \
          prefetch(upcoming, at);                                           \
          sum(ow_min_i64(at, end - BLOCK), VECTORS, LANES, r, __VA_ARGS__); \
        });                                                                 \
  else                                                                      \
    for (int64_t at = begin; at < end; at += LANES)                         \
    sum(at, 1, ow_min_i64(end - at, LANES), radius, __VA_ARGS__)

static void wide_vertical(void *restrict line, void *const *restrict rows, int64_t begin,
                          int64_t end, const wide_plan *restrict plan, const ow_t *upcoming) {
  FOR_BLOCKS(sum_down, begin, end, plan->above, upcoming, line, rows, plan);
}

static void wide_horizontal(ow_t *restrict to, const void *line, int64_t length, int channels,
                            const wide_plan *restrict plan, const ow_t *upcoming) {
  if (!OW_FLOATING && plan->in_doubles) {
    FOR_BLOCKS(sum_doubles, 0, length, plan->side, upcoming, to, line, channels, plan);
  } else {
    FOR_BLOCKS(sum_across, 0, length, plan->side, upcoming, to, line, channels, plan);
  }
}

static void blur_wide_strip(ow_band band, ow_image x, int64_t left, int64_t right, ow_image out) {
  const wide_plan *plan = band.plan;
  const ow_stretch s =
      ow_stretch_of(x, left - plan->side, right + plan->side, OW_BORDER_REFLECT101);
  void **rows = ow_bordered_rows(x, band.begin - plan->above, band.end + plan->above + 1,
                                 OW_BORDER_REFLECT101);
  const int size = !OW_FLOATING && plan->in_doubles ? sizeof(double) : sizeof(sum_t);
  const int unused = -s.lead & (LANES - 1);  // so that the sums down are stored aligned
  char *line = (char *)ow_scratch_line((unused + s.length) * size) + unused * size;
  memset(line + s.length * size, 0, OW_LINE_SLACK);  // stray denormals would be slow
  char *as_row = line + (s.lead - s.first) * size;
  for (int64_t y = band.begin; y < band.end; y++) {
    void *const *middle = rows + y - band.begin + plan->above;
    ow_t *to = ow_image_row(out, y);
    wide_vertical(as_row, middle, s.first, s.first + s.inside, plan, to);
    // What a margin reflects is as near the edge as the margin is wide, so it is in the line.
    if (size == sizeof(double)) ow_fill_margins(line, as_row, s, sizeof(double));
    else ow_fill_margins(line, as_row, s, sizeof(sum_t));
    wide_horizontal(to + left * x.channels, line + plan->side * x.channels * size,
                    (right - left) * x.channels, x.channels, plan,
                    (ow_t *)middle[plan->above + 1] + s.first);
  }
}

OW_KERNEL int64_t widest_wide_strip(const wide_plan *plan, ow_image x) {
  const int64_t cached = WINDOW_BYTES / (2 * plan->above + 4) / ow_pixel_bytes(x);
  return ow_max_i64(cached, 8 * plan->side + BLOCK);
}

#endif
