// Interleaves planes, or deinterleaves pixels: a run of pixels is loaded as one vector for each
// channel, and stored in the other layout. Between equal layouts, it is a copy.
#include "opwright/image/pointwise.h"

#define OW_IS_LIGHT

OW_KERNEL void move_runs(ow_pixels to, ow_pixels from, int channels, bool to_planar) {
  to.size = from.size = sizeof(ow_t);
  to.channels = from.channels = channels;
  to.planar = to_planar, from.planar = !to_planar;
  OW_FOR_ALIGNED_RUNS(at, to) ow_store_whole_run(to, at, ow_load_whole_run(from, at));
}

// Each plane, or all of an interleaved row, is one row of a single channel.
OW_KERNEL void copy_row(ow_pixels to, ow_pixels from) {
  const int planes = to.planar ? to.channels : 1;
  to.width *= to.channels / planes;
  for (int c = 0; c < planes; c++, to.data += to.plane_pitch, from.data += from.plane_pitch)
    move_runs(to, from, 1, false);
}

static void move_row(ow_pixels to, ow_pixels from, int unused) {
  if (from.planar == to.planar) copy_row(to, from);
  else if (from.planar && to.channels == 3) move_runs(to, from, 3, false);
  else if (from.planar) move_runs(to, from, 4, false);
  else if (to.channels == 3) move_runs(to, from, 3, true);
  else move_runs(to, from, 4, true);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_image out) {
  ow_map_rows(band, x, out, sizeof(ow_t), move_row, 0);
}
