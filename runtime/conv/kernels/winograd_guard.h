// Decides where Winograd's algorithm may stand in for the direct sum of a 3 x 3 convolution.
//
// Take a filter w of C channels, a tile of inputs x, and a result whose products have sizes that
// add up to S. With u the unit roundoff, a direct sum is off by at most 9 C u S, to first order.
//
// Winograd's algorithm rounds a term at most C + 12 times for F(2 x 2), and C + 18 for F(4 x 4).
// With every factor of its transforms made positive, a result is a bilinear form in |w| and |x|, of
// norm 9.4 or 65.7. So it is off by at most those two numbers times u ||w|| ||x||, in 2-norms.
//
// In a quad of 2 x 2 results no S is below L: the sum over the channels of the smallest tap's size
// times the smallest window's sum of sizes. So L costs one more product. A tile passes if for each
// quad ||w|| ||x|| <= 128 L, or 192 L for F(4 x 4). From 16 channels on, its error is then within
// 256 or 3072 times the direct sum's bound. Trained ResNets begin to fail under lower limits.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_GUARD_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_GUARD_H_

#include "layout.h"

// Sizes are negated here, since there is a quick maximum and no quick minimum.
OW_INLINE ow_vec negated_size(ow_vec v) { return -ow_abs(v); }
OW_INLINE ow_vec nearer_zero(ow_vec a, ow_vec b) { return ow_combine(OW_REDUCE_MAX, a, b); }

// Makes up for the squares that underflow, unless all the values are zero. A norm that is not zero
// is then so large that underflow in the transforms is lost in the bound.
OW_INLINE ow_vec with_underflow(ow_vec squares, ow_vec total) {
  const ow_real lost = sizeof(ow_real) == 4 ? 0x1p-120 : 0x1p-1016;
  return squares + ow_select(total != 0, ow_splat(lost), ow_splat(0));
}

// One channel of a vector of filters. Returns its factor of L, and adds to `squares`.
OW_INLINE ow_vec measure_taps(const ow_vec taps[9], ow_vec *squares) {
  ow_vec least = ow_splat(-INFINITY), total = ow_splat(0), own = total;
  EACH(k, 9) {
    const ow_vec size = negated_size(taps[k]);
    least = nearer_zero(least, size), total += size, own = ow_fma(size, size, own);
  }
  *squares += with_underflow(own, total);
  // The smallest tap is usually under a third of the mean. Even taps get no more room than that.
  return -nearer_zero(least, total * (ow_real)(1.0 / 27));
}

// Sums of three neighbours, from `side` + 2 values.
OW_INLINE void sum_threes(int side, ow_vec sums[4], const ow_vec v[6]) {
  EACH(pair, side / 2) {
    const int k = 2 * pair;
    const ow_vec both = v[k + 1] + v[k + 2];
    sums[k] = v[k] + both, sums[k + 1] = both + v[k + 3];
  }
}

// A tile of side x side results, of which the first `height` x `width` are wanted.
typedef struct {
  const ow_real *const *pixels;  // (side + 2) x (side + 2)
  int height, width;
  ow_real *smallest;  // for each quad and channel, its factor of L
  int64_t pitch;      // from one quad to the next
} guarded_tile;

typedef struct {
  ow_vec squares, sizes;  // summed over a tile; the sizes for F(2 x 2) only
} measures;

// One vector of channels.
OW_INLINE measures measure_channels(int side, guarded_tile t, ow_index i) {
  ow_vec columns[4][6], sizes[6], sums[4];
  ow_vec total = ow_splat(0), squares = total, all = total;
  EACH(x, side + 2) {
    ow_vec own = ow_splat(0);
    EACH(y, side + 2) {
      sizes[y] = negated_size(ow_load(t.pixels[y * (side + 2) + x], i));
      own = ow_fma(sizes[y], sizes[y], own);
    }
    squares += own;
    sum_threes(side, sums, sizes);
    all -= sums[0] + sizes[3];
    EACH(y, side) columns[y][x] = sums[y];
  }
  ow_vec least[4];
  EACH(y, side) {
    sum_threes(side, sums, columns[y]);
    if (y == 0 || y == side - 1) total += sums[0] + sums[side - 1];  // these cover the tile
    EACH(x, side) {
      const bool is_wanted = y < t.height && x < t.width;
      ow_vec *quad = &least[y / 2 * 2 + x / 2];
      // A quad that is not wanted repeats the first result.
      if (y % 2 == 0 && x % 2 == 0) *quad = is_wanted || quad == least ? sums[x] : least[0];
      else if (is_wanted) *quad = nearer_zero(*quad, sums[x]);
    }
  }
  EACH(k, side * side / 4) ow_store(t.smallest + k * t.pitch, i, -least[k]);
  return (measures){with_underflow(squares, total), all};
}

// The order of this sum is the same on every ISA, and so is the verdict.
OW_INLINE ow_real sum_line(ow_real slots[LINE]) {
  EACH(level, __builtin_ctz(LINE)) {
    const int half = LINE / 2 >> level;
    EACH(k, half) slots[k] += slots[k + half];
  }
  return slots[0];
}

// Fills t.smallest, and returns the tile's norm, or infinity to refuse the tile.
OW_INLINE ow_real measure_tile(int side, guarded_tile t, int64_t channels) {
  ow_real squares[LINE] = {0}, sizes[LINE] = {0};
  for (int64_t at = 0; at < channels; at += OW_LANES) {
    const measures m = at + OW_LANES <= channels
                           ? measure_channels(side, t, (ow_index){at, OW_LANES})
                           : measure_channels(side, t, (ow_index){at, (int)(channels - at)});
    const ow_index slots = {at % LINE, OW_LANES};
    ow_accumulate(squares, slots, m.squares);
    if (side == 2) ow_accumulate(sizes, slots, m.sizes);
  }
  const ow_real norm = ow_sqrt(ow_splat(sum_line(squares)))[0];
  // Where a few inputs outweigh all the others the bound holds, but a result that has them under
  // small taps would be beyond the 12 ULP that F(2 x 2) otherwise keeps.
  return side == 2 && sum_line(sizes) < 5 * norm ? INFINITY : norm;
}

// The filters for which a quad needs the direct sum. `least_sum` is L. A value that is not finite,
// or so large that a transform could overflow, fails too.
OW_INLINE ow_mask needs_direct_sum(int side, ow_vec least_sum, ow_vec filter_norm,
                                   ow_real tile_norm) {
  const ow_real largest = sizeof(ow_real) == 4 ? 0x1p112 : 0x1p1008;
  const ow_vec norms = filter_norm * tile_norm;
  return ~((norms <= least_sum * (ow_real)(side == 2 ? 128 : 192)) & (norms <= largest));
}

#endif
