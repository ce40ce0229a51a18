// The filters, in panels of OW_TILE_COLUMNS output channels that are computed together.
#ifndef OPS_CONV2D_PANELS_H_
#define OPS_CONV2D_PANELS_H_

#include "layer.h"
#include "multiply.h"

// A panel's lanes are outputs of one group. Where groups have too few outputs to fill a vector, as
// in a depthwise layer, they are the same output of neighbouring groups.
static inline bool is_lanewise(const layer *l) { return l->outputs <= 4 && l->groups > l->outputs; }

// The panels that read the same input channels.
static inline int64_t count_siblings(const layer *l) {
  return is_lanewise(l) ? l->outputs : ow_ceil_div(l->outputs, OW_TILE_COLUMNS);
}

static inline int64_t count_panels(const layer *l) {
  return count_siblings(l) * (is_lanewise(l) ? ow_ceil_div(l->groups, OW_TILE_COLUMNS) : l->groups);
}

static inline int64_t pixels_of(const layer *l) {
  return l->images * l->axes[0].out * l->axes[1].out;
}

// The terms of one sum.
static inline int64_t depth_of(const layer *l) {
  return l->inputs * l->axes[0].taps * l->axes[1].taps;
}

typedef struct {
  int64_t sibling, group, output, lanes;  // the group and the output are those of lane 0
  int64_t channel, channel_step;          // the same as a channel of the result, and between lanes
} panel;

static panel panel_of(const layer *l, int64_t index) {
  panel q = {index % count_siblings(l), index / count_siblings(l)};
  if (is_lanewise(l)) {
    q.group *= OW_TILE_COLUMNS, q.output = q.sibling;
    q.lanes = l->groups - q.group, q.channel_step = l->outputs;
  } else {
    q.output = q.sibling * OW_TILE_COLUMNS;
    q.lanes = l->outputs - q.output, q.channel_step = 1;
  }
  q.lanes = ow_min_i64(q.lanes, OW_TILE_COLUMNS), q.channel = q.group * l->outputs + q.output;
  return q;
}

// A filter's terms are summed as they lie in memory, so that packing reads them in long runs. The
// loops are from outermost to innermost, and `input` is the one over channels.
typedef struct {
  int64_t size[3], step[3];
  int input, down;  // the loop across follows the one down
} term_order;

static term_order order_of(const layer *l) {
  const bool taps_last = l->w.step[1] == 1 && l->w.step[0] == l->axes[1].taps;
  term_order order = {.input = taps_last ? 0 : 2, .down = taps_last};
  order.size[order.input] = l->inputs, order.step[order.input] = l->w.input;
  for (int d = 0; d < 2; d++)
    order.size[order.down + d] = l->axes[d].taps, order.step[order.down + d] = l->w.step[d];
  return order;
}

// Between a panel's filters and depth_of(l) rows of working memory.
static void move_filters(const layer *l, const panel *q, ow_real *packed, mover move_run) {
  term_order o = order_of(l);
  // The innermost loop takes in those that continue it.
  for (int d = 1; d >= 0; d--) {
    if (o.size[2] == 1) o.step[2] = o.step[d];
    else if (o.size[d] > 1 && o.step[d] != o.size[2] * o.step[2]) break;
    o.size[2] *= o.size[d], o.size[d] = 1;
  }
  ow_t *first = (ow_t *)l->w.data + q->group * l->w.group + q->output * l->w.output;
  run r = {.step = o.step[2], .count = o.size[2], .packed = packed, .pitch = OW_TILE_COLUMNS};
  r.lanes = q->lanes, r.lane_step = is_lanewise(l) ? l->w.group : l->w.output;
  for (int64_t i = 0; i < o.size[0]; i++) {
    for (int64_t j = 0; j < o.size[1]; j++, r.packed += r.count * OW_TILE_COLUMNS) {
      r.tensor = first + i * o.step[0] + j * o.step[1];
      move_run(&r);
    }
  }
}

// Between a panel's bias and one row.
static void move_bias(const layer *l, const panel *q, ow_real *packed, mover move_run) {
  run r = {(ow_t *)l->bias + q->channel * l->bias_step, .count = 1, .packed = packed};
  r.lanes = q->lanes, r.lane_step = q->channel_step * l->bias_step;
  move_run(&r);
}

static bool is_finite(const ow_real *packed, int64_t rows, int64_t lanes) {
  ow_vi32 bad = {0};
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    for (int64_t r = 0; r < rows; r++)
      bad |= (ow_vi32)(get(packed + r * OW_TILE_COLUMNS + lane) * 0 != 0);
  }
  return !ow_any(bad);
}

#endif
