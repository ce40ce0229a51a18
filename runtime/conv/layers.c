// The entry points for filters that are packed once: the choice of an algorithm and an ISA.
#include <string.h>

#include "plan.h"
#include "runtime/base/isa.h"

#define DECLARE(isa) extern const layer_kernels ow_layer_kernels_##isa;
#define KERNELS(isa) {[ow_float32] = &ow_layer_kernels_##isa}
#include "opwright/kernel_table.h"

static const layer_kernels *current_kernels(void) { return kernels[ow_current_isa()][ow_float32]; }

// The first line of a convolution's packed filters.
typedef struct {
  int32_t side;  // of the tiles that they were transformed for, or 1
  bool skips_padding;
} packed_header;

static ow_axis axis_of(const ow_conv_shape *s, int d, int64_t size) {
  const int64_t padded = size + 2 * s->padding[d] + s->more_padding[d];
  const int64_t room = padded - s->dilation[d] * (s->kernel[d] - 1);
  const int64_t out = room > 0 ? ow_ceil_div(room, s->stride[d]) : 0;
  return (ow_axis){size, out, s->kernel[d], s->stride[d], s->padding[d], s->dilation[d]};
}

// The time of a 3 x 3 convolution in multiplications, with tiles of that side. 1 is the direct sum.
static double cost_of(const ow_conv_shape *s, int side) {
  enum { FETCH = 24, TRANSFORM = 14 };  // of a weight from memory; of one point of one channel
  const int64_t inputs = s->channels / s->groups, outputs = s->filters / s->groups;
  double tiles = ow_max_i64(s->usual_batch, 1);
  for (int d = 0; d < 2; d++) tiles *= ow_ceil_div(axis_of(s, d, s->usual_size[d]).out, side);
  const double points = (side + 2) * (side + 2),
               weights = points * inputs * ow_round_up(outputs, LINE);
  // Fetching overlaps with multiplying, but not entirely.
  const double product = tiles > FETCH ? tiles + FETCH / 4.0 : FETCH + tiles / 4;
  return weights * product + (side > 1) * tiles * points * TRANSFORM * (inputs + outputs);
}

static int best_side(const ow_conv_shape *s) {
  const int64_t inputs = s->channels / s->groups;
  if (inputs < LINE || inputs > MOST_CHANNELS) return 1;
  for (int d = 0; d < 2; d++) {
    if (s->kernel[d] != 3 || s->stride[d] != 1 || s->dilation[d] != 1) return 1;
  }
  const int side = cost_of(s, 2) < cost_of(s, 1) ? 2 : 1;
  // With more inputs, too few large tiles fit the scratch memory to be worth reading the filters.
  return inputs <= MOST_CHANNELS / 2 && cost_of(s, 4) < cost_of(s, side) ? 4 : side;
}

static ow_planes channels_last(const float *data, int64_t height, int64_t width, int64_t pixel) {
  return (ow_planes){(float *)data, height * width * pixel, 1, {width * pixel, pixel}};
}

static layer linear_layer(const ow_linear_layer *call) {
  layer l = {{1, 1, call->k, call->n, {{1, 1, 1, 1, 0, 1}, {call->m, call->m, 1, 1, 0, 1}}},
             call->n};
  l.conv.x = channels_last(call->x, 1, call->m, call->x_row);
  l.conv.y = channels_last(call->y, 1, call->m, call->n);
  l.conv.bias = (float *)call->bias, l.packed = (float *)call->packed, l.epilogue = call->epilogue;
  plan_direct_sum(&l, false);
  return l;
}

// For filters that are packed for tiles of that side. 0 is the best side for this shape.
static layer conv_layer(const ow_conv_layer *call, int side) {
  const ow_conv_shape *s = &call->shape;
  layer l = {{call->batch, s->groups, s->channels / s->groups, s->filters / s->groups}, s->filters};
  ow_convolution *c = &l.conv;
  ow_axis *axes = c->axes;
  axes[0] = axis_of(s, 0, call->height), axes[1] = axis_of(s, 1, call->width);
  bool is_pointwise = true;
  for (int d = 0; d < 2; d++)
    is_pointwise &= s->kernel[d] == 1 && s->stride[d] == 1 && !s->padding[d] && !s->more_padding[d];
  if (is_pointwise) {  // all the pixels are as good as one line
    axes[1].in = axes[1].out = pixels_of(c);
    c->images = axes[0].in = axes[0].out = 1;
  }
  c->x = channels_last(call->x, axes[0].in, axes[1].in, s->channels);
  c->y = channels_last(call->y, axes[0].out, axes[1].out, s->filters);
  c->bias = (float *)call->bias, c->dtype = ow_float32, l.epilogue = call->epilogue;
  plan_direct_sum(&l, c->groups == 1 && s->dilation[1] == 1 && c->inputs < 2 * LINE);
  if (has_narrow_groups(c)) {
    l.algorithm = CHANNELWISE;
  } else if ((l.side = side ? side : best_side(s)) > 1) {
    l.algorithm = cost_of(s, l.side) < cost_of(s, 1) ? WINOGRAD : DIRECT;
    plan_winograd(&l, l.side);
  }
  return l;
}

// Returns whether the filters of a channelwise layer are finite.
static bool pack(const layer *l) {
  return l->filters && ow_depth_of(&l->conv) && current_kernels()->pack(l);
}

static void run(const layer *l) {
  if (l->filters && pixels_of(&l->conv)) current_kernels()->run(l);
}

int64_t ow_linear_packed_floats(int64_t n, int64_t k) {
  const layer l = linear_layer(&(ow_linear_layer){.n = n, .k = k});
  return packed_size(&l);
}

void ow_linear_pack(float *packed, ow_matrix w, int64_t n, int64_t k) {
  if (w.dtype != ow_float32 && w.dtype != ow_float16 && w.dtype != ow_bfloat16)
    ow_raise(OW_TYPE_ERROR, "a packed linear layer takes float32, float16 or bfloat16 weights");
  layer l = linear_layer(&(ow_linear_layer){.n = n, .k = k, .packed = packed});
  l.conv.w = (ow_filters){w.data, n * w.column, w.column, w.row}, l.conv.dtype = w.dtype;
  pack(&l);
}

void ow_linear(const ow_linear_layer *call) {
  const layer l = linear_layer(call);
  run(&l);
}

// x is read where it lies, and the sums are kept in y.
int64_t ow_linear_scratch_bytes(int64_t m, int64_t n, int64_t k) { return 0; }

int64_t ow_conv_packed_floats(const ow_conv_shape *shape) {
  const layer l = conv_layer(&(ow_conv_layer){*shape}, 0);
  return LINE + packed_size(&l);
}

void ow_conv_pack(float *packed, const float *w, const int64_t strides[4],
                  const ow_conv_shape *shape) {
  layer l = conv_layer(&(ow_conv_layer){*shape}, 0);
  l.conv.w = (ow_filters){
      (float *)w, l.conv.outputs * strides[0], strides[0], strides[1], {strides[2], strides[3]}};
  l.packed = packed + LINE;
  const packed_header header = {l.side, pack(&l)};
  memcpy(packed, &header, sizeof header);
}

void ow_conv(const ow_conv_layer *call) {
  packed_header header;
  memcpy(&header, call->packed, sizeof header);
  layer l = conv_layer(call, header.side);
  l.packed = (float *)call->packed + LINE, l.skips_padding = header.skips_padding;
  run(&l);
}

int64_t ow_conv_scratch_bytes(const ow_conv_layer *call) {
  const layer l = conv_layer(call, 0);
  if (l.algorithm == DIRECT) return 0;
  if (l.algorithm == CHANNELWISE) return ow_round_up(strip_pointers(&l.conv) * sizeof(float *), 64);
  const int64_t tiles = most_tiles(&l);
  return l.points * (point_pitch(tiles, l.conv.inputs) + point_pitch(tiles, WIDEST_BLOCK)) *
         sizeof(float);
}
