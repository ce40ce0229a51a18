// Inverse mapping: each pixel of the result finds its position in the source. If that is outside,
// the pixel is the fill. Otherwise it is the source's pixel there, or a blend of 2 x 2 or 4 x 4 in
// double precision, rounded down.
//
//   mapping.h   Pillow's four routes to a position; for both devices
//   nearest.h   the three of them for an affine "nearest", which only move pixels
//   centres.h   the fourth, for the filters and for a perspective, with the arithmetic of filters.h
#include "centres.h"
#include "nearest.h"

OW_KERNEL void kernel(ow_band band, ow_image x, ow_floats coefficients, ow_ints size,
                      int interpolation, ow_floats fill, ow_ints window, const ow_value *alpha,
                      ow_image out) {
  const mapping map = mapping_of(coefficients, size, interpolation, window);
  canvas c = {x, out, band, map, ow_has_alpha(alpha) && map.taps > 1};
  ow_constant_pixel(c.fill, fill, x);
  if (map.path == SCALE) scale(&c);
  else if (map.path == FIXED) fixed_point(&c);
  else if (map.path == SUMS) running_sums(&c);
  else centres(&c);
}
