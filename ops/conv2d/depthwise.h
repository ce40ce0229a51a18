// A depthwise convolution as a stream.
#ifndef OPS_CONV2D_DEPTHWISE_H_
#define OPS_CONV2D_DEPTHWISE_H_

#include "direct.h"
#include "stream.h"

OW_INLINE void filter_pixels(const stream *s, int pixels, int64_t channel, int vectors, int lanes) {
  const ow_real *w = lane_of(s->filters, s->filters_pitch, channel);
  ow_sums tile = ow_sums_zero();
  for (int64_t tap = 0; tap < s->taps; tap++, w += OW_TILE_COLUMNS) {
    const ow_t *from = s->reads[tap] + channel;
    OW_EACH_SUM(r, v, pixels, vectors) {
      const ow_index i = {v * OW_LANES, lanes};
      tile.at[r][v] = ow_fma(ow_load(from + r * s->x_step, i), ow_load(w, i), tile.at[r][v]);
    }
  }
  OW_EACH_SUM(r, v, pixels, vectors) {
    const ow_index i = {channel + v * OW_LANES, lanes};
    ow_store(s->y + r * s->y_step, i, ow_load(s->bias, i) + tile.at[r][v]);
  }
}

static void filter_channels(const stream *s, bool is_tile) {
  if (is_tile) stream_channels(s, OW_TILE_ROWS, filter_pixels);
  else stream_channels(s, 1, filter_pixels);
}

static void filter_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  stream s = {.filters = j->packed,
              .filters_pitch = j->rows * OW_TILE_COLUMNS,
              .bias = scratch_rows(count_panels(j->l))};
  for (int64_t index = 0; index < count_panels(j->l); index++) {
    const panel q = panel_of(j->l, index);
    memmove(s.bias + q.channel, bias_row(j->l, &q, s.bias + q.channel), sizeof zero_row);
  }
  stream_rows(j->l, s, begin, end, filter_channels);
}

// False if `l` is flipped and a filter is not finite. The result is then wrong.
static bool convolve_streaming(const layer *l) {
  enum { GRAIN_ELEMENTS = 1 << 13 };
  job j = {l, .pack = pack_plain, .rows = depth_of(l)};
  pack_all(&j);
  ow_parallel_for(l->images * l->axes[0].out, GRAIN_ELEMENTS / (l->axes[1].out * l->groups),
                  filter_rows, &j);
  return !j.failed;
}

#endif
