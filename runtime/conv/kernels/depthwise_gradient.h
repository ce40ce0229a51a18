// The gradients of a depthwise layer's filters and bias, on channels-last images. It visits x and y
// as the layer itself does, and the totals take the place of the packed filters and the bias.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_DEPTHWISE_GRADIENT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_DEPTHWISE_GRADIENT_H_

#include "channelwise.h"
#include "filter_gradient.h"

OW_INLINE void add_to_totals(const slide *s, feeding how, int taps, int stride, int width) {
  const int64_t depth = ow_depth_of(&s->l->conv), count = s->count, pitch = s->pitch;
  for (int64_t at = s->column; at < s->column_end; at += OW_LANES) {
    prefetch_below(s, at, how, width);
    const int64_t f = vector_start(at, s->l->filters);
    ow_vec grads[WIDEST_STRIP], bias = ow_splat(0);
    EACH(r, width) {
      const ow_index i = {r * pitch + f, OW_LANES};
      bias += grads[r] = r < count ? load_as(dtype_of(how), s->y, i) : ow_splat(0);
    }
    ow_accumulate(s->l->conv.bias, (ow_index){at, OW_LANES}, bias);
    const ow_index c = {f + s->origin, OW_LANES};
    const void *const *pixels = s->pixels;
    for (ow_real *total = s->l->packed + at * depth, *end = total + depth * OW_LANES; total < end;
         total += taps * OW_LANES, pixels += (width - 1) * stride + taps) {
      ow_vec sums[3] = {0};
      EACH(r, width) {
        if (r && r >= count) break;
        EACH(tap, taps) {
          sums[tap] =
              ow_fma(load_as(dtype_of(how), pixels[r * stride + tap], c), grads[r], sums[tap]);
        }
      }
      EACH(tap, taps) ow_accumulate(total, ow_vector_at(tap), sums[tap]);
    }
  }
}

#define GRADIENTS(f, how) f(how, 1, 1, 8) BOTH_STRIDES(f, how, 3)
#if HAS_HALVES
#define EACH_GRADIENT(f) GRADIENTS(f, OWN) GRADIENTS(f, F16) GRADIENTS(f, BF16)
#else
#define EACH_GRADIENT(f) GRADIENTS(f, OWN)
#endif
#define GRADIENT(...) SLIDER_OF(add_to_totals, __VA_ARGS__)
#define GRADIENT_ENTRY(...) ENTRY_OF(add_to_totals, __VA_ARGS__)
EACH_GRADIENT(GRADIENT)
static const slider gradient_sliders[] = {EACH_GRADIENT(GRADIENT_ENTRY){0}};

enum { SLICE_PIXELS = 512 };

typedef struct {
  patches patches;
  int64_t slices, size;  // as in filter_gradient.h; a slice has totals of filters, then of the bias
  ow_real *sums;
} depthwise_totals;

static void total_slices(void *context, int64_t begin, int64_t end) {
  const depthwise_totals *t = context;
  patches own = t->patches;
  layer l = *own.l;
  own.l = &l;
  for (int64_t slice = begin; slice < end; slice++) {
    l.packed = memset(t->sums + slice * t->size, 0, t->size * sizeof(ow_real));
    l.conv.bias = l.packed + packed_size(&l);
    const ow_scratch_mark mark = ow_scratch_top();
    channelwise_patches(&own, own.total * slice / t->slices, own.total * (slice + 1) / t->slices);
    ow_scratch_release(mark);
  }
}

static void join_vectors(const depthwise_totals *t) {
  const layer *l = t->patches.l;
  const int64_t depth = ow_depth_of(&l->conv);
  const paneling each = {true, OW_LANES, 1, 1};  // a panel may start at any group
  for (int64_t at = 0; at < l->filters; at += OW_LANES) {
    ow_real *filters = t->sums + at * depth, *bias = t->sums + packed_size(l) + at;
    add_rows(filters, filters + t->size, t->slices - 1, t->size, depth * OW_LANES);
    add_rows(bias, bias + t->size, t->slices - 1, t->size, OW_LANES);
    ow_convolution vector = panel_of(&l->conv, &each, vector_start(at, l->filters));
    vector.groups = OW_LANES;
    store_totals(&vector, filters, OW_LANES, bias);
  }
}

static void slide_filter_gradients(const ow_convolution *c) {
  const layer l = {*c, c->groups, CHANNELWISE};
  depthwise_totals t = {patches_of(&l, gradient_sliders, NEAR_BYTES)};
  t.slices = affordable_slices(c, ow_min_i64(t.patches.total, pixels_of(c) / SLICE_PIXELS + 2));
  t.size = packed_size(&l) + ow_round_up(l.filters, LINE);
  t.sums = ow_scratch_bytes(t.slices * t.size, sizeof(ow_real));
  ow_parallel_for(t.slices, 1, total_slices, &t);
  join_vectors(&t);
}

#endif
