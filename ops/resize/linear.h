// Bilinear interpolation between four pixels, with OpenCV's exact arithmetic.
//
// An integer weight has as many fraction bits as a pixel has bits. Rows are stretched into integers
// twice as wide, which lose nothing, and the only rounding comes after two of them are mixed.
#ifndef OPS_RESIZE_LINEAR_H_
#define OPS_RESIZE_LINEAR_H_

#include "filters.h"
#include "gather.h"

#if OW_FLOATING
typedef float wide;
#else
typedef __typeof__(_Generic((ow_t)0, uint8_t: (uint16_t)0, uint16_t: (uint32_t)0)) wide;
#endif
typedef OW_PX(wide) wide_vector;

// `lerp` is a + (b - a) * weight. `mix` does it to two vectors of each stretched row, or to one of
// floats, and gives one vector of pixels.
#if OW_FLOATING
#define ONE 1.0f

OW_KERNEL wide weight_of(double fraction) { return fraction; }

// The difference of two floats could overflow.
#define lerp(a, b, weight) ((a) * (ONE - (weight)) + (b) * (weight))

OW_KERNEL ow_px mix(const wide *a, const wide *b, wide weight) {
  return (ow_px)lerp((wide_vector)ow_px_load(a), (wide_vector)ow_px_load(b), weight);
}
#else
enum { BITS = 8 * sizeof(ow_t) };
#define ONE ((wide)(1 << BITS))

OW_KERNEL wide weight_of(double fraction) { return lrint(fraction * ONE); }

// The difference may wrap around; the result fits.
#define lerp(a, b, weight) ((a) * ONE + ((b) - (a)) * (weight))

// The sum needs three times BITS, so upper and lower halves are mixed apart.
OW_KERNEL wide_vector mix_and_round(const wide *above, const wide *below, wide weight) {
  const wide_vector a = (wide_vector)ow_px_load(above), b = (wide_vector)ow_px_load(below);
  const wide rest = ONE - weight, mask = ONE - 1, half = ONE / 2;
  const wide_vector upper = (a >> BITS) * rest + (b >> BITS) * weight;
  const wide_vector lower = (a & mask) * rest + (b & mask) * weight;
  return (upper + (lower >> BITS) + half) >> BITS;
}

OW_KERNEL ow_px mix(const wide *a, const wide *b, wide weight) {
  const int lanes = OW_PX_BYTES / sizeof(wide);
  const wide_vector left = mix_and_round(a, b, weight),
                    right = mix_and_round(a + lanes, b + lanes, weight);
  return ow_px_straighten(BITS == 8 ? ow_px_pack_u8((ow_px_i16)left, (ow_px_i16)right)
                                    : ow_px_pack_u16((ow_px_i32)left, (ow_px_i32)right));
}
#endif

typedef struct {
  gather left;    // the left neighbours; the right ones lie a pixel further on
  wide *weights;  // of the right neighbour, for each element of a row
} linear_plan;

// A row of `out` in wide elements, with room for the vectors that run past its end.
OW_KERNEL wide *wide_row(ow_image out) {
  const int64_t bytes = out.width * out.channels * sizeof(wide) + 2 * OW_PX_BYTES;
  return memset(ow_scratch(char, bytes), 0, bytes);
}

OW_KERNEL const linear_plan *plan_linear(ow_image x, ow_image out) {
  linear_plan *plan = ow_scratch(linear_plan, 1);
  int32_t *indices = ow_scratch(int32_t, out.width);
  plan->weights = wide_row(out);
  for (int i = 0; i < out.width; i++) {
    const double position = linear_position(x.width, out.width, i);
    indices[i] = (int32_t)position;
    const wide weight = position > 0 ? weight_of(position - indices[i]) : 0;
    for (int c = 0; c < out.channels; c++) plan->weights[i * out.channels + c] = weight;
  }
  plan->left = plan_gather(indices, x.width - 1, out, sizeof(wide), INT64_MAX);
  return plan;
}

// Resizes `count` rows of `x`, from row `y` on, to the width of `out`.
OW_KERNEL void stretch_rows(wide *const *rows, int count, const linear_plan *plan, ow_image x,
                            int64_t y, ow_image out) {
  const gather g = plan->left;
  const wide *weights = plan->weights;
  const char *from[] = {ow_image_row(x, y), ow_image_row(x, y + count - 1)};
  char *to[] = {(char *)rows[0], (char *)rows[count - 1]};
  for (int64_t k = 0; k < g.count; k++) {
    const run r = g.runs[k];
    const ow_px lookup = g.lookups[k];
    const wide_vector weight = (wide_vector)ow_px_load((const char *)weights + r.to);
#pragma GCC unroll 2
    for (int n = 0; n < count; n++) {
      const wide_vector a = (wide_vector)gather_run(from[n], r, lookup);
      const wide_vector b = (wide_vector)gather_run(from[n] + pixel_bytes(x), r, lookup);
      ow_px_store(to[n] + r.to, (ow_px)lerp(a, b, weight));
    }
  }
  for (int n = 0; n < count; n++) {
    for (int64_t i = g.covered; i < out.width; i++) {
      const ow_t *a = (const ow_t *)from[n] + g.indices[i] * x.channels, *b = a + x.channels;
      const bool is_last = g.indices[i] == x.width - 1;
      for (int c = 0; c < x.channels; c++) {
        const int64_t at = i * x.channels + c;
        rows[n][at] = is_last ? a[c] * ONE : lerp(a[c], b[c], weights[at]);
      }
    }
  }
}

// The last vector may overlap the one before it.
OW_KERNEL void mix_rows(ow_t *to, int64_t count, const wide *a, const wide *b, wide weight) {
  const int64_t lanes = OW_PX_BYTES / sizeof(ow_t), last = count - lanes;
  for (int64_t at = 0; at < last; at += lanes) ow_px_store(to + at, mix(a + at, b + at, weight));
  const int64_t at = ow_max_i64(last, 0);
  const ow_px rest = mix(a + at, b + at, weight);
  if (last >= 0) ow_px_store(to + at, rest);
  else memcpy(to, &rest, count * sizeof(ow_t));
}

#endif
