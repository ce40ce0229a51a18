// Nearest neighbour along a row.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_NEAREST_H_
#define OPWRIGHT_IMAGE_RESAMPLE_NEAREST_H_

#include "opwright/image/resample/filters.h"
#include "opwright/image/resample/shuffles.h"

// The input pixel for each wanted output pixel. OpenCV keeps a running sum, whose rounding errors
// decide which way a centre that falls between two pixels goes. They stay below 2^-22 of a pixel,
// so the last centre is still inside the input.
static const int32_t *nearest_indices(ow_side side) {
  int32_t *indices = ow_scratch(int32_t, side.first + side.count);
  const double scale = (double)side.length / side.new_length;
  double centre = scale / 2;
  for (int i = 0; i < side.first + side.count; i++, centre += scale) indices[i] = (int32_t)centre;
  return indices + side.first;
}

typedef struct {
  const int32_t *rows;
  shuffle_plan columns;  // empty where the width stays
  int64_t inner;         // leading output pixels that have a pixel after them, in both rows
} nearest_plan;

OW_KERNEL nearest_plan plan_nearest(ow_resize r, ow_image out) {
  nearest_plan plan = {nearest_indices(r.down)};
  if (keeps_length(r.across)) return plan;
  const int32_t *columns = nearest_indices(r.across);
  plan.columns = plan_shuffles(columns, r.across.length, out, sizeof(ow_t), ow_row_bytes(out));
  // A shuffle costs about as much as moving two pixels one by one.
  if (plan.columns.covered < 2 * plan.columns.count) plan.columns = (shuffle_plan){columns};
  plan.inner = count_below(columns, out.width - 1, r.across.length - 1);
  return plan;
}

// Copies `moved` bytes for each output pixel in [begin, end).
OW_KERNEL void move_pixels(char *to, const char *from, const int32_t *indices, int64_t begin,
                           int64_t end, int size, int moved) {
#pragma GCC unroll 4
  for (int64_t i = begin; i < end; i++) {
    memcpy(to + i * size, from + (int64_t)indices[i] * size, moved);
  }
}

OW_KERNEL void nearest_row(char *to, const char *from, const nearest_plan *plan, ow_image out) {
  enum { SIZE = sizeof(ow_t) };
  const shuffle_plan g = plan->columns;
#pragma GCC unroll 4
  for (int64_t k = 0; k < g.count; k++) {
    ow_px_store(to + g.shuffles[k].to, shuffled(from, g.shuffles[k], g.lookups[k]));
  }
  if (out.channels == 1) {
    move_pixels(to, from, g.indices, g.covered, out.width, SIZE, SIZE);
  } else if (out.channels == 2) {
    move_pixels(to, from, g.indices, g.covered, out.width, 2 * SIZE, 2 * SIZE);
  } else if (out.channels == 4) {
    move_pixels(to, from, g.indices, g.covered, out.width, 4 * SIZE, 4 * SIZE);
  } else {
    // Four elements take one move, where three take two.
    const int64_t inner = ow_max_i64(plan->inner, g.covered);
    move_pixels(to, from, g.indices, g.covered, inner, 3 * SIZE, 4 * SIZE);
    move_pixels(to, from, g.indices, inner, out.width, 3 * SIZE, 3 * SIZE);
  }
}

#endif
