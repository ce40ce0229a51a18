// uint16 and float32: down into a line of wide sums, then across it. Each sum starts at the centre
// and adds the two taps at each distance before it weighs them. CUDA keeps to that order.
#ifndef OPS_GAUSSIAN_BLUR_WIDE_H_
#define OPS_GAUSSIAN_BLUR_WIDE_H_

#include "opwright/image/stencil.h"
#include "weights.h"

enum { LANES = OW_LANES_F32, BLOCK = 4 * LANES };

#if OW_FLOATING
typedef float down_t, wide_t;
typedef ow_vf32 down_sums, across_sums;

OW_KERNEL down_sums load_pixels(const ow_t *from, int count) { return ow_load_f32(from, count); }
OW_KERNEL down_sums add_down(down_sums taps, down_t weight, down_sums sums) {
  return ow_fma_f32(taps, ow_splat_f32(weight), sums);
}
OW_KERNEL void store_wide(wide_t *to, down_sums sums) { ow_store_f32(to, LANES, sums); }
OW_KERNEL across_sums add_across(across_sums taps, wide_t weight, across_sums sums) {
  return add_down(taps, weight, sums);
}
OW_KERNEL void store_pixels(ow_t *to, int count, const across_sums *sums) {
  ow_store_f32(to, count, *sums);
}
#else
// Sums down fit 32 bits, and are kept less 2^31, as only signed ones convert quickly. Sums across
// have 48 bits, which a double holds exactly.
typedef uint32_t down_t;
typedef double wide_t;
typedef ow_vu32 down_sums;
typedef ow_vf64 across_sums;
typedef union {
  double all __attribute__((vector_size(LANES * sizeof(double))));
  across_sums halves[2];
} doubles;

OW_KERNEL down_sums load_pixels(const ow_t *from, int count) {
  return ow_extend_u16(ow_load_half(from, count));
}
OW_KERNEL down_sums add_down(down_sums taps, down_t weight, down_sums sums) {
  return taps * weight + sums;
}
OW_KERNEL void store_wide(wide_t *to, down_sums sums) {
  const doubles wide = {
      __builtin_convertvector((ow_vi32)(sums ^ 0x80000000), __typeof__(wide.all))};
  ow_store_f64(to, LANES / 2, wide.halves[0]);
  ow_store_f64(to + LANES / 2, LANES / 2, wide.halves[1]);
}
OW_KERNEL across_sums add_across(across_sums taps, wide_t weight, across_sums sums) {
  return taps * weight + sums;
}
// Beside 2^52, a double's bits are the integer itself, and its upper word has the pixel.
OW_KERNEL void store_pixels(ow_t *to, int count, const across_sums *sums) {
  const double offset = 0x1p52 + 0x1p47 + 0x1p31;
  ow_vu32 upper;
#pragma GCC unroll 16
  for (int k = 0; k < LANES; k++) upper[k] = 2 * k + 1;
  const ow_vu32 words =
      __builtin_shuffle((ow_vu32)(sums[0] + offset), (ow_vu32)(sums[1] + offset), upper);
  ow_store_half(to, count, ow_truncate_u32(words & 0xffff));
}
#endif

enum { PARTS = sizeof(wide_t) / 4, PART = LANES / PARTS };

typedef struct {
  int above, side;
  down_t down[MOST_RADIUS + 1];
  wide_t across[MOST_RADIUS + 1];
} wide_plan;

static const wide_plan *plan_wide(const bell *down, const bell *across) {
  wide_plan *plan = ow_scratch(wide_plan, 1);
  plan->above = down->radius, plan->side = across->radius;
  for (int j = 0; j <= down->radius; j++) plan->down[j] = down->at[j];
  for (int j = 0; j <= across->radius; j++) plan->across[j] = across->at[j];
  return plan;
}

// Some vectors of `count` elements each, from `at` on. rows[0] is the middle row.
OW_KERNEL void sum_down(wide_t *line, void *const *rows, int64_t at, int vectors, int count,
                        const wide_plan *plan) {
  down_sums sums[BLOCK / LANES];
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++)
    sums[v] = load_pixels((ow_t *)rows[0] + at + v * LANES, count) * plan->down[0];
  for (int j = 1; j <= plan->above; j++) {
    const ow_t *up = (ow_t *)rows[-j] + at, *down = (ow_t *)rows[j] + at;
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
      const down_sums taps =
          load_pixels(up + v * LANES, count) + load_pixels(down + v * LANES, count);
      sums[v] = add_down(taps, plan->down[j], sums[v]);
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++) store_wide(line + at + v * LANES, sums[v]);
}

OW_KERNEL across_sums load_wide(const wide_t *from) {
  return (across_sums)ow_load_lanes(from, PART, sizeof *from);
}

OW_KERNEL void sum_across(ow_t *to, const wide_t *line, int channels, int vectors, int count,
                          const wide_plan *plan) {
  across_sums sums[BLOCK / PART];
#pragma GCC unroll 8
  for (int v = 0; v < vectors * PARTS; v++) sums[v] = load_wide(line + v * PART) * plan->across[0];
  for (int j = 1; j <= plan->side; j++) {
    const wide_t *left = line - j * channels, *right = line + j * channels;
#pragma GCC unroll 8
    for (int v = 0; v < vectors * PARTS; v++)
      sums[v] = add_across(load_wide(left + v * PART) + load_wide(right + v * PART),
                           plan->across[j], sums[v]);
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; v++) store_pixels(to + v * LANES, count, sums + v * PARTS);
}

// The rows that a strip's window spans stay in the second-level cache.
enum { WINDOW_BYTES = 192 * 1024 };

static void blur_wide_strip(ow_band band, ow_image x, int64_t left, int64_t right, ow_image out) {
  const wide_plan *plan = band.plan;
  const ow_stretch s =
      ow_stretch_of(x, left - plan->side, right + plan->side, OW_BORDER_REFLECT101);
  void **rows =
      ow_bordered_rows(x, band.begin - plan->above, band.end + plan->above, OW_BORDER_REFLECT101);
  const int64_t length = (right - left) * x.channels, end = s.first + s.inside;
  const int unused = -s.lead & (LANES - 1);  // so that the sums down are stored aligned
  wide_t *line = ow_scratch_line((unused + s.length) * sizeof(wide_t));
  memset(line, 0, (unused + s.length) * sizeof(wide_t) + OW_LINE_SLACK);
  line += unused;
  wide_t *as_row = line + s.lead - s.first;
  const wide_t *centres = line + plan->side * x.channels;
  for (int64_t y = band.begin; y < band.end; y++) {
    void *const *middle = rows + y - band.begin + plan->above;
    int64_t at = s.first;
    for (; at + BLOCK <= end; at += BLOCK) sum_down(as_row, middle, at, BLOCK / LANES, LANES, plan);
    for (; at < end; at += LANES)
      sum_down(as_row, middle, at, 1, ow_min_i64(end - at, LANES), plan);
    // What a margin reflects is no further from the edge than the margin is wide: it is in the
    // line.
    ow_fill_margins(line, as_row, s, sizeof *line);
    ow_t *to = (ow_t *)ow_image_row(out, y) + left * x.channels;
    for (at = 0; at + BLOCK <= length; at += BLOCK)
      sum_across(to + at, centres + at, x.channels, BLOCK / LANES, LANES, plan);
    for (; at < length; at += LANES)
      sum_across(to + at, centres + at, x.channels, 1, ow_min_i64(length - at, LANES), plan);
  }
}

static void blur_wide(ow_band band, ow_image x, ow_image out) {
  const wide_plan *plan = band.plan;
  const int64_t cached = WINDOW_BYTES / (2 * plan->above + 4) / ow_pixel_bytes(x);
  const int64_t width = ow_strip_width(x, ow_max_i64(cached, 8 * plan->side + BLOCK));
  for (int64_t left = 0; left < x.width; left += width)
    blur_wide_strip(band, x, left, ow_min_i64(left + width, x.width), out);
}

#endif
