// Nearest neighbour along a row.
#ifndef OPS_RESIZE_NEAREST_H_
#define OPS_RESIZE_NEAREST_H_

#include "filters.h"
#include "gather.h"

typedef struct {
  int32_t *rows;
  gather columns;
  int64_t inner;  // leading output pixels that have a pixel after them, in both rows
} nearest_plan;

OW_KERNEL const nearest_plan *plan_nearest(ow_image x, ow_image out) {
  nearest_plan *plan = ow_scratch(nearest_plan, 1);
  int32_t *columns = ow_scratch(int32_t, out.width);
  nearest_indices(x.height, out.height, plan->rows = ow_scratch(int32_t, out.height));
  nearest_indices(x.width, out.width, columns);
  plan->columns = plan_gather(columns, x.width, out, sizeof(ow_t), row_bytes(out));
  // A run costs about as much as moving two pixels one by one.
  if (plan->columns.covered < 2 * plan->columns.count) plan->columns = (gather){columns};
  plan->inner = count_below(columns, out.width - 1, x.width - 1);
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
  const gather g = plan->columns;
#pragma GCC unroll 4
  for (int64_t k = 0; k < g.count; k++) {
    ow_px_store(to + g.runs[k].to, gather_run(from, g.runs[k], g.lookups[k]));
  }
  if (out.channels == 1) {
    move_pixels(to, from, g.indices, g.covered, out.width, SIZE, SIZE);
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
