// Nearest neighbour along a row.
#ifndef OPS_RESIZE_NEAREST_H_
#define OPS_RESIZE_NEAREST_H_

#include "filters.h"
#include "gather.h"

typedef struct {
  int32_t *rows;
  gather columns;
} nearest_plan;

OW_KERNEL const nearest_plan *plan_nearest(ow_image x, ow_image out) {
  nearest_plan *plan = ow_scratch(nearest_plan, 1);
  int32_t *columns = ow_scratch(int32_t, out.width);
  nearest_indices(x.height, out.height, plan->rows = ow_scratch(int32_t, out.height));
  nearest_indices(x.width, out.width, columns);
  plan->columns = plan_gather(columns, x.width, out, sizeof(ow_t), row_bytes(out));
  // A look-up pays where it fetches more than two plain moves do.
  const int moves = out.channels == 3 ? 2 : 1;
  if (plan->columns.covered * moves < 2 * plan->columns.count) plan->columns = (gather){columns};
  return plan;
}

OW_KERNEL void pick_pixels(char *to, const char *from, gather g, int64_t width, int size) {
#pragma GCC unroll 4
  for (int64_t i = g.covered; i < width; i++)
    memcpy(to + i * size, from + (int64_t)g.indices[i] * size, size);
}

OW_KERNEL void nearest_row(char *to, const char *from, gather g, ow_image out) {
#pragma GCC unroll 4
  for (int64_t k = 0; k < g.count; k++)
    ow_px_store(to + g.runs[k].to, gather_run(from, g.runs[k], g.lookups[k]));
  if (out.channels == 1) pick_pixels(to, from, g, out.width, sizeof(ow_t));
  else if (out.channels == 3) pick_pixels(to, from, g, out.width, 3 * sizeof(ow_t));
  else pick_pixels(to, from, g, out.width, 4 * sizeof(ow_t));
}

#endif
