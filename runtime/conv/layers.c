// The entry points of the packed layers: the choice of an algorithm and an ISA.
#include <math.h>
#include <string.h>

#include "plan.h"
#include "runtime/base/isa.h"

#define DECLARE(isa) extern const layer_kernels ow_layer_kernels_##isa;
#define KERNELS(isa) {[ow_float32] = &ow_layer_kernels_##isa}
#include "opwright/kernel_table.h"

static const layer_kernels *current_kernels(void) { return kernels[ow_current_isa()][ow_float32]; }

static int64_t result_size(const ow_conv_shape *s, int axis, int64_t size) {
  const int64_t padded = size + 2 * s->padding[axis] + s->more_padding[axis];
  const int64_t room = padded - s->dilation[axis] * (s->kernel[axis] - 1);
  return room > 0 ? ow_ceil_div(room, s->stride[axis]) : 0;
}

// Whether a vector should hold the filters of several groups.
static bool has_narrow_groups(const plan *p) {
  if (p->inputs == 1 && p->outputs == 1) return true;
  return p->shape.channels >= LINE && p->inputs && p->inputs <= p->outputs && 8 % p->outputs == 0;
}

// The time of a 3 x 3 convolution in multiplications, with tiles of that side. 1 is the direct sum.
static double cost_of(const plan *p, int side) {
  enum { FETCH = 24, TRANSFORM = 14 };  // of a weight from memory; of one point of one channel
  const ow_conv_shape *s = &p->shape;
  double tiles = ow_max_i64(s->usual_batch, 1);
  for (int axis = 0; axis < 2; axis++)
    tiles *= ow_ceil_div(result_size(s, axis, s->usual_size[axis]), side);
  const double points = (side + 2) * (side + 2),
               weights = points * p->inputs * ow_round_up(p->outputs, LINE);
  // Fetching overlaps with multiplying, but not entirely.
  const double product = tiles > FETCH ? tiles + FETCH / 4.0 : FETCH + tiles / 4;
  return weights * product + (side > 1) * tiles * points * TRANSFORM * (p->inputs + p->outputs);
}

static int best_side(const plan *p) {
  const ow_conv_shape *s = &p->shape;
  if (p->inputs < LINE || p->inputs > MOST_CHANNELS) return 1;
  for (int axis = 0; axis < 2; axis++) {
    if (s->kernel[axis] != 3 || s->stride[axis] != 1 || s->dilation[axis] != 1) return 1;
  }
  const int side = cost_of(p, 2) < cost_of(p, 1) ? 2 : 1;
  // With more inputs, too few large tiles fit the scratch memory to be worth reading the filters.
  return p->inputs <= MOST_CHANNELS / 2 && cost_of(p, 4) < cost_of(p, side) ? 4 : side;
}

static plan direct_plan(const ow_conv_shape *s) {
  plan p = {*s, s->channels / s->groups, s->filters / s->groups};
  const int64_t taps = s->kernel[0] * s->kernel[1];
  const bool by_rows = s->groups == 1 && s->dilation[1] == 1 && p.inputs < 2 * LINE;
  p.depth = taps * p.inputs;
  p.segment_taps = by_rows ? s->kernel[1] : 1;
  p.segments = segments_of(taps / p.segment_taps, p.segment_taps * p.inputs);
  return p;
}

static plan linear_plan(int64_t n, int64_t k) {
  return direct_plan(&(ow_conv_shape){k, n, 1, {1, 1}, {1, 1}, {0, 0}, {1, 1}});
}

// For filters that are packed for tiles of that side. 0 is the best side for this shape.
static plan conv_plan(const ow_conv_shape *s, int side) {
  plan p = direct_plan(s);
  if (p.outputs && has_narrow_groups(&p)) {
    p.algorithm = CHANNELWISE;
  } else if ((p.side = side ? side : best_side(&p)) > 1) {
    p.algorithm = cost_of(&p, p.side) < cost_of(&p, 1) ? WINOGRAD : DIRECT;
    p.quads = p.side * p.side / 4;
    p.points = p.quads + (p.side + 2) * (p.side + 2);
  }
  return p;
}

static layer conv_layer(const ow_conv_layer *c, int side) {
  const ow_conv_shape *s = &c->shape;
  return (layer){.plan = conv_plan(s, side),
                 .batch = c->batch,
                 .size = {c->height, c->width},
                 .out = {result_size(s, 0, c->height), result_size(s, 1, c->width)},
                 .pixel = s->channels,
                 .x = c->x,
                 .bias = c->bias,
                 .y = c->y,
                 .epilogue = c->epilogue};
}

static void pack(const packing *job) {
  if (job->plan.outputs && job->plan.depth) current_kernels()->pack(job);
}

static void run(const layer *l) {
  if (l->batch && l->out[0] && l->out[1] && l->plan.outputs) current_kernels()->run(l);
}

int64_t ow_linear_packed_floats(int64_t n, int64_t k) {
  const plan p = linear_plan(n, k);
  return PLANES * plane_floats(&p);
}

void ow_linear_pack(float *packed, ow_matrix w, int64_t n, int64_t k) {
  if (w.dtype != ow_float32 && w.dtype != ow_float16 && w.dtype != ow_bfloat16)
    ow_raise(OW_TYPE_ERROR, "a packed linear layer takes float32, float16 or bfloat16 weights");
  pack(&(packing){linear_plan(n, k), w.data, w.dtype, {w.column, w.row}, packed});
}

void ow_linear(const ow_linear_layer *c) {
  run(&(layer){.plan = linear_plan(c->n, c->k),
               .batch = 1,
               .size = {1, c->m},
               .out = {1, c->m},
               .pixel = c->x_row,
               .x = c->x,
               .packed = c->packed,
               .bias = c->bias,
               .y = c->y,
               .epilogue = c->epilogue});
}

// x is read where it lies, and the sums are kept in y.
int64_t ow_linear_scratch_bytes(int64_t m, int64_t n, int64_t k) { return 0; }

int64_t ow_conv_packed_floats(const ow_conv_shape *shape) {
  const plan p = conv_plan(shape, 0);
  if (p.algorithm == CHANNELWISE) return LINE + ow_round_up(shape->filters, LINE) * p.depth;
  return LINE + norms_offset(&p, p.points ? shape->groups : 0);
}

static bool has_finite_weights(const plan *p, const float *w, const int64_t strides[4]) {
  const int64_t height = p->shape.kernel[0], width = p->shape.kernel[1];
  for (int64_t filter = 0; filter < p->shape.filters; filter++, w += strides[0]) {
    for (int64_t k = 0; k < p->depth; k++) {
      const int64_t input = k / width / height, y = k / width % height, x = k % width;
      if (!isfinite(w[input * strides[1] + y * strides[2] + x * strides[3]])) return false;
    }
  }
  return true;
}

void ow_conv_pack(float *packed, const float *w, const int64_t strides[4],
                  const ow_conv_shape *shape) {
  const plan p = conv_plan(shape, 0);
  const packed_header header = {p.side,
                                p.algorithm == CHANNELWISE && has_finite_weights(&p, w, strides)};
  memcpy(packed, &header, sizeof header);
  pack(&(packing){
      p, w, ow_float32, {strides[0], strides[1], strides[2], strides[3]}, packed + LINE});
}

void ow_conv(const ow_conv_layer *c) {
  packed_header header;
  memcpy(&header, c->packed, sizeof header);
  layer l = conv_layer(c, header.side);
  l.packed = c->packed + LINE, l.skips_padding = header.skips_padding;
  const ow_conv_shape *s = &c->shape;
  bool is_pointwise = true;
  for (int axis = 0; axis < 2; axis++)
    is_pointwise &=
        s->kernel[axis] == 1 && s->stride[axis] == 1 && !s->padding[axis] && !s->more_padding[axis];
  if (is_pointwise) {  // all the pixels are as good as one line
    l.size[1] = l.out[1] = c->batch * c->height * c->width;
    l.batch = l.size[0] = l.out[0] = 1;
  }
  run(&l);
}

int64_t ow_conv_scratch_bytes(const ow_conv_layer *c) {
  const layer l = conv_layer(c, 0);
  const plan *p = &l.plan;
  if (p->algorithm == DIRECT) return 0;
  if (p->algorithm == CHANNELWISE) return ow_round_up(strip_pointers(p) * sizeof(float *), 64);
  const int64_t tiles = most_tiles(&l);
  return p->points * (point_pitch(tiles, p->inputs) + point_pitch(tiles, WIDEST_BLOCK)) *
         sizeof(float);
}
