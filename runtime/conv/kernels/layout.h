// Where the packed weights lie, and what else the algorithms share.
//
//   direct       [plane][group][chain][panel][turn][filter]
//   Winograd     [plane][group][block][point][chain][panel][turn][filter], then [group][norm]
//   channelwise  [vector][row of the kernel][input][column of the kernel][filter]
//
// Product k of a segment is in plane k % PLANES. So whatever a thread reads next is one run in each
// plane, however the filters are shared out. A core reads several runs faster than it does one.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_LAYOUT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_LAYOUT_H_

#include "../plan.h"
#include "runtime/gemm/kernels/elements.h"

enum {
  ROWS = OW_TILE_ROWS,
  PANEL = OW_TILE_COLUMNS,
  UNIT = (int)PANEL > LINE ? PANEL : LINE,  // filters are shared out in these
  BLOCK = OW_LANES == 16 ? 64 : 32,         // of Winograd's filters
};

#define EACH(i, count) _Pragma("GCC unroll 32") for (int i = 0; i < (count); i++)
#define NOINLINE static __attribute__((noinline))

// Makes no code. It hides where a value came from, so that the compiler keeps none of its relatives
// in registers.
#define PIN(integer) __asm__ volatile("" : "+r"(integer))

// ow_fma that stays in its place and in its sum's register. Left to itself in an unrolled loop, the
// compiler moves sums about until one is spilled.
OW_INLINE ow_vec accumulate(ow_vec sum, ow_vec a, ow_vec b) {
#if defined(OW_TARGET_AVX2) || defined(OW_TARGET_AVX512)
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(OW_TARGET_NEON)
  __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
#else
  sum = ow_fma(a, b, sum);
#endif
  return sum;
}

// NEON multiplies by one lane, where a splat would take a turn of the arithmetic units.
OW_INLINE ow_vec accumulate_scaled(ow_vec sum, float a, ow_vec b) {
#ifdef OW_TARGET_NEON
  __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(b), "w"(a));
  return sum;
#else
  return accumulate(sum, ow_splat(a), b);
#endif
}

OW_INLINE ow_vec get(const float *p) { return ow_load_f32(p, OW_LANES); }
OW_INLINE void put(float *p, ow_vec v) { ow_store_f32(p, OW_LANES, v); }

// Stands in for padding.
static _Alignas(64) const float zeros[MOST_CHANNELS];

typedef struct {
  int64_t first, count;    // segments
  int64_t offset, length;  // within each of them
  int64_t start, turns;    // among the turns of a result
} chain;

static chain chain_at(const segments *s, int64_t index) {
  chain c = {.first = index / s->pieces * s->together, .offset = index % s->pieces * s->piece};
  c.count = ow_min_i64(s->together, s->count - c.first);
  c.length = ow_min_i64(s->piece, s->length - c.offset);
  c.start = c.first * turns_of(s->length) + c.offset / PLANES;
  c.turns = c.count * turns_of(c.length);
  return c;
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
OW_INLINE int64_t block_offset(const plan *p, int64_t group, int64_t first) {
  return p->shape.groups * group_floats(p) + group * transformed_floats(p) +
         first * turns_of(p->inputs) * filter_points(p);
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
