// Where Winograd's algorithm is as accurate as a direct sum. Its error goes with the size of a
// window times that of a filter, and a direct sum's with the sizes of their products. The two are
// alike unless many taps are tiny, or a few values outweigh the rest of their filter or window.
#ifndef OPS_CONV2D_BALANCE_H_
#define OPS_CONV2D_BALANCE_H_

#include "window.h"

// Judged by the taps from each of the first `count` inputs to the output of the same number.
static bool has_few_tiny_taps(const layer *l, int count) {
  enum { TINY = 32 };  // that many times smaller than the mean
  ow_real *sizes = ow_scratch(ow_real, 9 * count), total = 0;
  for (int k = 0; k < 9 * count; k++) {
    const int64_t at =
        k / 9 * (l->w.input + l->w.output) + k / 3 % 3 * l->w.step[0] + k % 3 * l->w.step[1];
    total += sizes[k] = fabs(ow_get((ow_t *)l->w.data + at));
  }
  int tiny = 0;
  for (int k = 0; k < 9 * count; k++) tiny += sizes[k] * (9 * count * TINY) <= total;
  return tiny < 9 * count / 4;
}

// Whether no tap is over a quarter of its filter, in a panel of `rows` rows.
static bool has_even_taps(const ow_real *packed, int64_t rows, int64_t lanes) {
  bool is_even = true;
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    ow_vec total = ow_splat(0), peak = total;
    for (int64_t r = 0; r < rows; r += 3) {
      ow_vec size[3];
      EACH(k, 3) size[k] = ow_abs(get(packed + (r + k) * OW_TILE_COLUMNS + lane));
      total += size[0] + size[1] + size[2];
      EACH(k, 3) peak = ow_combine(OW_REDUCE_MAX, peak, size[k]);
    }
    is_even &= !ow_any((ow_vi32)(4 * peak > total));
  }
  return is_even;
}

typedef struct {
  ow_real total, peak;  // of the sizes of some inputs
} mass;

OW_INLINE mass join_three(const mass *first, int64_t step) {
  mass m = *first;
  for (int k = 1; k < 3; k++) {
    m.total += first[k * step].total;
    m.peak = first[k * step].peak > m.peak ? first[k * step].peak : m.peak;
  }
  return m;
}

// Whether no input is over a quarter of any result's window. `masses` has room for each pixel.
static bool has_even_inputs(const layer *l, const window *w, const box *b, const ow_real *copy,
                            mass *masses) {
  const ow_row row = ow_row_of(l->inputs);
  const int64_t width = w->along[1].length, height = w->along[0].length,
                pixels = b->size[0] * height * width;
  for (int64_t k = 0; k < pixels; k++, copy += w->pitch) {
    masses[k] = (mass){OW_SUM(i, row, ow_abs(ow_load(copy, i)))[0],
                       OW_MAX(i, row, ow_abs(ow_load(copy, i)))[0]};
  }
  const int64_t down = l->axes[0].dilation * width, across = l->axes[1].dilation;
  for (int64_t k = 0; k < pixels - 2 * down; k++) masses[k] = join_three(masses + k, down);
  bool is_even = true;
  for (int64_t k = 0; k < b->size[0] * b->size[1]; k++) {
    const mass *line = masses + (k / b->size[1] * height + k % b->size[1]) * width;
    for (int64_t x = 0; x < b->size[2]; x++) {
      const mass m = join_three(line + x, across);
      is_even &= 4 * m.peak <= m.total;
    }
  }
  return is_even;
}

#endif
