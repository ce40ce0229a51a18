// Where the packed weights lie, and what else the algorithms share.
//
//   direct       [plane][group][chain][panel][turn][filter]
//   Winograd     [plane][group][block][point][chain][panel][turn][filter], then [group][squares]
//   channelwise  [vector][row of the kernel][input][column of the kernel][filter]
//
// Product k of a segment is in plane k % PLANES. So whatever a thread reads next is one run in each
// plane, however the filters are shared out. A core reads several runs faster than it does one.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_LAYOUT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_LAYOUT_H_

#include "../plan.h"
#include "opwright/transpose.h"
#include "runtime/base/threads.h"
#include "runtime/gemm/kernels/elements.h"

enum {
  ROWS = OW_TILE_ROWS,
  PANEL = OW_TILE_COLUMNS,
  UNIT = (int)PANEL > LINE ? PANEL : LINE,         // filters are shared out in these
  BLOCK = (OW_VECTOR_BYTES == 64 ? 4 : 2) * LINE,  // of Winograd's filters
};

#if OW_IS_BASELINE
#define EACH(i, count) for (int i = 0; i < (count); i++)
#else
#define EACH OW_UNROLLED
#endif

// Makes no code. It hides where a value came from, so that the compiler keeps none of its relatives
// in registers.
#define PIN(integer) __asm__ volatile("" : "+r"(integer))

OW_INLINE ow_vec get(const ow_real *p) { return ow_load(p, ow_vector_at(0)); }
OW_INLINE void put(ow_real *p, ow_vec v) { ow_store(p, ow_vector_at(0), v); }

// `offset` elements on, in one of the tensors of `c`.
OW_INLINE void *advance(const ow_convolution *c, const void *p, int64_t offset) {
  return (char *)p + offset * size_of(c->dtype);
}

typedef struct {
  int64_t image, y, x;
} place;

OW_INLINE int64_t offset_of(const ow_planes *p, place at) {
  return at.image * p->image + at.y * p->step[0] + at.x * p->step[1];
}

// Counting along the rows of images with `height` x `width` places.
OW_INLINE place place_at(int64_t height, int64_t width, int64_t index) {
  const int64_t line = index / width;
  return (place){line / height, line % height, index % width};
}

OW_INLINE void step_on(place *p, int64_t height, int64_t width) {
  if (++p->x < width) return;
  p->x = 0;
  if (++p->y == height) p->y = 0, p->image++;
}

// Stands in for padding.
static _Alignas(64) const ow_real zeros[MOST_CHANNELS];

typedef struct {
  int64_t first, count;    // segments
  int64_t offset, length;  // within each of them
  int64_t start, turns;    // among the turns of a result
} chain;

OW_INLINE chain chain_from(const segments *s, int64_t first, int64_t offset) {
  chain c = {.first = first, .offset = offset};
  c.count = ow_min_i64(s->together, s->count - first);
  c.length = ow_min_i64(s->piece, s->length - offset);
  c.start = first * turns_of(s->length) + offset / PLANES;
  c.turns = c.count * turns_of(c.length);
  return c;
}

static chain chain_at(const segments *s, int64_t index) {
  return chain_from(s, index / s->pieces * s->together, index % s->pieces * s->piece);
}

// The chain that has element `k` of a segment.
OW_INLINE chain chain_with(const segments *s, int64_t segment, int64_t k) {
  return s->pieces > 1 ? chain_from(s, segment, k - k % s->piece)
                       : chain_from(s, segment - segment % s->together, 0);
}

// Of a chain's panel, among those of `filters` filters. The last panel has only the vectors it
// needs.
OW_INLINE int64_t panel_offset(const chain *c, int64_t filters, int64_t first) {
  return c->start * ow_round_up(filters, OW_LANES) + first * c->turns;
}

OW_INLINE int64_t panel_width(int64_t filters, int64_t first) {
  return ow_min_i64(PANEL, ow_round_up(filters - first, OW_LANES));
}

// Of the Winograd block that starts at a group's filter `first`.
OW_INLINE int64_t block_offset(const layer *l, int64_t group, int64_t first) {
  return l->conv.groups * group_size(l) + group * transformed_size(l) +
         first * l->point_turns * filter_points(l);
}

// The last vector of `count` things overlaps the one before it, where there is one.
OW_INLINE int64_t vector_start(int64_t at, int64_t count) {
  return ow_max_i64(ow_min_i64(at, count - OW_LANES), 0);
}

OW_INLINE void finish(const layer *l, int64_t row, int64_t row_end, int64_t column,
                      int64_t column_end) {
  if (l->epilogue.run) l->epilogue.run(l->epilogue.context, row, row_end, column, column_end);
}

#endif
