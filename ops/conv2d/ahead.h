// What a task will need next.
#ifndef OPS_CONV2D_AHEAD_H_
#define OPS_CONV2D_AHEAD_H_

#include "boxes.h"

static void wish_filters(const layer *l, int64_t index, wishes *w) {
  const panel q = panel_of(l, index % count_panels(l));
  const term_order o = order_of(l);
  const extent lanes = {q.lanes, is_lanewise(l) ? l->w.group : l->w.output};
  const extent inputs = {l->inputs, l->w.input},
               taps = {o.size[o.down] * o.size[o.down + 1], l->w.step[1]};
  const ow_t *first = (ow_t *)l->w.data + q.group * l->w.group + q.output * l->w.output;
  if (lanes.step == 1) wish(w, first, inputs, taps, lanes);
  else if (inputs.step == 1) wish(w, first, lanes, taps, inputs);
  else if (lanes.step < inputs.step) wish(w, first, inputs, lanes, (extent){lanes.step, 1});
  else wish(w, first, lanes, inputs, taps);
}

// The part of `p` that a box reads through `axes`, in `channels` from `channel` on.
static void wish_planes(const planes *p, const axis axes[2], const box *b, int64_t channel,
                        int64_t channels, wishes *w) {
  const ow_t *first = (ow_t *)p->data + channel * p->channel;
  extent along[2], deep = {channels, p->channel};
  for (int d = 0; d < 2; d++) {
    const axis a = axes[d];
    const int64_t begin = ow_max_i64(b->first[d + 1] * a.stride - a.padding, 0);
    const int64_t last =
        (b->first[d + 1] + b->size[d + 1] - 1) * a.stride + (a.taps - 1) * a.dilation - a.padding;
    const int64_t step = a.taps == 1 ? a.stride : 1;
    along[d] = (extent){ow_ceil_div(ow_max_i64(ow_min_i64(last + 1, a.in) - begin, 0), step),
                        step * p->step[d]};
    first += begin * p->step[d];
  }
  for (int64_t n = b->first[0]; n < b->first[0] + b->size[0]; n++) {
    if (p->channel == 1) wish(w, first + n * p->image, along[0], along[1], deep);
    else wish(w, first + n * p->image, deep, along[0], along[1]);
  }
}

// The x and y of the siblings that follow those of panel `index` of box `at`. Small tensors are
// likely to be in the cache already.
static void wish_next_siblings(const layer *l, const tiling *t, int64_t at, int64_t index,
                               wishes *w) {
  enum { CACHED_BYTES = 2 << 20 };
  const int64_t next = (index / count_siblings(l) + 1) * count_siblings(l),
                panels = count_panels(l);
  const int64_t elements =
      l->inputs * l->axes[0].in * l->axes[1].in + l->outputs * l->axes[0].out * l->axes[1].out;
  if (l->images * l->groups * elements * sizeof(ow_t) < CACHED_BYTES) return;
  const box b = box_of(t, at + next / panels);
  const panel q = panel_of(l, next % panels);
  const int64_t groups = is_lanewise(l) ? q.lanes : 1;
  const axis same[2] = {{l->axes[0].out, 0, 1, 1}, {l->axes[1].out, 0, 1, 1}};
  w->end = w->first;
  wish_planes(&l->y, same, &b, q.channel, groups * l->outputs, w);
  wish_planes(&l->x, l->axes, &b, q.group * l->inputs, groups * l->inputs, w);
}

#endif
