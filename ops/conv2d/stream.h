// A small depthwise filter on large channels-last images is bound by memory. So nothing is copied,
// and x and y are visited in their own order, a few pixels of all channels at a time.
#ifndef OPS_CONV2D_STREAM_H_
#define OPS_CONV2D_STREAM_H_

#include "panels.h"

// The most taps, and what the number of channels is a multiple of.
enum { STREAM_TAPS = 9, STREAM_UNIT = 8 };

// The columns of the result whose taps are all inside x: the first, and the one after the last.
static inline int64_t first_inside(axis a) { return count_below(0, -a.padding, a.stride, a.out); }
static inline int64_t end_inside(axis a) {
  return count_below(a.in, (a.taps - 1) * a.dilation - a.padding, a.stride, a.out);
}

static bool suits_streaming(const layer *l) {
  const axis a = l->axes[1];
  const bool is_dense = l->x.channel == 1 && l->y.channel == 1 && l->x.step[1] == l->groups;
  return l->inputs == 1 && l->outputs == 1 && l->groups % STREAM_UNIT == 0 && is_dense &&
         depth_of(l) <= STREAM_TAPS && a.stride <= 2 &&
         end_inside(a) - first_inside(a) >= 2 * OW_TILE_ROWS;
}

// A tile's worth of neighbouring pixels of y, or a single one.
typedef struct {
  int64_t channels, taps, x_step, y_step;
  const ow_t *reads[STREAM_TAPS];  // for each tap, what the first pixel reads: x, or zeros
  ow_t *y;
  const ow_t *fresh[2];  // in the rows of x that the next row of y will be the first to read
  int64_t fresh_rows, stride, y_row;
  ow_real *filters, *bias;  // those of the first panel
  int64_t filters_pitch;    // between panels
} stream;

typedef void (*stream_step)(const stream *s, int pixels, int64_t channel, int vectors, int lanes);

// Visits all channels, and meanwhile fetches what the pixels below will need.
OW_INLINE void stream_channels(const stream *shared, int pixels, stream_step step) {
  const stream s = *shared;
  int64_t c = 0;
  for (; c + OW_TILE_COLUMNS <= s.channels; c += OW_TILE_COLUMNS) {
    for (int64_t row = 0; row < s.fresh_rows; row++) {
      for (int64_t k = 0; k < s.stride; k++)
        ow_fetch(s.fresh[row], (c * s.stride + k * OW_TILE_COLUMNS) * pixels,
                 pixels * OW_TILE_COLUMNS);
    }
    EACH(r, pixels) ow_fetch(s.y + s.y_row, r * s.y_step + c, OW_TILE_COLUMNS);
    step(&s, pixels, c, OW_TILE_VECTORS, OW_LANES);
  }
  for (; c + OW_LANES <= s.channels; c += OW_LANES) step(&s, pixels, c, 1, OW_LANES);
  if (OW_LANES > (int)STREAM_UNIT && c < s.channels) step(&s, pixels, c, 1, STREAM_UNIT);
}

// The same lane of a panel's first row as `channel`.
OW_INLINE ow_real *lane_of(ow_real *first, int64_t pitch, int64_t channel) {
  return first + (uint64_t)channel / OW_TILE_COLUMNS * pitch + (uint64_t)channel % OW_TILE_COLUMNS;
}

// Visits rows `begin` to `end` of y, numbered through all images. `s` has its filters and bias.
static void stream_rows(const layer *l, stream s, int64_t begin, int64_t end,
                        void (*visit)(const stream *s, bool is_tile)) {
  const axis down = l->axes[0], across = l->axes[1];
  const int64_t first = first_inside(across), stop = end_inside(across);
  s.channels = l->groups, s.taps = depth_of(l), s.stride = across.stride;
  s.x_step = across.stride * l->groups, s.y_step = l->y.step[1], s.y_row = l->y.step[0];
  s.fresh_rows = down.stride > 1 && down.taps > 1 ? 2 : 1;
  const ow_t *zeros =
      memset(ow_scratch(ow_t, OW_TILE_ROWS * s.x_step), 0, OW_TILE_ROWS * s.x_step * sizeof(ow_t));
  for (int64_t item = begin; item < end; item++) {
    const int64_t n = item / down.out, row = item % down.out;
    for (int64_t left = 0; left < across.out;) {
      const int64_t start = left * across.stride - across.padding;
      int64_t tap = l->flipped * (s.taps - 1);
      for (int64_t i = 0, y = row * down.stride - down.padding; i < down.taps;
           i++, y += down.dilation) {
        const ow_t *from =
            (ow_t *)l->x.data + n * l->x.image + y * l->x.step[0] + start * s.channels;
        const uint64_t width = y >= 0 && y < down.in ? across.in : 0;
        for (int64_t x = 0; x < across.taps * across.dilation;
             x += across.dilation, tap += l->flipped ? -1 : 1)
          s.reads[tap] = (uint64_t)(start + x) < width ? from + x * s.channels : zeros;
        s.fresh[1] = s.fresh[0], s.fresh[0] = from + down.stride * l->x.step[0];
      }
      s.y = (ow_t *)l->y.data + n * l->y.image + row * s.y_row + left * s.y_step;
      const bool is_tile = left >= first && left + OW_TILE_ROWS <= stop;
      visit(&s, is_tile);
      left += is_tile ? OW_TILE_ROWS : 1;
    }
  }
}

#endif
