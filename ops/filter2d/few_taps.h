// float32 under a few taps, where copying the rows to a ring would cost as much as the sums. The
// weights stay in registers and the rows are read in place. What reaches past an end is scalar.
#ifndef OPS_FILTER2D_FEW_TAPS_H_
#define OPS_FILTER2D_FEW_TAPS_H_

#include "ops/stencil/bytes.h"
#include "ops/stencil/lines.h"
#include "taps.h"

enum { FEW_TAPS = 9, FEW_COLUMNS = 3, MOST_EDGES = (FEW_COLUMNS - 1) * 4 };

typedef struct {
  int count, edges;
  int rows[FEW_TAPS], offsets[FEW_TAPS];  // in the window, and in elements from the anchor
  float weights[FEW_TAPS];
  // The elements whose windows leave the row, and what each tap reads there: -1 for the constant.
  int places[MOST_EDGES], sources[MOST_EDGES][FEW_TAPS];
} few_taps;

OW_KERNEL bool has_few_taps(window w, ow_image x) {
  return OW_FLOATING && w.height * w.width <= FEW_TAPS && w.width <= FEW_COLUMNS &&
         x.width >= FLOATS + FEW_COLUMNS;
}

static void list_few_taps(few_taps *few, const filter *f, ow_image x) {
  const window w = f->window;
  few->count = 0, few->edges = (w.width - 1) * x.channels;
  for (int e = 0; e < few->edges; e++)
    few->places[e] = e < w.left * x.channels ? e : x.width * x.channels - few->edges + e;
  for (const tap *t = f->taps; t < f->taps + f->count; t++) {
    if (!t->counts[0]) continue;
    const int k = few->count++, across = t->column - w.left;
    few->rows[k] = t->row, few->offsets[k] = across * x.channels, few->weights[k] = t->weights[0];
    for (int e = 0; e < few->edges; e++) {
      const int pixel = ow_border_index(few->places[e] / x.channels + across, x.width, w.border);
      few->sources[e][k] = pixel < 0 ? -1 : pixel * x.channels + few->places[e] % x.channels;
    }
  }
}

// Elements `first` to `last` start whole vectors that stay within the row.
OW_KERNEL void sum_few_taps(float *restrict to, void *const *rows, const few_taps *restrict few,
                            int count, float delta, int64_t first, int64_t last) {
  const float *from[FEW_TAPS];
  OW_UNROLLED(k, FEW_TAPS) from[k] = k < count ? rows[few->rows[k]] : NULL;
  for (int e = 0; e < few->edges; e++) {
    float sum = delta;
    OW_UNROLLED(k, FEW_TAPS) {
      if (k < count)
        sum = fmaf(few->sources[e][k] < 0 ? 0 : from[k][few->sources[e][k]], few->weights[k], sum);
    }
    to[few->places[e]] = sum;
  }
  OW_UNROLLED(k, FEW_TAPS) from[k] += k < count ? few->offsets[k] : 0;
  // The vectors between the first and the last are stored aligned.
  for (int64_t at = first, next = at + FLOATS - (uintptr_t)(to + at) / sizeof *to % FLOATS;;
       at = ow_min_i64(next, last), next += FLOATS) {
    ow_vf32 sums = ow_splat_f32(delta);
    OW_UNROLLED(k, FEW_TAPS) {
      if (k < count)
        sums = ow_fma_f32(ow_load_f32(from[k] + at, FLOATS), ow_splat_f32(few->weights[k]), sums);
    }
    ow_store_f32(to + at, FLOATS, sums);
    if (at == last) break;
  }
}

static void correlate_few_taps(const filter *f, void *const *rows, ow_band band, ow_image x,
                               ow_image out) {
  few_taps few;
  list_few_taps(&few, f, x);
  const int64_t first = f->window.left * x.channels;
  const int64_t last = first + x.width * x.channels - few.edges - FLOATS;
  for (int64_t y = band.begin; y < band.end; y++, rows++) {
    OW_UNROLL_FOR(
        count, few.count, 2, FEW_TAPS,
        sum_few_taps(ow_image_row(out, y), rows, &few, count, f->window.delta, first, last));
  }
}

#endif
