// A kernel as a list of taps for several rows of the result, which share each load. Taps that
// weigh nothing in any row are left out.
#ifndef OPS_FILTER2D_TAPS_H_
#define OPS_FILTER2D_TAPS_H_

#include "opwright/elements.h"
#include "opwright/task.h"
#include "window.h"

// The rows' sums take half of the vector registers.
enum { MOST_ROWS = 4, ROWS = OW_VECTOR_BYTES == 64 ? MOST_ROWS : 2 };
enum { MOST_SHIFT = 8 };

typedef struct {
  int row, column;
  bool counts[MOST_ROWS];  // in each row of the result
  float weights[MOST_ROWS];
  int16_t fixed[MOST_ROWS];  // the weights times 2^shift
} tap;

typedef struct {
  window window;
  int shift;  // the bits of fraction with which 16 bits hold every sum exactly, or -1
  int count;
  tap taps[];
} filter;

// Such sums are exact in float32 too, so integers give the same pixels.
static bool fits_16_bits(window w, const double *weights, int shift) {
  const float unit = 1 << shift, delta = w.delta * unit;
  double lowest = delta, highest = delta + unit / 2;
  for (int k = 0; k < w.height * w.width; k++) {
    const float weight = (float)weights[k] * unit;
    if (weight != floorf(weight)) return false;
    if (weight < 0) lowest += 255 * weight;
    else highest += 255 * weight;
  }
  return delta == floorf(delta) && lowest >= INT16_MIN && highest <= INT16_MAX;
}

static int shift_of(window w, const double *weights) {
  for (int shift = 0; !OW_FLOATING && shift <= MOST_SHIFT; shift++) {
    if (fits_16_bits(w, weights, shift)) return shift;
  }
  return -1;
}

static const filter *plan_filter(window w, const double *weights) {
  filter *f = ow_scratch_bytes(1, sizeof *f + (w.height + ROWS - 1) * w.width * sizeof(tap));
  *f = (filter){w, shift_of(w, weights)};
  for (int row = 0; row < w.height + ROWS - 1; row++) {
    for (int column = 0; column < w.width; column++) {
      tap t = {row, column};
      bool counts = false;
      for (int r = 0; r < ROWS; r++) {
        if (row - r < 0 || row - r >= w.height) continue;
        t.weights[r] = weights[(row - r) * w.width + column];
        counts |= t.counts[r] = t.weights[r] != 0;
        if (f->shift >= 0) t.fixed[r] = t.weights[r] * (1 << f->shift);
      }
      if (counts) f->taps[f->count++] = t;
    }
  }
  return f;
}

#endif
