// For a kernel with `whole_pixels` that computes each pixel from the same one of `x`.
#ifndef OPWRIGHT_IMAGE_POINTWISE_H_
#define OPWRIGHT_IMAGE_POINTWISE_H_

#include "opwright/image/channels.h"

// Computes a row that has at least one whole run, so that its loop needs no code for partial ones.
typedef void ow_row_function(ow_pixels to, ow_pixels from, int mode);

// A row of one run in `room`, which lies as `row` does.
OW_INLINE ow_pixels ow_one_run(ow_px *room, ow_pixels row) {
  row.data = (char *)room, row.width = ow_run_length(row), row.plane_pitch = OW_PX_BYTES;
  return row;
}

// Calls `function` on the band's rows. `size` is that of the elements of both images.
OW_INLINE void ow_map_rows(ow_band band, ow_image x, ow_image out, int size,
                           ow_row_function *function, int mode) {
  const bool streams = ow_band_streams();
  ow_join_rows(&band, &x, size, &out, size);
  for (int64_t y = band.begin; y < band.end; y++) {
    ow_pixels from = ow_pixels_in_row(x, y, size), to = ow_pixels_in_row(out, y, size);
    if (to.width >= ow_run_length(to)) {
      from.streams = to.streams = streams;
      function(to, from, mode);
    } else {
      ow_px given[4] = {0}, result[4];
      ow_copy_partial_run(given, from, 0, false);
      function(ow_one_run(result, to), ow_one_run(given, from), mode);
      ow_copy_partial_run(result, to, 0, true);
    }
  }
}

#endif
