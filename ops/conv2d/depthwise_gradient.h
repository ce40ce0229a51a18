// The gradients of a depthwise layer's filters and bias, as a stream.
#ifndef OPS_CONV2D_DEPTHWISE_GRADIENT_H_
#define OPS_CONV2D_DEPTHWISE_GRADIENT_H_

#include "stream.h"
#include "totals.h"

OW_INLINE void total_pixels(const stream *s, int pixels, int64_t channel, int vectors, int lanes) {
  ow_real *total = lane_of(s->filters, s->filters_pitch, channel),
          *bias = lane_of(s->bias, s->filters_pitch, channel);
  ow_sums grads;
  OW_EACH_SUM(r, v, pixels, vectors)
  grads.at[r][v] = ow_load(s->y + r * s->y_step + channel, ((ow_index){v * OW_LANES, lanes}));
  for (int64_t tap = 0; tap < s->taps; tap++, total += OW_TILE_COLUMNS) {
    const ow_t *from = s->reads[tap] + channel;
    EACH(v, vectors) {
      const ow_index i = {v * OW_LANES, lanes};
      ow_vec sum = ow_splat(0);
      EACH(r, pixels) sum = ow_fma(ow_load(from + r * s->x_step, i), grads.at[r][v], sum);
      ow_accumulate(total, i, sum);
    }
  }
  EACH(v, vectors) {
    ow_vec sum = ow_splat(0);
    EACH(r, pixels) sum += grads.at[r][v];
    ow_accumulate(bias, (ow_index){v * OW_LANES, lanes}, sum);
  }
}

static void total_channels(const stream *s, bool is_tile) {
  if (is_tile) stream_channels(s, OW_TILE_ROWS, total_pixels);
  else stream_channels(s, 1, total_pixels);
}

static void stream_slices(void *context, int64_t begin, int64_t end) {
  const totals *t = context;
  const int64_t rows = t->l->images * t->l->axes[0].out, pitch = t->slices * t->size;
  for (int64_t slice = begin; slice < end; slice++) {
    ow_real *sums = t->sums + slice * t->size;
    for (int64_t index = 0; index < count_panels(t->l); index++)
      memset(sums + index * pitch, 0, t->size * sizeof(ow_real));
    const stream s = {.filters = sums, .bias = bias_of(t, sums), .filters_pitch = pitch};
    stream_rows(t->l, s, rows * slice / t->slices, rows * (slice + 1) / t->slices, total_channels);
  }
}

static void stream_filter_gradients(const layer *l) {
  enum { SLICE_PIXELS = 512 };
  totals t = totals_for(l, affordable_slices(l, pixels_of(l) / SLICE_PIXELS + 2), true);
  ow_parallel_for(t.slices, 1, stream_slices, &t);
  join_slices(&t);
}

#endif
