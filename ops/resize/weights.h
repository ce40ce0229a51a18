// The antialiasing weights of one axis, in the form that blend.h multiplies by.
#ifndef OPS_RESIZE_WEIGHTS_H_
#define OPS_RESIZE_WEIGHTS_H_

#include "filters.h"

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

typedef struct {
  int widest;       // no window is wider, even when rounded up to whole terms
  window *windows;  // for each output pixel
  term *terms;      // widest / TAPS_PER_TERM for each output pixel
} axis_weights;

OW_KERNEL term *terms_of(const axis_weights *axis, int64_t i) {
  return axis->terms + i * (axis->widest / TAPS_PER_TERM);
}

OW_KERNEL void exact_weights(filter f, int i, window w, double *weights) {
  double sum = 0;
  for (int k = 0; k < w.count; k++) sum += weights[k] = response(f, distance_of(f, i, w.first + k));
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

// NULL where the length stays: Pillow leaves that pass out.
static const axis_weights *weigh_axis(int interpolation, int length, int new_length) {
  if (length == new_length) return NULL;
  const filter f = filter_for(interpolation, length, new_length);
  axis_weights *axis = ow_scratch(axis_weights, 1);
  axis->widest = 2 * (int)f.radius + 2;
  axis->windows = ow_scratch(window, new_length);
  axis->terms = ow_scratch(term, (int64_t)new_length * axis->widest / TAPS_PER_TERM);
  double *weights = ow_scratch(double, axis->widest + 1);
  const bool may_estimate = FIXED_POINT && interpolation == INTERPOLATION_LANCZOS;
  for (int i = 0; i < new_length; i++) {
    const window w = axis->windows[i] = window_of(f, i);
    if (!may_estimate || !estimate_lanczos_weights(f, i, w, weights)) {
      exact_weights(f, i, w, weights);
    }
    fill_terms(terms_of(axis, i), weights, w.count);
  }
  return axis;
}

#endif
