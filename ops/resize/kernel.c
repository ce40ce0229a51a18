// Resizing is separable: each mode treats the width and the height in passes of their own.
//
//   antialiased, nearest     Pillow's convolution; OpenCV's indices     resample/resample.h
//   bilinear, no antialias   OpenCV's, in fixed point for integers      linear.h
//   the same, to half size   the mean of each 2 x 2 pixels              halve.h
#include "halve.h"
#include "linear.h"
#include "opwright/image/resample/resample.h"

// `count` rows of `x`, from row `y` on. Given `room`, they are premultiplied copies there.
OW_KERNEL ow_image rows_from(ow_image x, int64_t y, int count, char *room) {
  x.data = ow_image_row(x, y);
  if (!room) return x;
  for (int k = 0; k < count; k++) {
    ow_premultiply(room + k * ow_row_bytes(x), ow_image_row(x, k), x.width, x.channels);
  }
  x.data = room, x.pitch = ow_row_bytes(x);
  return x;
}

static void resize_to_half(ow_band band, ow_image x, char *room, ow_image out) {
  const halving h = halving_for(x);
  for (int64_t y = band.begin; y < band.end; y++) {
    const ow_image pair = rows_from(x, 2 * y, 2, room);
    halve_row(ow_image_row(out, y), ow_image_row(pair, 0), ow_image_row(pair, 1), h, out);
    if (room) ow_unpremultiply(ow_image_row(out, y), out.width, out.channels);
  }
}

static void resize_linear(ow_band band, ow_image x, char *room, ow_image out) {
  // Row y of `x`, once stretched, is kept in place y % 2.
  wide *const stretched[] = {wide_row(out), wide_row(out)};
  int64_t latest = -1;
  for (int64_t y = band.begin; y < band.end; y++) {
    const double position = linear_position(linear_step(x.height, out.height), y, OW_FLOATING);
    const double whole = floor(position);
    const int64_t above = ow_max_i64(whole, 0), below = ow_min_i64(whole + 1, x.height - 1);
    wide *const rows[] = {stretched[above % 2], stretched[below % 2]};
    if (above > latest && below > above)
      lerp_horizontally(rows, 2, band.plan, rows_from(x, above, 2, room), out);
    else if (below > latest)
      lerp_horizontally(rows + 1, 1, band.plan, rows_from(x, below, 1, room), out);
    latest = below;
    lerp_vertically(ow_image_row(out, y), out.width * out.channels, rows[0], rows[1],
                    weight_of(position - whole));
    if (room) ow_unpremultiply(ow_image_row(out, y), out.width, out.channels);
  }
}

OW_KERNEL bool halves(ow_image x, ow_image out) {
  return x.height == 2 * out.height && x.width == 2 * out.width;
}

// The contract refuses OpenCV's bilinear for int32, which leaves its code out there.
OW_KERNEL bool is_linear(ow_resize r, bool antialias) {
  return OW_DTYPE != ow_int32 && !antialias && !is_nearest(r);
}

OW_KERNEL const void *prepare(ow_image x, ow_ints size, int interpolation, bool antialias,
                              int order, const ow_value *alpha, ow_ints part, ow_image out) {
  const ow_resize r =
      resize_of(interpolation, order, x.height, x.width, size, ow_has_alpha(alpha), part);
  if (!is_linear(r, antialias)) return ow_plan_resampling(r, x.channels);
  return halves(x, out) ? NULL : plan_linear(x, out);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints size, int interpolation, bool antialias,
                      int order, const ow_value *alpha, ow_ints part, ow_image out) {
  const ow_resize r =
      resize_of(interpolation, order, x.height, x.width, size, ow_has_alpha(alpha), part);
  if (!is_linear(r, antialias)) return ow_resample(band, x, ow_sink_into(out, band));
  char *room = r.alpha ? ow_scratch(char, 2 * ow_row_bytes(x)) : NULL;
  if (halves(x, out)) resize_to_half(band, x, room, out);
  else resize_linear(band, x, room, out);
}
