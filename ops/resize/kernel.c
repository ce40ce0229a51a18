// Resizing is separable: each mode treats the width and the height in passes of their own.
// filters.h says which pixels an output pixel reads, and with what weights.
#include "opwright/kernel.h"

// The kernel's own headers build on kernel.h.
#include "halve.h"
#include "linear.h"
#include "nearest.h"
#include "passes.h"

typedef struct {
  const axis_weights *across, *down;  // NULL for a side that keeps its length
  bool vertical_first;
} antialias_plan;

OW_KERNEL const antialias_plan *plan_antialias(ow_image x, int interpolation, int order,
                                               ow_image out) {
  antialias_plan *plan = ow_scratch(antialias_plan, 1);
  plan->across = weigh_axis(interpolation, x.width, out.width);
  plan->down = weigh_axis(interpolation, x.height, out.height);
  plan->vertical_first =
      order == ORDER_AUTO && is_vertical_first(x.height, x.width, out.height, out.width);
  return plan;
}

// Between the passes, pixels are rounded to ow_t. Only the rows that are still needed are kept.
static void resize_antialiased(ow_band band, ow_image x, ow_image out) {
  const antialias_plan *plan = band.plan;
  const int64_t height = band.end - band.begin;
  char **results = rows_of(out, band.begin, band.end);
  if (!plan->down) {
    const horizontal across = horizontal_for(plan->across, x, out);
    char **sources = rows_of(x, band.begin, band.end);
    for (int64_t y = 0; y < height; y += STRIP) {
      horizontal_pass(results + y, sources + y, height - y, across);
    }
    return;
  }

  const window *windows = plan->down->windows + band.begin;
  const int64_t top = windows[0].first;
  const int64_t bottom = windows[height - 1].first + windows[height - 1].count;
  char **sources = loadable_rows_of(x, top, bottom);
  if (!plan->across) {
    for (int64_t y = 0; y < height; y++) {
      vertical_pass(results[y], row_bytes(x), sources + windows[y].first - top, plan->down,
                    band.begin + y);
    }
    return;
  }

  const horizontal across = horizontal_for(plan->across, x, out);
  if (plan->vertical_first) {
    char **between = ring_of_rows(STRIP, STRIP, row_bytes(x));
    for (int64_t y = 0; y < height; y++) {
      const int64_t k = y % STRIP;
      vertical_pass(between[k], row_bytes(x), sources + windows[y].first - top, plan->down,
                    band.begin + y);
      if (k == STRIP - 1 || y == height - 1) {
        horizontal_pass(results + y - k, between, k + 1, across);
      }
    }
  } else {
    char **between = ring_of_rows(bottom - top, plan->down->widest + STRIP, row_bytes(out));
    for (int64_t y = 0, ready = 0; y < height; y++) {
      const int64_t first = windows[y].first - top;
      for (; ready < first + windows[y].count; ready += STRIP) {
        horizontal_pass(between + ready, sources + ready, bottom - top - ready, across);
      }
      vertical_pass(results[y], row_bytes(out), between + first, plan->down, band.begin + y);
    }
  }
}

static void resize_to_half(ow_band band, ow_image x, ow_image out) {
  const halving h = halving_for(x);
  for (int64_t y = band.begin; y < band.end; y++) {
    halve_row(ow_image_row(out, y), ow_image_row(x, 2 * y), ow_image_row(x, 2 * y + 1), h, out);
  }
}

static void resize_linear(ow_band band, ow_image x, ow_image out) {
  // Row y of `x`, once stretched, is kept in place y % 2.
  wide *const stretched[] = {wide_row(out), wide_row(out)};
  int64_t latest = -1;
  for (int64_t y = band.begin; y < band.end; y++) {
    const double position = linear_position(linear_step(x.height, out.height), y, OW_FLOATING);
    const double whole = floor(position);
    const int64_t above = ow_max_i64(whole, 0), below = ow_min_i64(whole + 1, x.height - 1);
    wide *const rows[] = {stretched[above % 2], stretched[below % 2]};
    if (above > latest && below > above) stretch_rows(rows, 2, band.plan, x, above, out);
    else if (below > latest) stretch_rows(rows + 1, 1, band.plan, x, below, out);
    latest = below;
    mix_rows(ow_image_row(out, y), out.width * out.channels, rows[0], rows[1],
             weight_of(position - whole));
  }
}

static void resize_nearest(ow_band band, ow_image x, ow_image out) {
  const nearest_plan *plan = band.plan;
  for (int64_t y = band.begin; y < band.end; y++) {
    char *to = ow_image_row(out, y);
    const char *from = ow_image_row(x, plan->rows[y]);
    const bool repeats = y > band.begin && plan->rows[y] == plan->rows[y - 1];
    if (x.width == out.width) memcpy(to, from, row_bytes(out));
    else if (repeats) memcpy(to, ow_image_row(out, y - 1), row_bytes(out));
    else nearest_row(to, from, plan, out);
  }
}

// An image that keeps its size is copied, whatever the filter.
OW_KERNEL bool only_copies(ow_image x, int interpolation, ow_image out) {
  return interpolation == INTERPOLATION_NEAREST || (x.height == out.height && x.width == out.width);
}

OW_KERNEL bool halves(ow_image x, ow_image out) {
  return x.height == 2 * out.height && x.width == 2 * out.width;
}

OW_KERNEL const void *prepare(ow_image x, ow_ints size, int interpolation, bool antialias,
                              int order, ow_image out) {
  if (only_copies(x, interpolation, out)) return plan_nearest(x, out);
  if (antialias) return plan_antialias(x, interpolation, order, out);
  return halves(x, out) ? NULL : plan_linear(x, out);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints size, int interpolation, bool antialias,
                      int order, ow_image out) {
  if (only_copies(x, interpolation, out)) resize_nearest(band, x, out);
  else if (antialias) resize_antialiased(band, x, out);
  else if (halves(x, out)) resize_to_half(band, x, out);
  else resize_linear(band, x, out);
}
