// Which input pixels make an output pixel, and with what weights. Scalar, and valid as C and C++.
//
// The order of the floating-point operations here decides ties, so it is part of the result.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_FILTERS_H_
#define OPWRIGHT_IMAGE_RESAMPLE_FILTERS_H_

#include "opwright/image/anywhere.h"

#ifdef __cplusplus
#include "opwright/image/resample/sine.cuh"
#define SINE rounded_sine
#else
#include "opwright/elements.h"
#define SINE sin
#endif

// An operator's contract lists the choices of its `interpolation` in this order.
enum { OW_FILTER_NEAREST, OW_FILTER_BILINEAR, OW_FILTER_BICUBIC, OW_FILTER_LANCZOS };

// One side of a resize, of which only `count` pixels from `first` on are wanted.
typedef struct {
  int length, new_length;
  int first, count;
} ow_side;

typedef struct {
  int interpolation;
  bool horizontal_first;  // always, as before Pillow 13
  ow_side down, across;
  bool alpha;  // whether the last channel is; see premultiplied.h
} ow_resize;

// Pillow leaves out the pass over such a side.
OW_ANYWHERE bool keeps_length(ow_side side) { return side.length == side.new_length; }

// An image that keeps its size is copied, whatever the filter.
OW_ANYWHERE bool is_nearest(ow_resize r) {
  return r.interpolation == OW_FILTER_NEAREST || (keeps_length(r.down) && keeps_length(r.across));
}

// The fraction bits of a weight for antialiased uint8.
enum { WEIGHT_BITS = 22 };

// Pillow 13's choice. It shows in the result, because the first pass rounds and saturates.
OW_ANYWHERE bool is_vertical_first(ow_resize r) {
  const int rows_lost = r.down.length - r.down.new_length;
  return !r.horizontal_first && rows_lost > 0 &&
         rows_lost > 2 * (r.across.length - r.across.new_length);
}

OW_KERNEL double triangle(double x) {
  x = fabs(x);
  return x < 1 ? 1 - x : 0;
}

// Keys' cubic with a = -1/2.
OW_KERNEL double cubic(double x) {
  x = fabs(x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

OW_KERNEL double sinc(double x) { return x == 0 ? 1 : SINE(M_PI * x) / (M_PI * x); }
OW_KERNEL double lanczos(double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }

// Within 2e-15 of `lanczos`, without its sines and divisions. With t = pi x / 3 and q = sin(t) / t,
// the triple-angle formula gives sinc(x) = q (1 - 4/3 (q t)^2).
OW_KERNEL double lanczos_estimate(double x) {
  const double t = x * (M_PI / 3), u = t * t, u2 = u * u, u4 = u2 * u2;
  // A Chebyshev fit of q as a polynomial in t^2, for |t| <= pi.
  const double c[] = {0.9999999999999997,     -0.16666666666666066,   0.008333333333313202,
                      -0.0001984126983865652, 2.7557319051617483e-06, -2.505210185059342e-08,
                      1.6058892841159873e-10, -7.645000190191041e-13, 2.7926515765648683e-15,
                      -7.30702552378559e-18};
  const double low = c[0] + c[1] * u + (c[2] + c[3] * u) * u2;
  const double middle = c[4] + c[5] * u + (c[6] + c[7] * u) * u2;
  const double q = low + (middle + (c[8] + c[9] * u) * u4) * u4;
  return fabs(x) < 3 ? q * q * (1 - 4.0 / 3 * u * (q * q)) : 0;
}

// An antialiasing filter, stretched over one axis.
typedef struct {
  int interpolation;
  int length;      // of the input
  double scale;    // input pixels for each output pixel
  double radius;   // in input pixels
  double squeeze;  // from input pixels to the filter's argument
} filter;

// The input pixels [first, first + count) that one output pixel reads.
typedef struct {
  int32_t first, count;
} window;

OW_ANYWHERE filter filter_for(int interpolation, ow_side side) {
  const double scale = (double)side.length / side.new_length, stretch = scale > 1 ? scale : 1;
  const int lobes = interpolation == OW_FILTER_BILINEAR  ? 1
                    : interpolation == OW_FILTER_BICUBIC ? 2
                                                         : 3;
  const filter f = {interpolation, side.length, scale, lobes * stretch, 1 / stretch};
  return f;
}

OW_ANYWHERE double centre_of(filter f, int i) { return (i + 0.5) * f.scale; }

OW_ANYWHERE window window_of(filter f, int i) {
  const int begin = (int)(centre_of(f, i) - f.radius + 0.5),
            end = (int)(centre_of(f, i) + f.radius + 0.5);
  const int first = begin > 0 ? begin : 0;
  const window w = {first, (end < f.length ? end : f.length) - first};
  return w;
}

// The input pixels that the wanted part of a side reads.
OW_ANYWHERE window span_of(int interpolation, ow_side side) {
  window span = {side.first, side.count};
  if (keeps_length(side)) return span;
  const filter f = filter_for(interpolation, side);
  const window last = window_of(f, side.first + side.count - 1);
  span.first = window_of(f, side.first).first;
  span.count = last.first + last.count - span.first;
  return span;
}

// The filter's argument for input pixel `j` of output pixel `i`.
OW_KERNEL double distance_of(filter f, int i, int j) {
  return (j - centre_of(f, i) + 0.5) * f.squeeze;
}

// A weight is this, divided by its sum over the window.
OW_KERNEL double filter_at(filter f, double x) {
  if (f.interpolation == OW_FILTER_BILINEAR) return triangle(x);
  return f.interpolation == OW_FILTER_BICUBIC ? cubic(x) : lanczos(x);
}

// Ties go away from zero.
OW_KERNEL int32_t fixed_weight(double weight) {
  return (int32_t)(weight * (1 << WEIGHT_BITS) + copysign(0.5, weight));
}

#endif
