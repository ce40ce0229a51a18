// uint8. The sums are exact in any order, so this goes across first, where pixels are narrow, and
// each multiplication takes two taps. A vector's even and odd pixels are summed apart.
#ifndef OPS_GAUSSIAN_BLUR_UINT8_PASSES_H_
#define OPS_GAUSSIAN_BLUR_UINT8_PASSES_H_

#include "opwright/image/arithmetic.h"
#include "opwright/image/stencil.h"
#include "weights.h"

// The ring of a strip stays in the second-level cache.
enum { RING_BYTES = 192 * 1024, LEAST_STRIP = 256 };

// Taps 2j and 2j + 1, in every pair of lanes. An axis has radius + 1 such pairs.
typedef struct {
  int across_pairs, down_pairs;
  int partner;  // pixels from the first tap of a pair across to the second
  ow_px *across;
  ow_px_i16 (*down)[2];  // for the upper and the lower of two rows of the result
} uint8_plan;

static int tap(const kernel_1d *g, int k) {
  return k < 0 || k > 2 * g->radius ? 0 : g->at[abs(k - g->radius)];
}

static const uint8_plan *plan_uint8(const kernel_1d *down, const kernel_1d *across) {
  uint8_plan *plan = ow_scratch(uint8_plan, 1);
  *plan = (uint8_plan){across->radius + 1, down->radius + 1, across->radius > 0};
  plan->across = ow_scratch(ow_px, plan->across_pairs);
  plan->down = ow_scratch_bytes(plan->down_pairs, sizeof *plan->down);
  for (int j = 0; j < plan->across_pairs; j++) {
    // A lone weight of 256 fits no byte, so its pixel is its own partner.
    const uint16_t pair = plan->partner ? tap(across, 2 * j) | tap(across, 2 * j + 1) << 8 : 0x8080;
    plan->across[j] = (ow_px)(pair | (ow_px_u16){0});
  }
  for (int j = 0; j < plan->down_pairs; j++) {
    for (int row = 0; row < 2; row++) {
      const int pair = tap(down, 2 * j - row) | tap(down, 2 * j + 1 - row) << 16;
      plan->down[j][row] = (ow_px_i16)(pair | (ow_px_i32){0});
    }
  }
  return plan;
}

// Puts each pixel beside its partner, less 128: then no sum across leaves int16.
static void pair_up(char *even, char *odd, const char *line, int64_t length, int partner) {
  for (int64_t at = 0; at < length; at += OW_PX_BYTES) {
    const ow_px_u16 own = (ow_px_u16)ow_px_load(line + at),
                    next = (ow_px_u16)ow_px_load(line + at + partner);
    ow_px_store(even + at, (ow_px)((own & 0xff) | next << 8) ^ 0x80);
    ow_px_store(odd + at, (ow_px)(own >> 8 | (next & 0xff00)) ^ 0x80);
  }
}

typedef struct {
  char *upper, *lower;
} two_rows;

// `paired` is the even and the odd pixels of two rows. Each sum goes beside that of the other row.
OW_KERNEL void uint8_horizontal(ow_px *restrict to, void *const *paired, int64_t length,
                                int channels, const ow_px *restrict weights, int pairs,
                                two_rows upcoming) {
  const char *const from[] = {paired[0], paired[1], paired[2], paired[3]};
  for (int64_t at = 0; at < length; at += OW_PX_BYTES, to += 4) {
    ow_row_prefetch(upcoming.upper, at), ow_row_prefetch(upcoming.lower, at);
    ow_px_i16 sums[4] = {0};
#pragma GCC unroll 4
    for (int j = 0; j < pairs; j++) {
      OW_UNROLLED(k, 4) {
        sums[k] += ow_px_dot_bytes(weights[j], ow_px_load(from[k] + at + 2 * j * channels));
      }
    }
    OW_UNROLLED(k, 2) {
      to[2 * k] = ow_px_zip_low((ow_px)sums[k], (ow_px)sums[k + 2], 2);
      to[2 * k + 1] = ow_px_zip_high((ow_px)sums[k], (ow_px)sums[k + 2], 2);
    }
  }
}

// Two rows of the result, from the same pairs of rows.
OW_KERNEL void uint8_vertical(char *restrict upper, char *restrict lower,
                              void *const *restrict ring, int64_t length,
                              const ow_px_i16 (*restrict weights)[2], int pairs,
                              two_rows upcoming) {
  const ow_px_i32 start = (ow_px_i32){0} + (128 << 16) + (1 << 15);
  for (int64_t at = 0; at < length; at += OW_PX_BYTES) {
    ow_row_prefetch(upcoming.upper, at), ow_row_prefetch(upcoming.lower, at);
    ow_px_i32 sums[2][4] = {{start, start, start, start}, {start, start, start, start}};
#pragma GCC unroll 4
    for (int j = 0; j < pairs; j++) {
      const ow_px_i16 *from = (const ow_px_i16 *)((char *)ring[j] + 4 * at);
      OW_UNROLLED(k, 8) sums[k % 2][k / 2] += ow_px_dot_pairs(from[k / 2], weights[j][k % 2]);
    }
    OW_UNROLLED(row, 2) {
      const ow_px_u16 even = (ow_px_u16)ow_px_pack_i16(sums[row][0] >> 16, sums[row][1] >> 16);
      const ow_px_u16 odd = (ow_px_u16)ow_px_pack_i16(sums[row][2] >> 16, sums[row][3] >> 16);
      const ow_px pixels = (ow_px)(even | odd << 8);
      char *to = (row ? lower : upper) + at;
      if (at + OW_PX_BYTES <= length) ow_px_store(to, pixels);
      else memcpy(to, (ow_px[]){pixels}, length - at);
    }
  }
}

static void blur_uint8_strip(ow_band band, ow_image x, int64_t left, int64_t right, ow_image out) {
  const uint8_plan plan = *(const uint8_plan *)band.plan;
  const int side = plan.across_pairs - 1, above = plan.down_pairs - 1;
  const int64_t length = (right - left) * x.channels;
  const int64_t steps = ow_ceil_div(band.end - band.begin, 2) + above, top = band.begin - above;
  const ow_stretch stretch = ow_stretch_of(x, left - side, right + side, OW_BORDER_REFLECT101);
  void **rows = ow_bordered_rows(x, top, top + 2 * steps + 2, OW_BORDER_REFLECT101);
  void **lines = ow_ring(2, 2, stretch.length), **paired = ow_ring(4, 4, stretch.length);
  void **ring = ow_ring(steps, plan.down_pairs, 4 * length);
  for (int64_t step = 0; step < steps; step++) {
    for (int k = 0; k < 2; k++) ow_read_line(lines[k], rows[2 * step + k], stretch);
    for (int k = 0; k < 2; k++)
      pair_up(paired[2 * k], paired[2 * k + 1], lines[k], stretch.length,
              plan.partner * x.channels);
    const int64_t y = band.begin + 2 * ow_max_i64(step - above, 0);
    char *upper = (char *)ow_image_row(out, y) + left * x.channels;
    const two_rows results = {upper, y + 1 < band.end ? upper + out.pitch : lines[0]};
    const two_rows next = {(char *)rows[2 * step + 2] + stretch.first,
                           (char *)rows[2 * step + 3] + stretch.first};
    OW_UNROLL_FOR(
        pairs, plan.across_pairs, 2, 4,
        uint8_horizontal(ring[step], paired, length, x.channels, plan.across, pairs, results));
    if (step < above) continue;
    OW_UNROLL_FOR(pairs, plan.down_pairs, 2, 4,
                  uint8_vertical(results.upper, results.lower, ring + step - above, length,
                                 plan.down, pairs, next));
  }
}

OW_KERNEL int64_t widest_uint8_strip(const uint8_plan *plan, ow_image x) {
  return ow_max_i64(RING_BYTES / 4 / (plan->down_pairs + 4) / x.channels, LEAST_STRIP);
}

#endif
