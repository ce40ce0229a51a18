// Linear interpolation of integers, with OpenCV's exact arithmetic. Part of linear.h.
//
// A weight has as many fraction bits as a pixel has bits. Rows are stretched into integers twice as
// wide, which lose nothing, and the only rounding comes after two of them are mixed.
#ifndef OPS_RESIZE_LERP_FIXED_H_
#define OPS_RESIZE_LERP_FIXED_H_

#include "opwright/image/resample/shuffles.h"

typedef __typeof__(_Generic((ow_t)0, uint8_t: (uint16_t)0, default: (uint32_t)0)) wide;
typedef OW_PX(wide) wide_vector;

enum { BITS = 4 * sizeof(wide) };
#define ONE ((wide)(1 << BITS))

// The difference may wrap around; the result fits.
#define LERP(a, b, weight) ((a) * ONE + ((b) - (a)) * (weight))

OW_KERNEL wide weight_of(double fraction) { return lrint(fraction * ONE); }

// The right neighbours lie a pixel further on, so they take the same look-ups.
OW_KERNEL shuffle_plan plan_neighbours(const int32_t *indices, ow_image x, ow_image out) {
  return plan_shuffles(indices, x.width - 1, out, sizeof(wide), INT64_MAX);
}

OW_KERNEL void stretch_vectors(wide *const *to, const ow_t *const *from, int rows, shuffle_plan g,
                               const wide *weights, int channels) {
  for (int64_t k = 0; k < g.count; k++) {
    const shuffle r = g.shuffles[k];
    const ow_px lookup = g.lookups[k];
    const wide_vector weight = (wide_vector)ow_px_load((const char *)weights + r.to);
    OW_UNROLLED(n, rows) {
      const wide_vector a = (wide_vector)shuffled(from[n], r, lookup);
      const wide_vector b = (wide_vector)shuffled(from[n] + channels, r, lookup);
      ow_px_store((char *)to[n] + r.to, (ow_px)LERP(a, b, weight));
    }
  }
}

OW_KERNEL ow_px narrow(wide_vector a, wide_vector b) {
  if (BITS == 8) return ow_px_pack_u8((ow_px_i16)a, (ow_px_i16)b);
  return ow_px_pack_u16((ow_px_i32)a, (ow_px_i32)b);
}

// The sum needs three times BITS, so upper and lower halves are mixed apart.
OW_KERNEL wide_vector mix_and_round(const wide *above, const wide *below, wide weight) {
  const wide_vector a = (wide_vector)ow_px_load(above), b = (wide_vector)ow_px_load(below);
  const wide rest = ONE - weight, mask = ONE - 1, half = ONE / 2;
  const wide_vector upper = (a >> BITS) * rest + (b >> BITS) * weight;
  const wide_vector lower = (a & mask) * rest + (b & mask) * weight;
  return (upper + (lower >> BITS) + half) >> BITS;
}

// A vector of the result, from two stretched rows.
OW_KERNEL ow_px mix(const wide *a, const wide *b, wide weight) {
  const int lanes = OW_PX_BYTES / sizeof(wide);
  return ow_px_straighten(
      narrow(mix_and_round(a, b, weight), mix_and_round(a + lanes, b + lanes, weight)));
}

#endif
