// A group of pixels is loaded once, as floats, and each row of the matrix gives one plane.
//
//   weights.h   OpenCV's rounding of the matrix and of the sums; for both devices
#include "ops/pointwise/lanes.h"
#include "weights.h"

enum { SIZE = sizeof(ow_t) };

// For any number of rows.
OW_KERNEL void multiply(const piece *restrict p, int channels, const weights *restrict w) {
  for (int64_t at = 0; at < p->count; at += GROUP * LANES) {
    pixel given[GROUP];
    OW_UNROLLED(k, GROUP) given[k] = load_pixel(p, at + k * LANES, channels, false);
    for (int r = 0; r < p->outputs; r++) {
      integer sums[GROUP];
      OW_UNROLLED(k, GROUP) sums[k] = weighted_sum(given[k], channels, w->of[r], SIZE);
      store_group(p->to[r], at, SIZE, sums);
    }
  }
}

OW_KERNEL void scale_planes(const piece *p, const weights *w) {
  for (int c = 0; c < p->outputs; c++) {
    const piece plane = channel_of(p, c);
    MAP_PIXELS(&plane, 1, 1, SIZE, x, (result_pixel){{scaled(x.of[0], w->of[c], c, SIZE)}});
  }
}

static void multiply_piece(const piece *p, const void *context) {
  const weights w = *(const weights *)context;
  if (SIZE == 1 && w.is_fixed) MAP_PIXELS(p, 3, 3, SIZE, x, fixed_point_product(x, &w));
  else if (w.is_diagonal) scale_planes(p, &w);
  else if (p->inputs == 1) multiply(p, 1, &w);
  else if (p->inputs == 4) multiply(p, 4, &w);
  else if (p->outputs == 1) MAP_PIXELS(p, 3, 1, SIZE, x, product(x, 3, &w, 1, SIZE));
  else if (p->outputs == 3) MAP_PIXELS(p, 3, 3, SIZE, x, product(x, 3, &w, 3, SIZE));
  else multiply(p, 3, &w);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_image matrix, ow_image out) {
  weights w = {0};
  for (int r = 0; r < matrix.height; r++) {
    const float *row = ow_image_row(matrix, r);
    for (int c = 0; c < matrix.width; c++) w.of[r][c < x.channels ? c : OFFSET] = row[c];
  }
  w = classified(w, out.channels, x.channels, SIZE);
  map_pieces(band, x, SIZE, out, SIZE, TAKES_RGB && !w.is_diagonal, multiply_piece, &w);
}
