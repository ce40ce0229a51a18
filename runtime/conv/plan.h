// What all ISAs must agree on: the algorithm, the order of its sums, and the sizes of its memory.
#ifndef OPWRIGHT_RUNTIME_CONV_PLAN_H_
#define OPWRIGHT_RUNTIME_CONV_PLAN_H_

#include "opwright/convolution.h"
#include "opwright/layers.h"
#include "opwright/task.h"

#ifndef OW_COMPUTED
#define OW_COMPUTED float
#endif
typedef OW_COMPUTED ow_real;

enum {
  PLANES = 4,                   // that consecutive products take their weights from in turn
  LINE = 64 / sizeof(ow_real),  // elements in a cache line, and in the widest vector
  LONGEST_CHAIN = 384,      // products that are summed in a register before they join the result
  MOST_SEGMENTS = 32,       // in a chain
  MOST_CHANNELS = 2048,     // that are read through one pointer, which may be to a row of zeros
  WIDEST_BLOCK = 4 * LINE,  // of the filters that Winograd's algorithm multiplies at a time
};

typedef enum { DIRECT, CHANNELWISE, WINOGRAD } algorithm;

// The inputs of one result are `count` segments of consecutive elements. A chain is several short
// segments, or a piece of a long one.
typedef struct {
  int64_t count, length;
  int64_t together, piece, pieces;
  int64_t chains;
} segments;

// A convolution as the algorithms take it. Its x and y have consecutive channels, and are of
// ow_real unless it is depthwise. A linear layer is a 1 x 1 convolution of one row of pixels.
typedef struct {
  ow_convolution conv;
  int64_t filters;  // of all groups
  algorithm algorithm;
  int64_t segment_taps;  // a whole row of the kernel, or 1
  segments segments;     // of the direct sum; none, unless the filters are packed once
  int side;              // a Winograd tile has side x side results
  // Of a tile's products, the first `quads` are the guard's, which share one plane of filters.
  int points, quads;
  int64_t point_turns;  // that the filters of one point have room for

  ow_real *packed;
  bool skips_padding;  // whether its products may be left out. They are NaN for an infinite weight.
  ow_epilogue epilogue;
} layer;

// What kernels/ has for each ISA: packed.c, and each of float32.c and float64.c.
typedef struct {
  bool (*pack)(const layer *l);
  void (*run)(const layer *l);
} layer_kernels;

typedef struct {
  bool (*convolve)(const ow_convolution *c);
  void (*filter_gradients)(const ow_convolution *c);
} convolution_kernels;

// A turn is a product from each plane. A segment's last one may have fewer.
static inline int64_t turns_of(int64_t length) { return (uint64_t)(length + PLANES - 1) / PLANES; }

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

static inline void plan_direct_sum(layer *l, bool by_rows) {
  const ow_axis *axes = l->conv.axes;
  l->segment_taps = by_rows ? axes[1].taps : 1;
  l->segments = segments_of(by_rows ? axes[0].taps : axes[0].taps * axes[1].taps,
                            l->segment_taps * l->conv.inputs);
}

static inline void plan_winograd(layer *l, int side) {
  l->side = side, l->quads = side * side / 4;
  l->points = l->quads + (side + 2) * (side + 2), l->point_turns = turns_of(l->conv.inputs);
}

static inline bool is_depthwise(const ow_convolution *c) {
  return c->inputs == 1 && c->outputs == 1;
}

// Whether a vector should hold the filters of several groups.
static inline bool has_narrow_groups(const ow_convolution *c) {
  return is_depthwise(c) ||
         (c->groups * c->inputs >= LINE && c->inputs <= c->outputs && 8 % c->outputs == 0);
}

static inline int64_t pixels_of(const ow_convolution *c) {
  return c->images * c->axes[0].out * c->axes[1].out;
}

// An odd number of cache lines, so that things this far apart spread over the cache's sets.
static inline int64_t odd_lines(int64_t size) { return (ow_ceil_div(size, LINE) | 1) * LINE; }

// What a plane has of a group's filters, for the direct sum.
static inline int64_t group_size(const layer *l) {
  return ow_round_up(l->conv.outputs, LINE) * l->segments.count * turns_of(l->segments.length);
}

// The same for Winograd's algorithm. These follow those of the direct sum, which it falls back on.
static inline int64_t filter_points(const layer *l) {
  return l->points ? l->points - l->quads + 1 : 0;
}
static inline int64_t transformed_size(const layer *l) {
  return ow_round_up(l->conv.outputs, LINE) * l->point_turns * filter_points(l);
}

static inline int64_t plane_size(const layer *l) {
  enum { PAGE = 4096 / sizeof(ow_real) };
  const int64_t size = l->conv.groups * (group_size(l) + transformed_size(l));
  // Long planes start in different quarters of a page, and so of the first-level cache.
  return size < 4 * PAGE ? odd_lines(size) : ow_round_up(size, PAGE) + PAGE / PLANES;
}

// The sums of squares of a group's filters, for Winograd's guard, follow the planes.
static inline int64_t squares_offset(const layer *l, int64_t group) {
  return PLANES * plane_size(l) + group * ow_round_up(l->conv.outputs, LINE);
}

static inline int64_t packed_size(const layer *l) {
  if (l->algorithm == CHANNELWISE) return ow_round_up(l->filters, LINE) * ow_depth_of(&l->conv);
  return squares_offset(l, l->points ? l->conv.groups : 0);
}

// The results of a Winograd tile are a dilation apart, so that many tiles interleave.
static inline int64_t tiles_along(const layer *l, int d) {
  const ow_axis a = l->conv.axes[d];
  const int64_t span = l->side * a.dilation;
  return a.out / span * a.dilation + ow_min_i64(a.out % span, a.dilation);
}

static inline int64_t tile_count(const layer *l) {
  return l->conv.images * tiles_along(l, 0) * tiles_along(l, 1);
}

// The Winograd tiles that a thread transforms at a time. More of them share a reading of the
// filters, and fewer stay in the cache.
enum { MOST_TILES = 48 };
static inline int64_t most_tiles(const layer *l) {
  enum { MOST_ELEMENTS = 1 << 19 };
  const int64_t inputs = l->conv.inputs;
  const int64_t wanted = inputs * l->conv.outputs <= 64 * 64 ? 18 : MOST_TILES;
  return ow_min_i64(tile_count(l), ow_min_i64(wanted, MOST_ELEMENTS / (l->points * inputs)));
}

// From one point of a Winograd transform to the next, where each tile has a row of `width`.
static inline int64_t point_pitch(int64_t tiles, int64_t width) {
  return odd_lines(tiles * ow_round_up(width, LINE));
}

// The channelwise kernel has a pointer for each tap of a strip's pixels.
enum { WIDEST_STRIP = 8 };
static inline int64_t strip_pointers(const ow_convolution *c) {
  return c->axes[0].taps * (c->axes[1].taps + 1) * WIDEST_STRIP;
}

#endif
