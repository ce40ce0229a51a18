// The filters, in panels that are computed together.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_PANELS_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_PANELS_H_

#include "layout.h"

// A panel's filters are outputs of one group. Where groups have too few outputs to fill a vector,
// as in a depthwise layer, they are the same output of neighbouring groups: it is lanewise.
typedef struct {
  bool is_lanewise;
  int64_t width, groups;  // the filters of a full panel, and the groups that they are in
  int64_t siblings;       // the panels that read the same input channels
  int64_t count;
} paneling;

static paneling paneling_of(const ow_convolution *c, int64_t width) {
  paneling p = {c->outputs <= 4 && c->groups > c->outputs, width, width, c->outputs};
  if (!p.is_lanewise) p.groups = 1, p.siblings = ow_ceil_div(c->outputs, width);
  p.count = p.siblings * ow_ceil_div(c->groups, p.groups);
  return p;
}

// A panel is a convolution of its own, of some of the channels.
OW_INLINE ow_convolution panel_of(const ow_convolution *c, const paneling *p, int64_t index) {
  const int64_t group = index / p->siblings * p->groups;
  const int64_t output = index % p->siblings * (p->is_lanewise ? 1 : p->width);
  const int64_t channel = group * c->outputs + output;
  ow_convolution q = *c;
  q.groups = ow_min_i64(p->groups, c->groups - group);
  q.outputs = ow_min_i64(p->width, c->outputs - output);
  if (p->is_lanewise) q.outputs = 1, q.y.channel *= c->outputs, q.bias_step *= c->outputs;
  q.x.data = advance(c, c->x.data, group * c->inputs * c->x.channel);
  q.y.data = advance(c, c->y.data, channel * c->y.channel);
  q.w.data = advance(c, c->w.data, group * c->w.group + output * c->w.output);
  if (c->bias) q.bias = advance(c, c->bias, channel * c->bias_step);
  return q;
}

static inline int64_t lanes_of(const ow_convolution *panel) {
  return panel->groups * panel->outputs;
}

// `c` with only some of the inputs of its one group.
OW_INLINE ow_convolution with_inputs(ow_convolution c, int64_t first, int64_t count) {
  c.inputs = ow_min_i64(count, c.inputs - first);
  c.w.data = advance(&c, c.w.data, first * c.w.input);
  return c;
}

#endif
