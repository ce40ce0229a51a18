// The gradients of a small depthwise filter on large channels-last images are bound by memory. So
// nothing is copied, and x and y are visited in their own order, a few pixels of all channels at a
// time.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_DEPTHWISE_GRADIENT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_DEPTHWISE_GRADIENT_H_

#include "totals.h"

// The most taps, and what the number of channels is a multiple of.
enum { STREAM_TAPS = 9, STREAM_UNIT = 8 };

// The columns of the result whose taps are all inside x: the first, and the one after the last.
static inline int64_t first_inside(ow_axis a) {
  return ow_count_below(0, -a.padding, a.stride, a.out);
}
static inline int64_t end_inside(ow_axis a) {
  return ow_count_below(a.in, (a.taps - 1) * a.dilation - a.padding, a.stride, a.out);
}

static bool suits_streaming(const ow_convolution *c) {
  const ow_axis a = c->axes[1];
  const bool is_dense = c->x.channel == 1 && c->y.channel == 1 && c->x.step[1] == c->groups;
  return is_depthwise(c) && c->groups % STREAM_UNIT == 0 && is_dense &&
         ow_depth_of(c) <= STREAM_TAPS && a.stride <= 2 &&
         end_inside(a) - first_inside(a) >= 2 * ROWS;
}

// A tile's worth of neighbouring pixels of y, or a single one.
typedef struct {
  int64_t channels, taps, x_step, y_step;
  const void *reads[STREAM_TAPS];  // for each tap, what the first pixel reads: x, or zeros
  const void *y;
  const void *fresh[2];  // in the rows of x that the next row of y will be the first to read
  int64_t fresh_rows, stride, y_row;
  ow_real *filters, *bias;  // the totals of the first panel
  int64_t pitch;            // between panels
} stream;

OW_INLINE void add_pixels(ow_dtype dtype, const stream *s, int pixels, uint64_t channel,
                          int vectors, int lanes) {
  const int64_t lane = channel / PANEL * s->pitch + channel % PANEL;
  ow_real *total = s->filters + lane;
  ow_sums grads;
  OW_EACH_SUM(r, v, pixels, vectors) {
    grads.at[r][v] =
        load_as(dtype, s->y, (ow_index){r * s->y_step + channel + v * OW_LANES, lanes});
  }
  for (int64_t tap = 0; tap < s->taps; tap++, total += PANEL) {
    const char *from = (char *)s->reads[tap] + channel * size_of(dtype);
    EACH(v, vectors) {
      ow_vec sum = ow_splat(0);
      EACH(r, pixels) {
        const ow_index i = {r * s->x_step + v * OW_LANES, lanes};
        sum = ow_fma(load_as(dtype, from, i), grads.at[r][v], sum);
      }
      ow_accumulate(total, (ow_index){v * OW_LANES, lanes}, sum);
    }
  }
  EACH(v, vectors) {
    ow_vec sum = ow_splat(0);
    EACH(r, pixels) sum += grads.at[r][v];
    ow_accumulate(s->bias + lane, (ow_index){v * OW_LANES, lanes}, sum);
  }
}

OW_INLINE void prefetch_elements(ow_dtype dtype, const char *row, int64_t at, int count) {
  EACH(line, ow_ceil_div(count * size_of(dtype), 64)) {
    __builtin_prefetch(row + at * size_of(dtype) + 64 * line, 0, 2);
  }
}

// Visits all channels, and meanwhile fetches what the pixels below will need.
OW_INLINE void add_channels(ow_dtype dtype, const stream *shared, int pixels) {
  const stream s = *shared;
  int64_t c = 0;
  for (; c + PANEL <= s.channels; c += PANEL) {
    for (int64_t row = 0; row < s.fresh_rows; row++) {
      for (int64_t k = 0; k < s.stride; k++)
        prefetch_elements(dtype, s.fresh[row], (c * s.stride + k * PANEL) * pixels, pixels * PANEL);
    }
    EACH(r, pixels) prefetch_elements(dtype, s.y, s.y_row + r * s.y_step + c, PANEL);
    add_pixels(dtype, &s, pixels, c, OW_TILE_VECTORS, OW_LANES);
  }
  for (; c + OW_LANES <= s.channels; c += OW_LANES) add_pixels(dtype, &s, pixels, c, 1, OW_LANES);
  if (OW_LANES > (int)STREAM_UNIT && c < s.channels)
    add_pixels(dtype, &s, pixels, c, 1, STREAM_UNIT);
}

OW_OUTLINE void add_to_totals(ow_dtype dtype, const stream *s, bool is_tile) {
  if (is_tile) BY_DTYPE(dtype, add_channels, s, ROWS);
  else BY_DTYPE(dtype, add_channels, s, 1);
}

// Visits rows `begin` to `end` of y, numbered through all images. `s` has its totals.
static void stream_rows(const ow_convolution *c, stream s, const void *padding, int64_t begin,
                        int64_t end) {
  const ow_axis down = c->axes[0], across = c->axes[1];
  const int64_t first = first_inside(across), stop = end_inside(across);
  s.channels = c->groups, s.taps = ow_depth_of(c), s.stride = across.stride;
  s.x_step = across.stride * c->groups, s.y_step = c->y.step[1], s.y_row = c->y.step[0];
  s.fresh_rows = down.stride > 1 && down.taps > 1 ? 2 : 1;
  for (int64_t item = begin; item < end; item++) {
    for (place at = {item / down.out, item % down.out}; at.x < across.out;) {
      place read = {at.image, at.y * down.stride - down.padding, at.x * s.stride - across.padding};
      for (int64_t i = 0, tap = 0; i < down.taps; i++, read.y += down.dilation) {
        const void *from = advance(c, c->x.data, offset_of(&c->x, read));
        const uint64_t width = read.y >= 0 && read.y < down.in ? across.in : 0;
        for (int64_t x = 0; x < across.taps * across.dilation; x += across.dilation)
          s.reads[tap++] =
              (uint64_t)(read.x + x) < width ? advance(c, from, x * s.channels) : padding;
        s.fresh[1] = s.fresh[0], s.fresh[0] = advance(c, from, down.stride * c->x.step[0]);
      }
      s.y = advance(c, c->y.data, offset_of(&c->y, at));
      const bool is_tile = at.x >= first && at.x + ROWS <= stop;
      add_to_totals(c->dtype, &s, is_tile);
      at.x += is_tile ? ROWS : 1;
    }
  }
}

static void stream_slices(void *context, int64_t begin, int64_t end) {
  const totals *t = context;
  const ow_convolution *c = &t->conv;
  const int64_t rows = c->images * c->axes[0].out, pitch = t->slices * t->size;
  const int64_t bytes = ROWS * c->axes[1].stride * c->groups * size_of(c->dtype);
  const void *padding = memset(ow_scratch(char, bytes), 0, bytes);
  for (int64_t slice = begin; slice < end; slice++) {
    ow_real *sums = t->sums + slice * t->size;
    for (int64_t index = 0; index < t->panels.count; index++)
      memset(sums + index * pitch, 0, t->size * sizeof(ow_real));
    const stream s = {.filters = sums, .bias = bias_of(t, sums), .pitch = pitch};
    stream_rows(c, s, padding, rows * slice / t->slices, rows * (slice + 1) / t->slices);
  }
}

static void stream_filter_gradients(const ow_convolution *c) {
  enum { SLICE_PIXELS = 512 };
  totals t = totals_for(c, affordable_slices(c, pixels_of(c) / SLICE_PIXELS + 2), true);
  ow_parallel_for(t.slices, 1, stream_slices, &t);
  join_slices(&t);
}

#endif
