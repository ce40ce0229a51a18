// The antialiasing weights of one axis, in the form that weighted_sum.h multiplies by.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_WEIGHTS_H_
#define OPWRIGHT_IMAGE_RESAMPLE_WEIGHTS_H_

#include "opwright/image/resample/filters.h"
#include "opwright/task.h"

enum { FIXED_POINT = OW_DTYPE == ow_uint8 };

// A term is what one step of a weighted sum takes: one tap in double, or two in fixed point. A
// fixed-point weight is too wide for one multiply, so it is split into high * 2^16 + low.
typedef union {
  double weight;
  struct {
    int16_t low[2];
    int8_t high[4];  // the pair twice, since 32 bits broadcast straight from memory
  };
} term;

enum { TAPS_PER_TERM = FIXED_POINT ? 2 : 1 };

// Tables are padded for dot_products.h: it takes two terms at a step, and output pixels in groups.
enum { TAPS_PER_STEP = FIXED_POINT ? 4 : 1, GROUP = FIXED_POINT ? 4 : 1 };

// For the wanted output pixels alone.
typedef struct {
  int widest;       // of the windows, rounded up to whole steps
  window *windows;  // for each output pixel, counted from the start of the side's span
  term *terms;      // widest / TAPS_PER_TERM for each output pixel; zeros follow its window
} axis_weights;

OW_KERNEL term *terms_of(const axis_weights *axis, int64_t i) {
  return axis->terms + i * (axis->widest / TAPS_PER_TERM);
}

OW_KERNEL void exact_weights(filter f, int i, window w, double *weights) {
  double sum = 0;
  for (int k = 0; k < w.count; k++)
    sum += weights[k] = filter_at(f, distance_of(f, i, w.first + k));
  for (int k = 0; k < w.count; k++) weights[k] /= sum;
}

// Returns whether the estimates are sure to round to the same fixed-point weights as the exact
// ones. The largest difference measured is 1.2e-8 of a unit, far inside the margin.
OW_KERNEL bool estimate_lanczos_weights(filter f, int i, window w, double *weights) {
  double sum = 0;
  for (int k = 0; k < w.count; k++) {
    sum += weights[k] = lanczos_estimate(distance_of(f, i, w.first + k));
  }
  const double inverse = 1 / sum;
  bool sure = true;
  for (int k = 0; k < w.count; k++) {
    weights[k] *= inverse;
    sure &= fabs(weights[k] * (1 << WEIGHT_BITS) - fixed_weight(weights[k])) < 0.5 - 5e-6;
  }
  return sure;
}

// `weights` has room for one more, which fills the last term of an odd count.
OW_KERNEL void fill_terms(term *terms, double *weights, int count) {
  weights[count] = 0;
  for (int k = 0; k * TAPS_PER_TERM < count; k++) {
    if (!FIXED_POINT) {
      terms[k].weight = weights[k];
      continue;
    }
    const int32_t a = fixed_weight(weights[2 * k]), b = fixed_weight(weights[2 * k + 1]);
    const int8_t high_a = (a + 0x8000) >> 16, high_b = (b + 0x8000) >> 16;
    terms[k] = (term){.low = {(int16_t)a, (int16_t)b}, .high = {high_a, high_b, high_a, high_b}};
  }
}

// NULL where the length stays.
static const axis_weights *plan_weights(int interpolation, ow_side side) {
  if (keeps_length(side)) return NULL;
  const filter f = filter_for(interpolation, side);
  const int padded = ow_round_up(side.count, GROUP);
  window *windows = ow_scratch(window, padded);
  int widest = 0;
  for (int i = 0; i < side.count; i++) {
    windows[i] = window_of(f, side.first + i);
    widest = ow_max_i64(widest, windows[i].count);
  }
  widest = ow_round_up(widest, TAPS_PER_STEP);
  const int64_t terms = (int64_t)padded * widest / TAPS_PER_TERM;
  axis_weights *axis = ow_scratch(axis_weights, 1);
  *axis = (axis_weights){widest, windows, memset(ow_scratch(term, terms), 0, terms * sizeof(term))};

  double *weights = ow_scratch(double, widest + 1);
  const bool may_estimate = FIXED_POINT && interpolation == OW_FILTER_LANCZOS;
  for (int i = 0, origin = windows[0].first; i < side.count; i++) {
    if (!may_estimate || !estimate_lanczos_weights(f, side.first + i, windows[i], weights)) {
      exact_weights(f, side.first + i, windows[i], weights);
    }
    fill_terms(terms_of(axis, i), weights, windows[i].count);
    windows[i].first -= origin;
  }
  for (int i = side.count; i < padded; i++) windows[i] = windows[i - 1];
  return axis;
}

#endif
