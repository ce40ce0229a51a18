// Copies between a tensor, with any strides, and working memory, where channels are consecutive.
#ifndef OPS_CONV2D_MOVE_H_
#define OPS_CONV2D_MOVE_H_

#include "opwright/gemm/tile.h"

// A loop that is unrolled, so that what it indexes stays in registers.
#define EACH(k, count) _Pragma("GCC unroll 16") for (int k = 0; k < (count); k++)

// `count` positions of `lanes` channels. Working memory has whole vectors at each position.
typedef struct {
  ow_t *tensor;
  int64_t step, lane_step, count, lanes;
  ow_real *packed;
  int64_t pitch;
} run;

OW_INLINE ow_vec get(const ow_real *p) { return ow_load(p, ow_vector_at(0)); }
OW_INLINE void put(ow_real *p, ow_vec v) { ow_store(p, ow_vector_at(0), v); }
OW_INLINE int lanes_from(int64_t at, int64_t end) { return (int)ow_min_i64(end - at, OW_LANES); }

// Rounds that interleave within 16 bytes, which is cheap on every ISA, and then exchange blocks.
OW_INLINE void transpose(ow_vec rows[OW_LANES]) {
  enum { SEGMENT = 16 / sizeof(ow_real) };
  const ow_mask lane = ow_lane_numbers(), within = lane % SEGMENT;
  const ow_mask zip = lane - within + within / 2 + lane % 2 * OW_LANES;
  OW_UNROLL
  for (int round = 0; round < __builtin_ctz(OW_LANES); round++) {
    const int span = 1 << round;
    const bool zips = span < SEGMENT;
    const ow_mask swap = lane + (((lane & span) != 0) & (OW_LANES - span));
    ow_vec next[OW_LANES];
    EACH(k, OW_LANES) {
      const int first = zips ? k - k % SEGMENT + k % SEGMENT / 2 : k & ~span;
      const ow_mask order = zips ? zip + k % 2 * SEGMENT / 2 : swap + (k & span);
      next[k] = __builtin_shuffle(rows[first], rows[first + (zips ? SEGMENT / 2 : span)], order);
    }
    EACH(k, OW_LANES) rows[k] = next[k];
  }
}

// A square of a run whose positions are consecutive.
OW_INLINE void move_square(run r, bool packs, int64_t at, int count, int64_t lane, int lanes) {
  ow_t *tensor = r.tensor + lane * r.lane_step;
  ow_real *packed = r.packed + at * r.pitch + lane;
  const ow_index i = {at, count};
  ow_vec rows[OW_LANES];
  EACH(k, OW_LANES) {
    if (packs) rows[k] = k < lanes ? ow_load(tensor + k * r.lane_step, i) : ow_splat(0);
    else rows[k] = k < count ? get(packed + k * r.pitch) : ow_splat(0);
  }
  transpose(rows);
  EACH(k, OW_LANES) {
    if (packs && k < count) put(packed + k * r.pitch, rows[k]);
    if (!packs && k < lanes) ow_store(tensor + k * r.lane_step, i, rows[k]);
  }
}

OW_INLINE void move_planar(run r, bool packs) {
  for (int64_t lane = 0; lane < r.lanes; lane += OW_LANES) {
    const int lanes = lanes_from(lane, r.lanes);
    // A last square that overlaps the one before is cheaper than a partial one.
    for (int64_t at = 0, last = r.count - OW_LANES; at < r.count; at += OW_LANES) {
      if (last >= 0) move_square(r, packs, ow_min_i64(at, last), OW_LANES, lane, lanes);
      else move_square(r, packs, 0, (int)r.count, lane, lanes);
    }
  }
}

OW_INLINE void move_vector(ow_t *tensor, ow_real *packed, bool packs, ow_index i) {
  if (packs) put(packed + i.offset, ow_load(tensor, i));
  else ow_store(tensor, i, get(packed + i.offset));
}

OW_INLINE void move_interleaved(run r, bool packs) {
  const int64_t whole = r.lanes / OW_TILE_COLUMNS * OW_TILE_COLUMNS;
  for (int64_t at = 0; at < r.count; at++) {
    for (int64_t lane = 0; lane < whole; lane += OW_TILE_COLUMNS) {
      OW_UNROLL
      for (int v = 0; v < OW_TILE_VECTORS; v++) {
        move_vector(r.tensor + at * r.step + lane, r.packed + at * r.pitch + lane, packs,
                    ow_vector_at(v));
      }
    }
  }
  for (int64_t lane = whole; lane < r.lanes; lane += OW_LANES) {
    const ow_index i = {lane, lanes_from(lane, r.lanes)};
    for (int64_t at = 0; at < r.count; at++)
      move_vector(r.tensor + at * r.step, r.packed + at * r.pitch, packs, i);
  }
}

OW_INLINE void move_strided(run r, bool packs) {
  for (int64_t lane = 0; lane < r.lanes; lane += OW_LANES) {
    const int last = lanes_from(lane, r.lanes) - 1;
    for (int64_t at = 0; at < r.count; at++) {
      ow_t *tensor = r.tensor + at * r.step + lane * r.lane_step, staged[OW_LANES];
      if (packs) EACH(k, OW_LANES) staged[k] = k <= last ? tensor[k * r.lane_step] : (ow_t){0};
      move_vector(staged, r.packed + at * r.pitch + lane, packs, ow_vector_at(0));
      if (!packs) EACH(k, OW_LANES) if (k <= last) tensor[k * r.lane_step] = staged[k];
    }
  }
}

OW_INLINE void move(run r, bool packs) {
  if (r.lane_step == 1) move_interleaved(r, packs);
  else if (r.step == 1) move_planar(r, packs);
  else move_strided(r, packs);
}

// From the tensor, with zeros in the lanes that it lacks; and to it, rounded to its dtype.
typedef void (*mover)(const run *r);
static void pack_run(const run *r) { move(*r, true); }
static void unpack_run(const run *r) { move(*r, false); }

#endif
