// Resizes a band of rows on the CPU: by nearest neighbour, or as Pillow does, by a separable
// convolution whose filter widens with the reduction.
//
//   filters.h    which pixels an output pixel reads, and the filters; for both devices
//   weights.h    a table of weights for each axis, in fixed point for uint8
//   passes.h     the horizontal and the vertical pass
//   nearest.h    nearest neighbour
//   alpha.h      premultiplied alpha
#ifndef OPWRIGHT_IMAGE_RESAMPLE_RESAMPLE_H_
#define OPWRIGHT_IMAGE_RESAMPLE_RESAMPLE_H_

#include "opwright/image/resample/alpha.h"
#include "opwright/image/resample/nearest.h"
#include "opwright/image/resample/passes.h"
#include "opwright/scratch_size.h"

typedef struct {
  ow_resize resize;
  ow_image result;                    // its sizes alone
  const axis_weights *across, *down;  // NULL for a side that keeps its length
  nearest_plan nearest;               // if is_nearest(resize)
} resampling;

// For `prepare` to return.
static const resampling *ow_plan_resampling(ow_resize r, int channels) {
  resampling *plan = ow_scratch(resampling, 1);
  *plan = (resampling){r, {.height = r.down.count, .width = r.across.count, .channels = channels}};
  if (is_nearest(r)) {
    plan->nearest = plan_nearest(r, plan->result);
  } else {
    plan->across = plan_weights(r.interpolation, r.across);
    const bool alike = !memcmp(&r.down, &r.across, sizeof r.down);
    plan->down = alike ? plan->across : plan_weights(r.interpolation, r.down);
  }
  return plan;
}

// Where a band's rows go, counted from its first. They are finished in order, and `take`, if there
// is one, is given each while it is in the cache. It may then be overwritten STRIP rows later.
typedef struct {
  char *const *rows;
  void (*take)(const void *context, int64_t y, char *row);
  const void *context;
} ow_sink;

OW_KERNEL ow_sink ow_sink_into(ow_image out, ow_band band) {
  return (ow_sink){(char **)ow_bordered_rows(out, band.begin, band.end, OW_BORDER_REPLICATE)};
}

OW_KERNEL void emit_rows(ow_sink sink, int64_t begin, int64_t end) {
  for (int64_t y = begin; sink.take && y < end; y++) sink.take(sink.context, y, sink.rows[y]);
}

OW_KERNEL void nearest_band(ow_band band, ow_image x, ow_sink sink) {
  const resampling *plan = band.plan;
  const ow_side across = plan->resize.across;
  const int32_t *rows = plan->nearest.rows + band.begin;
  const int64_t bytes = ow_row_bytes(plan->result);
  for (int64_t y = 0; y < band.end - band.begin; y++) {
    char *to = sink.rows[y];
    const char *from = ow_image_row(x, rows[y]);
    if (keeps_length(across)) memcpy(to, from + across.first * ow_pixel_bytes(x), bytes);
    else if (y > 0 && rows[y] == rows[y - 1]) memcpy(to, sink.rows[y - 1], bytes);
    else nearest_row(to, from, &plan->nearest, plan->result);
    emit_rows(sink, y, y + 1);
  }
}

// The part of `x` that the wanted pixels read, from which windows are counted.
OW_KERNEL ow_image source_of(ow_resize r, ow_image x) {
  const window rows = span_of(r.interpolation, r.down),
               columns = span_of(r.interpolation, r.across);
  x.data = (char *)ow_image_row(x, rows.first) + columns.first * ow_pixel_bytes(x);
  x.height = rows.count;
  x.width = columns.count;
  return x;
}

// The rows that a band reads. With alpha they are a ring of copies, which are premultiplied as they
// come to be needed.
typedef struct {
  char **rows;
  ow_image x;     // just those rows
  int64_t ready;  // how many of them `rows` has been given
} source_rows;

// No call of `read_rows` asks for more than `most`.
OW_KERNEL source_rows source_rows_of(ow_image x, int64_t top, int64_t bottom, bool alpha,
                                     int64_t most) {
  x.data = ow_image_row(x, top), x.height = bottom - top;
  if (alpha) return (source_rows){ring_of_rows(x.height, most, ow_row_bytes(x)), x, 0};
  return (source_rows){loadable_rows_of(x), x, x.height};
}

// `count` rows from `first` on, or those that there are. Neither end may move up between calls.
OW_KERNEL char **read_rows(source_rows *s, int64_t first, int64_t count) {
  for (; s->ready < ow_min_i64(first + count, s->x.height); s->ready++) {
    ow_premultiply(s->rows[s->ready], ow_image_row(s->x, s->ready), s->x.width, s->x.channels);
  }
  return s->rows + first;
}

OW_KERNEL void finish_rows(const resampling *plan, ow_sink sink, int64_t begin, int64_t end) {
  for (int64_t y = begin; plan->resize.alpha && y < end; y++) {
    ow_unpremultiply(sink.rows[y], plan->result.width, plan->result.channels);
  }
  emit_rows(sink, begin, end);
}

// Between the passes, pixels are rounded to ow_t. Only the rows that are still needed are kept.
OW_KERNEL void convolve_band(ow_band band, ow_image x, ow_sink sink) {
  const resampling *plan = band.plan;
  const axis_weights *down = plan->down;
  const bool alpha = plan->resize.alpha;
  const int64_t height = band.end - band.begin, bytes = ow_row_bytes(plan->result);
  const horizontal_plan across =
      plan->across ? plan_horizontal(plan->across, x, plan->result.width) : (horizontal_plan){};
  if (!down) {
    source_rows sources = source_rows_of(x, band.begin, band.end, alpha, STRIP);
    for (int64_t y = 0; y < height; y += STRIP) {
      horizontal_pass(sink.rows + y, read_rows(&sources, y, STRIP), height - y, across);
      finish_rows(plan, sink, y, ow_min_i64(y + STRIP, height));
    }
    return;
  }

  const window *windows = down->windows + band.begin;
  const int64_t top = windows[0].first;
  const int64_t bottom = windows[height - 1].first + windows[height - 1].count;
  source_rows sources = source_rows_of(x, top, bottom, alpha, ow_max_i64(down->widest, STRIP));
  if (plan->across && is_vertical_first(plan->resize)) {
    char **between = ring_of_rows(STRIP, STRIP, ow_row_bytes(x));
    for (int64_t y = 0; y < height; y += STRIP) {
      const int64_t count = ow_min_i64(STRIP, height - y);
      for (int64_t k = y; k < y + count; k++) {
        char **taps = read_rows(&sources, windows[k].first - top, windows[k].count);
        vertical_pass(between[k - y], ow_row_bytes(x), taps, down, band.begin + k);
      }
      horizontal_pass(sink.rows + y, between, count, across);
      finish_rows(plan, sink, y, y + count);
    }
    return;
  }

  char **between = plan->across ? ring_of_rows(bottom - top, down->widest + STRIP, bytes) : NULL;
  for (int64_t y = 0, ready = 0; y < height; y++) {
    const int64_t first = windows[y].first - top;
    for (; plan->across && ready < first + windows[y].count; ready += STRIP) {
      horizontal_pass(between + ready, read_rows(&sources, ready, STRIP), bottom - top - ready,
                      across);
    }
    char **taps = between ? between + first : read_rows(&sources, first, windows[y].count);
    vertical_pass(sink.rows[y], bytes, taps, down, band.begin + y);
    finish_rows(plan, sink, y, y + 1);
  }
}

// `band.plan` is from ow_plan_resampling, and `x` is the whole interleaved image, or a plane.
static void ow_resample(ow_band band, ow_image x, ow_sink sink) {
  const resampling *plan = band.plan;
  if (is_nearest(plan->resize)) nearest_band(band, x, sink);
  else convolve_band(band, source_of(plan->resize, x), sink);
}

// The most scratch memory that the plan and a band take, whatever the filter.
static inline ow_scratch_size ow_resampling_scratch(ow_image x, ow_image out) {
  // An axis has a window and at most eight terms for each pixel of the input and of the result.
  const int64_t axes =
      (x.height + x.width + out.height + out.width) * (sizeof(window) + 8 * sizeof(term));
  // A ring before the horizontal pass and one after it have at most all rows, and a strip more.
  enum { MOST_STRIP = OW_MOST_VECTOR_BYTES };
  const int64_t row = ow_odd_pitch(x.pitch) + ow_odd_pitch(out.pitch) + 2 * sizeof(char *);
  const int64_t rows = (x.height + 1 + MOST_STRIP) * row + out.height * sizeof(char *);
  const int64_t columns = (x.width + MOST_STRIP) * (x.channels + 1) * OW_MOST_VECTOR_BYTES;
  return (ow_scratch_size){axes, rows + columns + 2 * sizeof(staging) / STRIP * MOST_STRIP};
}

#endif
