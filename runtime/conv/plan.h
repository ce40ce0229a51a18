// What all ISAs must agree on: the algorithm, the order of its sums, and the sizes of its memory.
#ifndef OPWRIGHT_RUNTIME_CONV_PLAN_H_
#define OPWRIGHT_RUNTIME_CONV_PLAN_H_

#include "opwright/layers.h"
#include "opwright/task.h"

enum {
  PLANES = 4,            // that consecutive products take their weights from in turn
  LINE = 16,             // floats in a cache line, and in the widest vector
  LONGEST_CHAIN = 384,   // products that are summed in a register before they join the result
  MOST_SEGMENTS = 32,    // in a chain
  MOST_CHANNELS = 2048,  // that are read through one pointer, which may be to a row of zeros
  WIDEST_BLOCK = 64,     // of the filters that Winograd's algorithm multiplies at a time
};

typedef enum { DIRECT, CHANNELWISE, WINOGRAD } algorithm;

// The inputs of one result are `count` segments of consecutive floats. A chain is several short
// segments, or a piece of a long one.
typedef struct {
  int64_t count, length;
  int64_t together, piece, pieces;
  int64_t chains;
} segments;

typedef struct {
  ow_conv_shape shape;
  int64_t inputs, outputs;  // of a group
  int64_t depth;            // products in a result
  algorithm algorithm;
  int64_t segment_taps;  // a whole row of the kernel, or 1
  segments segments;
  int side;  // a Winograd tile has side x side results
  // Of a tile's products, the first `quads` are the guard's, which share one plane of filters.
  int points, quads;
} plan;

// The first line of a convolution's packed filters.
typedef struct {
  int32_t side;  // of the tiles that they were transformed for, or 1
  bool skips_padding;
} packed_header;

// A call. A linear layer is a 1 x 1 convolution of one row of pixels.
typedef struct {
  plan plan;
  int64_t batch, size[2], out[2];
  int64_t pixel;  // floats from one pixel of x to the next
  const float *x, *packed, *bias;
  float *y;
  ow_epilogue epilogue;
  bool skips_padding;  // whether its products may be left out. They are NaN for an infinite weight.
} layer;

typedef struct {
  plan plan;
  const void *w;
  ow_dtype dtype;
  int64_t strides[4];
  float *packed;
} packing;

typedef struct {
  void (*pack)(const packing *job);
  void (*run)(const layer *l);
} layer_kernels;

static inline segments segments_of(int64_t count, int64_t length) {
  segments s = {count, length, 1, length, 1, count};
  if (length > LONGEST_CHAIN) {
    s.piece = ow_round_up(ow_ceil_div(length, ow_ceil_div(length, LONGEST_CHAIN)), LINE);
    s.pieces = ow_ceil_div(length, s.piece);
    s.chains = count * s.pieces;
  } else if (count > 1) {
    const int64_t most = ow_min_i64(MOST_SEGMENTS, LONGEST_CHAIN / ow_max_i64(length, 1));
    s.chains = ow_ceil_div(count, most);
    s.together = ow_ceil_div(count, s.chains);
  }
  return s;
}

// An odd number of cache lines, so that things this far apart spread over the cache's sets.
static inline int64_t odd_lines(int64_t floats) { return (ow_ceil_div(floats, LINE) | 1) * LINE; }

// A turn is a product from each plane. A segment's last one may have fewer.
static inline int64_t turns_of(int64_t length) { return (uint64_t)(length + PLANES - 1) / PLANES; }

// What a plane has of a group's filters, for the direct sum.
static inline int64_t group_floats(const plan *p) {
  return ow_round_up(p->outputs, LINE) * p->segments.count * turns_of(p->segments.length);
}

// The same for Winograd's algorithm. These follow those of the direct sum, which it falls back on.
static inline int64_t filter_points(const plan *p) {
  return p->points ? p->points - p->quads + 1 : 0;
}
static inline int64_t transformed_floats(const plan *p) {
  return ow_round_up(p->outputs, LINE) * turns_of(p->inputs) * filter_points(p);
}

static inline int64_t plane_floats(const plan *p) {
  enum { PAGE = 1024 };
  const int64_t floats = p->shape.groups * (group_floats(p) + transformed_floats(p));
  // Long planes start in different quarters of a page, and so of the first-level cache.
  return floats < 4 * PAGE ? odd_lines(floats) : ow_round_up(floats, PAGE) + PAGE / PLANES;
}

// The norms of a group's filters, for Winograd's guard, follow the planes.
static inline int64_t norms_offset(const plan *p, int64_t group) {
  return PLANES * plane_floats(p) + group * ow_round_up(p->outputs, LINE);
}

static inline int64_t tile_count(const layer *l) {
  return l->batch * ow_ceil_div(l->out[0], l->plan.side) * ow_ceil_div(l->out[1], l->plan.side);
}

// The Winograd tiles that a thread transforms at a time. More of them share a reading of the
// filters, and fewer stay in the cache.
enum { MOST_TILES = 48 };
static inline int64_t most_tiles(const layer *l) {
  enum { MOST_FLOATS = 1 << 19 };
  const plan *p = &l->plan;
  const int64_t wanted = p->inputs * p->outputs <= 64 * 64 ? 18 : MOST_TILES;
  return ow_min_i64(tile_count(l), ow_min_i64(wanted, MOST_FLOATS / (p->points * p->inputs)));
}

// From one point of a Winograd transform to the next, where each tile has a row of `width`.
static inline int64_t point_pitch(int64_t tiles, int64_t width) {
  return odd_lines(tiles * ow_round_up(width, LINE));
}

// The channelwise kernel has a pointer for each tap of a strip's pixels.
enum { WIDEST_STRIP = 8 };
static inline int64_t strip_pointers(const plan *p) {
  return p->shape.kernel[0] * (p->shape.kernel[1] + 1) * WIDEST_STRIP;
}

#endif
